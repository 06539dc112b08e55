#!/bin/bash
# What %run is in a bundle. On the GPU host it runs a command and records its output, status and
# profiles. On the build host it plays that record back.
set -u -o pipefail

# A line may hold several commands.
number=1
while [[ -e $RECORDS.$number/$STEP ]]; do ((number++)); done
record=$RECORDS.$number

if [[ $STEP == record ]]; then
  mkdir -p "$record"
  timeout --kill-after 5 60 "$@" > "$record/stdout" 2> "$record/stderr"
  echo $? > "$record/status"
  find . -name '*.profraw' -print0 | tar -cf "$record/profiles.tar" --null -T -
elif [[ -e $record/status ]]; then
  tar -xmf "$record/profiles.tar" --no-same-owner
else
  echo "the results have no record of: $*" >&2
  exit 125
fi
touch "$record/$STEP"
cat "$record/stderr" >&2
cat "$record/stdout"
exit "$(< "$record/status")"
