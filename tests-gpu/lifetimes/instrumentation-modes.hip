// Host and device need not be instrumented alike. A device file says what its
// own image is.
//
// REQUIRES: hip, amdgpu
// DEFINE: %{scenario} = bash %S/../Inputs/scenario.sh
// DEFINE: %{build} = %clangxx -x hip --offload-arch=%amdgpu_arch -O1 %s -o %t -L%hip_lib_path -lamdhip64
// RUN: %{build} -Xarch_device -fprofile-instr-generate
// RUN: %{scenario} "Only the device is instrumented" \
// RUN:   work=100,25 'gfx*.default.profraw/files=1' default.profraw/files=0 -- %run %t
// RUN: %{scenario} "Only the device is instrumented, under %%p" \
// RUN:   'new/gfx*.run-[0-9]*.profraw/work=100,25' -- \
// RUN:   env LLVM_PROFILE_FILE=new/run-%%p.profraw %run %t

// RUN: %{build} -Xarch_host -fprofile-generate -Xarch_device -fprofile-instr-generate
// RUN: %{scenario} "IR-level counters on the host, front-end ones on the device" \
// RUN:   work=100,25 level=Front-end 'default*/level=IR' -- %run %t

// RUN: %{build} -Xarch_host -fprofile-instr-generate -Xarch_device -fprofile-generate
// RUN: %{scenario} "Front-end counters on the host, IR-level ones on the device" \
// RUN:   level=IR 'default*/level=Front-end' -- %run %t
// RUN: llvm-profdata merge --text last/gfx*.profraw -o - | grep -v '^#' | paste -s | FileCheck %s
// The name, a hash, and two of the counts 100, 75 and 25, as the compiler chooses.
// CHECK: :ir {{.*}}work {{[0-9]+}} 2 {{(100.25|25.100|75.25|25.75)[[:space:]]}}

#include "../Inputs/kernel.h"

int main() {
  work<<<1, blockThreads>>>();
  return hipDeviceSynchronize();
}
