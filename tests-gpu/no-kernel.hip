// A program that launches nothing leaves its host profile and no device file.
//
// REQUIRES: hip, amdgpu
// DEFINE: %{scenario} = bash %S/Inputs/scenario.sh
// RUN: %clangxx -x hip --offload-arch=%amdgpu_arch -O1 -fprofile-instr-generate \
// RUN:   %s -o %t -L%hip_lib_path -lamdhip64
// RUN: %{scenario} "No kernel is launched" \
// RUN:   files=0 default.profraw/files=1 -- %run %t allocate
// RUN: %{scenario} "No kernel is launched, deferred loading off" \
// RUN:   files=0 -- env HIP_ENABLE_DEFERRED_LOADING=0 %run %t allocate
// RUN: %{scenario} "The GPU is never used" \
// RUN:   files=0 default.profraw/files=1 -- %run %t
// RUN: %{scenario} "No GPU is visible" \
// RUN:   files=0 default.profraw/files=1 status=3 -- \
// RUN:   env ROCR_VISIBLE_DEVICES=-1 %run %t find_no_gpu exit=3
// Without the emulator's library, a machine with no GPU is itself again.
// RUN: %{scenario} "No GPU driver" \
// RUN:   files=0 default.profraw/files=1 status=3 -- \
// RUN:   env -u LD_PRELOAD %run %t count_gpus exit=3

// RUN: env LLVM_PROFILE_VERBOSE=1 %run %t 2>&1 | FileCheck %s --implicit-check-not=Copied
// CHECK: HSA walk complete: agents=0 pairs=0 found=0 drained=0

#include "Inputs/hip-steps.h"

static int countGpus() {
  int count;
  return hipGetDeviceCount(&count) == hipSuccess ? count : 0;
}

STEP(count_gpus) { countGpus(); }
STEP(find_no_gpu) { REQUIRE(countGpus() == 0); }
