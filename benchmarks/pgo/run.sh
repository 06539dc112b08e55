#!/usr/bin/env bash
# Builds each source plain and with its profile, and runs both. It needs gpu-pgo and clang++ on PATH,
# and no Rust. An AMD target runs on the emulator. `cargo xtask bench pgo` prints the results.
#
# With PASSES=1 it also builds as LLVM would with the profile: with all of its uses of one, with
# none, and with each alone.
set -euo pipefail
usage='usage: run.sh TARGET RESULTS SOURCE...'
target=${1:?$usage} results=$(realpath -m "${2:?$usage}")
shift 2

flags=(-O3 -w -s "--offload-arch=$target")
case $target in
  gfx*)
    libraries=(-lamdhip64)
    flags+=(-x hip ${RAND_INCLUDE_PATH:+-isystem "$RAND_INCLUDE_PATH"})
    on_gpu=(gpu-pgo emulate --gpus "$target" --) rounds=1
    ;;
  *)
    libraries=(-lcudart_static -ldl -lrt -pthread)
    flags+=(-isystem "${CUDA_LIB_PATH:-/usr/local/cuda/lib64}/../include/cccl")
    on_gpu=() rounds=2
    ;;
esac

# Each use that LLVM makes of a profile, and the options that turn it off.
declare -A uses=(
  [merging]='disable-chr'
  [size]='pgso=false'
  [cold-calls]='inline-cold-callsite-threshold=250 inlinecold-threshold=250'
  [hot-calls]='hot-callsite-threshold=250 locally-hot-callsite-threshold=250'
  [loops]='flat-loop-tripcount-threshold=0 unroll-peel-max-count=0'
  [branches]='predictable-branch-threshold=100'
  [sinking]='sink-freq-percent-threshold=0 machine-sink-bfi=false'
)
builds=(pgo)
[[ -z ${PASSES-} ]] || builds+=(llvm llvm-none "${!uses[@]}")

build() {
  local source=$1 build=$2 compiler=(gpu-pgo cc clang++) folder use option
  folder=$results/$(basename "$source" .cu)
  local profile=$folder/$target.app.profdata
  case $build in
    plain) ;;
    training) compiler+=(-fprofile-generate) ;;
    pgo) compiler+=("-fprofile-use=$folder/app.profdata") ;;
    *)
      compiler=(clang++ -Xarch_device "-Wp,-fprofile-instrument-use=llvm,-fprofile-instrument-use-path=$profile")
      for use in "${!uses[@]}"; do
        [[ $build == llvm || $build == "$use" ]] && continue
        for option in ${uses[$use]}; do compiler+=(-Xarch_device "-Wp,-mllvm,-$option"); done
      done
      ;;
  esac
  mkdir -p "$folder"
  TIMEFORMAT='%U %S'
  { time "${compiler[@]}" "${flags[@]}" "$source" "${libraries[@]}" -o "$folder/$build" 2>"$folder/$build.log"; } \
    2>"$folder/$build.seconds" || { head -n 20 "$folder/$build.log" >&2 && rm -f "$folder/$build"; }
}

# Runs a command in the background, once a core is free.
start() {
  while (($(jobs -rp | wc -l) >= $(nproc))); do wait -n || true; done
  "$@" &
}

train() {
  local folder
  folder=$results/$(basename "$1" .cu)
  rm -rf "$folder/raw"
  LLVM_PROFILE_FILE=$folder/raw/host.profraw "${on_gpu[@]}" "$folder/training" >/dev/null
  gpu-pgo merge --profiles "$folder/raw" -o "$folder/app.profdata" >/dev/null
}

# Adds lines of program, build, input, kernel, cost and digest.
measure() {
  local program=$1 build=$2 input=$3 setting=()
  [[ $input == trained ]] || setting=(UNTRAINED=1)
  env "${setting[@]}" "${on_gpu[@]}" "$results/$program/$build" | sed "s/^/$program $build $input /" ||
    echo "$program failed in the build $build" >&2
}

for source; do
  start build "$source" plain
  start build "$source" training
done
wait
for source; do
  [[ -x $results/$(basename "$source" .cu)/training ]] || { echo "$source does not build" >&2 && exit 1; }
done
for source; do start train "$source"; done
wait
for source; do
  for build in "${builds[@]}"; do start build "$source" "$build"; done
done
wait

for ((round = 0; round < rounds; round++)); do
  for source; do
    program=$(basename "$source" .cu)
    for build in plain "${builds[@]}"; do measure "$program" "$build" trained; done
    if grep -qw vary "$source"; then
      for build in plain pgo; do measure "$program" "$build" untrained; done
    fi
  done
done >"$results/costs.txt"

# Lines of program, build, seconds in the program and in the system, and bytes.
for source; do
  program=$(basename "$source" .cu)
  for build in plain pgo; do
    echo "$program $build $(<"$results/$program/$build.seconds") $(stat --printf %s "$results/$program/$build")"
  done
done >"$results/builds.txt"
