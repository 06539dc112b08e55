// The HSA pass and the shadow pass each find all of an image, and together they
// count it once. Not every clang registers shadows.
//
// REQUIRES: hip, amdgpu
// DEFINE: %{scenario} = bash %S/Inputs/scenario.sh
// DEFINE: %{counts} = work=100,25 caller=200,100 callee=100 files=1
// DEFINE: %{steps} = launch=1 collect call=2
// DEFINE: %{shadow} = %if profile-shadows %{ %{scenario} %} %else %{ : %}
// RUN: %clangxx -x hip --offload-arch=%amdgpu_arch -O1 -fprofile-instr-generate \
// RUN:   %s -o %t -L%hip_lib_path -lamdhip64 -lhsa-runtime64
// RUN: %{scenario} "Both passes see one image" \
// RUN:   %{counts} -- %run %t %{steps}
// RUN: %{scenario} "The HSA pass alone" \
// RUN:   %{counts} -- env GPU_PGO_PASS=hsa %run %t %{steps}
// RUN: %{shadow} "The shadow pass alone" \
// RUN:   %{counts} -- env GPU_PGO_PASS=shadow %run %t %{steps}
// RUN: %if multi-device %{ %{shadow} "The shadow pass alone, on a masked non-default GPU" \
// RUN:   %{counts} -- env GPU_PGO_PASS=shadow HIP_VISIBLE_DEVICES=1,0 \
// RUN:   %run %t device=1 launch=1 call=2 device=0 collect_without_a_trace %}

// RUN: env LLVM_PROFILE_VERBOSE=1 %run %t launch=1 collect _exit 2> notes
// RUN: test $(grep -c 'Copied device sections' notes) = 1
// RUN: test $(grep -c 'HSA walk complete: agents=[1-9][0-9]* pairs=[1-9][0-9]* found=1 ' notes) = 1

#include "Inputs/loaded-images.h"

extern "C" __device__ __noinline__ void callee() { asm volatile(""); }

extern "C" __global__ void caller() {
  if (threadIdx.x % 2)
    callee();
}

STEP(call) {
  caller<<<number, blockThreads>>>();
  finish();
}
