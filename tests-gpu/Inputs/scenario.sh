#!/bin/bash
# Runs a command in a new directory, and checks the device profiles that it leaves there.
#
#   scenario.sh TITLE EXPECTATION... -- COMMAND...
#
#   NAME=A,B,...       the counters of the function NAME, summed over all device files
#   GLOB/NAME=A,B,...  the same over the files that match GLOB
#   files=N            there are N device files
#   status=N           the exit status, as a shell reports it (default 0)
#   warning=REGEX      standard error is one line that matches (default: it is empty)
#
# Afterwards `last` is a link to the directory, which also holds `stdout` and `stderr`.
# With SCENARIO_SURVEY=FILE, the test, the title and the outcome are also appended to FILE.
set -u -o pipefail
shopt -s nullglob extglob

device_files='@(gfx|sm_)*.profraw'
time_limit=${SCENARIO_TIME_LIMIT:-300}

title=$1
shift
expectations=()
expected_status=0
warning=
while [[ $1 != -- ]]; do
  case $1 in
    status=*) expected_status=${1#*=} ;;
    warning=*) warning=${1#*=} ;;
    *) expectations+=("$1") ;;
  esac
  shift
done
shift

# Prints the counters of the function $2 in the files that match $1.
counters() {
  local files
  mapfile -t files < <(compgen -G "$1")
  ((${#files[@]} > 0)) || { echo "no device profile" && return; }
  llvm-profdata merge --text "${files[@]}" -o merged.txt 2> merge.log ||
    { echo "a device profile that llvm-profdata rejects" && return; }
  awk -v name="$2" '
    $0 == name { found = 1 }
    found && /^# Counter Values:/ { reading = 1; next }
    reading && !/^[0-9]+$/ { exit }
    reading { values = values comma $0; comma = "," }
    END { print (found ? name "=" values : "no record of " name) }' merged.txt
}

outcome() {
  local status=$1 expectation glob files found
  if ((status == expected_status)); then
    :
  elif ((status == 124)); then
    echo "hangs" && return
  elif ((status > 128)); then
    echo "dies of SIG$(kill -l "$status")" && return
  else
    echo "exit status $status: $(tail -n 1 stderr)" && return
  fi
  for expectation in "${expectations[@]}"; do
    glob=$device_files
    if [[ $expectation == */* ]]; then
      glob=${expectation%/*}
      expectation=${expectation##*/}
    fi
    if [[ $expectation == files=* ]]; then
      mapfile -t files < <(compgen -G "$glob")
      found=files=${#files[@]}
    else
      found=$(counters "$glob" "${expectation%%=*}")
    fi
    case $found in
      "$expectation") ;;
      *=*) echo "$found instead of ${expectation#*=}" && return ;;
      *) echo "$found" && return ;;
    esac
  done
  if [[ -z $warning && -s stderr ]]; then
    echo "right counts, but writes to standard error"
  elif [[ -n $warning ]] && ! [[ $(wc -l < stderr) == 1 && $(< stderr) =~ $warning ]]; then
    echo "right counts, but not the one warning"
  else
    echo "right"
  fi
}

directory=$(mktemp -d scenario.XXXXXX) && ln -sfn "$directory" last && cd "$directory" || exit
unset LLVM_PROFILE_FILE LLVM_PROFILE_VERBOSE
ulimit -c 0
timeout --foreground --kill-after 10 "$time_limit" "$@" > stdout 2> stderr
result=$(outcome $?)

if [[ -n ${SCENARIO_SURVEY:-} ]]; then
  printf '%s\t%s\t%s\n' "${OLDPWD##*/}" "$title" "$result" >> "$SCENARIO_SURVEY"
fi
if [[ $result != right ]]; then
  echo "$title: $result"
  tail -n 40 ./*.log stdout stderr | grep .
  find . -name '*prof*' -type f
  exit 1
fi
