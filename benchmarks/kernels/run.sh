#!/bin/sh
# Runs the programs in bin/ beside this script on the GPU: twice for their times, in turn, and twice
# for their counts. Leaves both in the folder given. Needs only NVIDIA's driver.
set -eu
results=${1:?usage: run.sh RESULTS}
mkdir -p "$results"
nvidia-smi --query-gpu=name,driver_version --format=csv,noheader >"$results/gpu.txt"

run() {
  folder=$results/${1##*/}/$2
  rm -rf "$folder"
  mkdir -p "$folder"
  LLVM_PROFILE_FILE=$folder/host.profraw "$1" >"$folder/times.txt" || echo "$1 failed" >&2
}

for round in 1 2; do
  for program in "$(dirname "$0")"/bin/*; do
    run "$program" "times-$round"
  done
done
export UNTIMED=1
for program in "$(dirname "$0")"/bin/*-*; do
  run "$program" counts-1 &
  run "$program" counts-2
  wait
done
