// Collecting before there is anything to collect starts nothing, loads nothing
// and does not stop later counts from being written.
//
// REQUIRES: hip, amdgpu
// DEFINE: %{scenario} = bash %S/Inputs/scenario.sh
// RUN: %clangxx -x hip --offload-arch=%amdgpu_arch -O1 -fprofile-instr-generate \
// RUN:   %s -o %t -L%hip_lib_path -lamdhip64 -lhsa-runtime64
// RUN: %{scenario} "Collect before the GPU runtime has started" \
// RUN:   work=100,25 -- %run %t collect runtime_is_not_started launch=1
// RUN: %{scenario} "Collect before any launch" \
// RUN:   work=100,25 -- %run %t allocate collect_without_a_trace launch=1
// RUN: %{scenario} "Collect between launches" \
// RUN:   work=700,175 files=1 -- %run %t launch=1 collect launch=2 collect launch=4
// RUN: %{scenario} "Collect between launches, under %%m" \
// RUN:   work=300,75 files=1 -- \
// RUN:   env LLVM_PROFILE_FILE=pool-%%m.profraw %run %t launch=1 collect launch=2

#include "Inputs/loaded-images.h"
