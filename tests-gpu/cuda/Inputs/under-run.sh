#!/bin/bash
# Runs a command under `gpu-pgo run`, and leaves what scenario.sh looks at as the command alone would:
# the profiles here, and its own standard error. What `run` says goes to run.log.
exec 3>&2
# shellcheck disable=SC2016
gpu-pgo run -- bash -c 'exec "$@" 2>&3' - "$@" 2> run.log
status=$?
find profiles -name '*.profraw' -exec mv -t . {} +
exit $status
