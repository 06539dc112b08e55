// Random kernels get copies for their usual launch values, and are right with those and with others.
//
// REQUIRES: cuda, nvptx, cuda-counters
// It compiles between its runs, which the host of a bundle cannot.
// UNSUPPORTED: bundle
// DEFINE: %{build} = %clangxx --offload-arch=%cuda_arch -O3 -DSEED=2 -DKERNELS=12 %s -L%cuda_lib_path -lcudart_static
// RUN: %{build} -fprofile-generate -o %t
// RUN: env LLVM_PROFILE_FILE=profiles/host.profraw %run %t
// RUN: gpu-pgo merge -o app.profdata
// RUN: env GPU_PGO_EXPLAIN=1 %{build} -fprofile-use=app.profdata -o %t.tuned 2>&1 | FileCheck %s
// RUN: %run %t.tuned others

// CHECK: {{([6-9]|1[0-2])}} of 12 kernels specialised

#include "../Inputs/random-kernels.h"
