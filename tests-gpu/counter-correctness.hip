// No increment is lost between lanes, waves or blocks, and clang 23's uniform
// counters tell a branch that whole waves take from one that splits them.
// 16 blocks of 256 threads fill whole waves of either size.
//
// REQUIRES: hip, amdgpu
// DEFINE: %{scenario} = bash %S/Inputs/scenario.sh
// RUN: %clangxx -x hip --offload-arch=%amdgpu_arch -O1 -fprofile-instr-generate \
// RUN:   %s -o %t -L%hip_lib_path -lamdhip64
// RUN: %{scenario} "Branches that keep waves whole or split them" \
// RUN:   by_block=4096,1024 by_lane=4096,1024 -- %run %t
// RUN: llvm-profdata merge last/gfx*.profraw -o device.profdata
// DEFINE: %{show} = llvm-profdata show --counts device.profdata --function
// RUN: %if uniform-counters %{ %{show} by_block | FileCheck %s --check-prefix=WHOLE %}
// RUN: %if uniform-counters %{ %{show} by_lane | FileCheck %s --check-prefix=SPLIT %}

#include <hip/hip_runtime.h>

// WHOLE: Block uniformity: [U]
extern "C" __global__ void by_block() {
  if (blockIdx.x % 4 == 0)
    asm volatile("");
}

// SPLIT: Block uniformity: [D]
extern "C" __global__ void by_lane() {
  if (threadIdx.x % 4 == 0)
    asm volatile("");
}

int main() {
  by_block<<<16, 256>>>();
  by_lane<<<16, 256>>>();
  return hipDeviceSynchronize();
}
