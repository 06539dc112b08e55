// Each kernel of a unit has its own counts.
//
// REQUIRES: hip, amdgpu
// DEFINE: %{scenario} = bash %S/Inputs/scenario.sh
// RUN: %clangxx -x hip --offload-arch=%amdgpu_arch -O1 -fprofile-instr-generate \
// RUN:   %s -o %t -L%hip_lib_path -lamdhip64
// RUN: %{scenario} "Several kernels, one of them never launched" \
// RUN:   work=500,125 other=200,20 _Z5everyILi2EEvv=100,50 _Z5everyILi5EEvv=300,60 idle=0 files=1 -- \
// RUN:   %run %t launch=1 other=2 templates launch=4

#include "Inputs/hip-steps.h"
#include "Inputs/shared-template.h"

extern "C" __global__ void other() {
  if (threadIdx.x < 10)
    asm volatile("");
}

extern "C" __global__ void idle() {}

STEP(other) { other<<<number, blockThreads>>>(); }

STEP(templates) {
  every<2><<<1, blockThreads>>>();
  every<5><<<3, blockThreads>>>();
}
