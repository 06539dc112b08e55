// clang 23 registers shadows for a kernel that has no counters, and HIP aborts
// when one of them is looked up.
//
// REQUIRES: hip, amdgpu
// DEFINE: %{scenario} = bash %S/../Inputs/scenario.sh
// RUN: %clangxx -x hip --offload-arch=%amdgpu_arch -O1 -fprofile-instr-generate \
// RUN:   %s -o %t -L%hip_lib_path -lamdhip64
// RUN: %{scenario} "A kernel marked no_profile_instrument_function" \
// RUN:   work=100,25 -- %run %t unprofiled launch=1
// RUN: %if profile-shadows %{ %{scenario} "The same with the shadow pass alone" \
// RUN:   work=100,25 -- env GPU_PGO_PASS=shadow %run %t unprofiled launch=1 %}

#include "../Inputs/hip-steps.h"

__attribute__((no_profile_instrument_function)) __global__ void unprofiled() {}

STEP(unprofiled) {
  unprofiled<<<1, blockThreads>>>();
  finish();
}
