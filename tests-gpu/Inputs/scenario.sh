#!/bin/bash
# Runs a command in a new directory, and checks the device profiles that it leaves there.
#
#   scenario.sh TITLE EXPECTATION... -- COMMAND...
#
#   NAME=A,B,...       the counters of the function NAME, summed over all device files
#   GLOB/NAME=A,B,...  the same over the files that match GLOB
#   files=N            there are N device files
#   level=IR           they are marked as IR-level, or as Front-end
#   mcdc=66.67%        the MC/DC coverage of the one decision in the test's `device.elf`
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

# Prints `$2=VALUE` for the files that match $1, or what stands in the way.
measure() {
  local files
  mapfile -t files < <(compgen -G "$1")
  if [[ $2 == files ]]; then
    echo "files=${#files[@]}"
  elif ((${#files[@]} == 0)); then
    echo "no device profile"
  elif ! llvm-profdata merge "${files[@]}" -o merged.profdata 2> merge.log; then
    echo "a device profile that llvm-profdata rejects"
  elif [[ $2 == level ]]; then
    llvm-profdata show merged.profdata | awk '/^Instrumentation level/ { print "level=" $3 }'
  elif [[ $2 == mcdc ]]; then
    llvm-cov show --show-mcdc --instr-profile=merged.profdata ../device.elf 2> cov.log |
      awk '/MC.DC Coverage for Decision/ { print "mcdc=" $NF; found = 1 }
        END { if (!found) print "no MC/DC result" }'
  else
    llvm-profdata merge --text merged.profdata -o - | awk -v name="$2" '
      $0 == name { state = "named" }
      state == "named" && /^# Counter Values:/ { state = "values"; next }
      state == "values" && !/^[0-9]+$/ { state = "done" }
      state == "values" { values = values comma $0; comma = "," }
      END { print (state ? name "=" values : "no record of " name) }'
  fi
}

outcome() {
  local status=$1 expectation glob found
  if ((status == expected_status)); then
    :
  elif ((status == 124)); then
    echo "hangs" && return
  elif ((status == 127)); then
    echo "does not build" && return
  elif ((status > 128)); then
    echo "dies of SIG$(kill -l "$status")" && return
  else
    found=$(tail -n 1 stderr)
    echo "${found:-exit status $status}" && return
  fi
  for expectation in "${expectations[@]}"; do
    glob=$device_files
    if [[ $expectation == */* ]]; then
      glob=${expectation%/*}
      expectation=${expectation##*/}
    fi
    found=$(measure "$glob" "${expectation%%=*}")
    case $found in
      "$expectation") ;;
      files=*) echo "${found#*=} files instead of ${expectation#*=}" && return ;;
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
status=$?
# Some builds of ROCr report the streams and events that a test leaves alive on purpose.
sed -i '/^Warning: Resource leak detected by SharedSignalPool/d' stderr
result=$(outcome $status)

if [[ -n ${SCENARIO_SURVEY:-} ]]; then
  printf '%s\t%s\t%s\n' "${OLDPWD##*/}" "$title" "$result" >> "$SCENARIO_SURVEY"
fi
if [[ $result != right ]]; then
  echo "$title: $result"
  tail -q -n 40 ./*.log stdout stderr
  find . -name '*prof*' -type f
  exit 1
fi
