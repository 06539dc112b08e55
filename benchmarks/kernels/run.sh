#!/bin/sh
# Runs the programs in bin/ beside this script on the GPU, in turn and twice over.
# Leaves their times and profiles in the folder given. Needs only NVIDIA's driver.
set -eu
results=${1:?usage: run.sh RESULTS}
mkdir -p "$results"
nvidia-smi --query-gpu=name,driver_version --format=csv,noheader >"$results/gpu.txt"
for round in 1 2; do
    for program in "$(dirname "$0")"/bin/*; do
        folder=$results/${program##*/}/$round
        rm -rf "$folder"
        mkdir -p "$folder"
        LLVM_PROFILE_FILE=$folder/host.profraw "$program" >"$folder/times.txt" ||
            echo "$program failed" >&2
    done
done
