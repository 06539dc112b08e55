#!/bin/bash
# Copies the GPU code object out of a program: device-code.sh PROGRAM OUTPUT
set -eu -o pipefail
llvm-objcopy -O binary --only-section=.hip_fatbin "$1" "$2.bundle"
target=$(clang-offload-bundler --type=o --list --input="$2.bundle" | grep amdgcn | sort | sed -n 1p)
clang-offload-bundler --type=o --unbundle --input="$2.bundle" --targets="$target" --output="$2"
