// Random kernels get copies for their usual launch values, and are right with those and with others.
//
// REQUIRES: hip, amdgpu
// DEFINE: %{build} = %clangxx -x hip --offload-arch=%amdgpu_arch -O3 -DSEED=1 -DKERNELS=8 %s -L%hip_lib_path -lamdhip64
// RUN: %{build} -fprofile-generate -o %t
// RUN: env LLVM_PROFILE_FILE=profiles/host.profraw %run %t
// RUN: gpu-pgo merge -o app.profdata
// RUN: env GPU_PGO_EXPLAIN=1 %{build} -fprofile-use=app.profdata -Werror -o %t 2>&1 | FileCheck %s
// RUN: %run %t others

// CHECK: {{[5-8]}} of 8 kernels specialised

#include <hip/hip_runtime.h>

#include "Inputs/random-kernels.h"
