// Stock llvm-cov shows a kernel's lines, branches and MC/DC beside the host's,
// whichever way the device counts.
//
// REQUIRES: cuda, nvptx, cuda-counters
// DEFINE: %{build} = %clangxx -x cuda --offload-arch=%cuda_arch -fprofile-instr-generate \
// DEFINE:   -fcoverage-mapping -fcoverage-mcdc %s -L%cuda_lib_path -lcudart_static
// RUN: %{build} -O2 -o %t
// RUN: env GPU_PGO_COUNTERS=wave %{build} -O0 -o %t.wave
// RUN: env GPU_PGO_COUNTERS=hit %{build} -O2 -o %t.hit

// DEFINE: %{mode} =
// DEFINE: %{show} = llvm-profdata merge profiles%{mode}/*.profraw -o all.profdata && \
// DEFINE:   llvm-cov show %t%{mode} -instr-profile=all.profdata --show-branches=count --show-mcdc %s \
// DEFINE:   | grep -v '| *// '
// RUN: env LLVM_PROFILE_FILE=profiles/run.profraw %run %t | FileCheck %s --check-prefix=OUTPUT
// OUTPUT: sum 2550
// RUN: ls profiles | FileCheck %s --check-prefix=FILES --match-full-lines --implicit-check-not=profraw
// FILES: run.profraw
// FILES-NEXT: sm_{{[0-9a-z]+\.[.0-9a-f]+}}.run.profraw
// RUN: %{show} | FileCheck %s --check-prefixes=CHECK,EXACT
// RUN: %if uniform-counters %{ llvm-profdata show --counts --function=uniformity all.profdata | FileCheck %s --check-prefix=UNIFORM %}
// REDEFINE: %{mode} = .wave
// RUN: env LLVM_PROFILE_FILE=profiles.wave/run.profraw %run %t.wave | FileCheck %s --check-prefix=OUTPUT
// RUN: %{show} | FileCheck %s --check-prefixes=CHECK,EXACT
// RUN: %if uniform-counters %{ llvm-profdata show --counts --function=uniformity all.profdata | FileCheck %s --check-prefix=UNIFORM %}
// REDEFINE: %{mode} = .hit
// RUN: env LLVM_PROFILE_FILE=profiles.hit/run.profraw %run %t.hit | FileCheck %s --check-prefix=OUTPUT
// RUN: llvm-profdata merge profiles.hit/sm_*.profraw -o all.profdata
// RUN: llvm-cov show %t.hit -instr-profile=all.profdata %s | grep -v '| *// ' | FileCheck %s --check-prefix=HIT

#include <stdio.h>

// Of the numbers below 300, 50 are multiples of 6.
// EXACT: 301|__host__ __device__ bool isWanted
// EXACT-NEXT: 301|  return number % 2 == 0 && number % 3 == 0;
// EXACT: [True: 151, False: 150]
// EXACT-NEXT: [True: 51, False: 100]
__host__ __device__ bool isWanted(int number) { // On both sides.
  return number % 2 == 0 && number % 3 == 0;
}

// CHECK: {{ }}0|__global__ void neverLaunched
// HIT: {{ }}0|__global__ void neverLaunched
__global__ void neverLaunched(int *sum) { *sum = 0; }

// The last condition is never false, so nothing shows that it matters.
// EXACT: 384|  if (index < size && sum != nullptr) {
// CHECK: C1-Pair: covered
// CHECK-NEXT: C2-Pair: not covered
// CHECK-NEXT: MC/DC Coverage for Decision: 50.00%
// EXACT: 300|    if (isWanted(index))
// EXACT: 50|      atomicAdd(sum, 51);
// CHECK: {{ }}0|      *sum = -1;
// HIT: {{ [1-9][0-9]*}}|      atomicAdd(sum, 51);
// HIT: {{ }}0|      *sum = -1;
__global__ void addWanted(int *sum, int size) {
  int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < size && sum != nullptr) {
    if (isWanted(index))
      atomicAdd(sum, 51);
    if (index < 0)
      *sum = -1;
  }
}

// UNIFORM: Block counts: [1024, 256]
// UNIFORM-NEXT: Block uniformity: [U, D]
extern "C" __global__ void uniformity() {
  if (threadIdx.x % 4 < 4)
    asm volatile("");
  if (threadIdx.x % 4 == 0)
    asm volatile("");
}

// CHECK: {{ }}1|int main() {
int main() {
  int *onDevice, sum = 0;
  cudaMalloc(&onDevice, sizeof sum);
  cudaMemset(onDevice, 0, sizeof sum);
  addWanted<<<3, 128>>>(onDevice, 300);
  uniformity<<<4, 256>>>();
  cudaMemcpy(&sum, onDevice, sizeof sum, cudaMemcpyDeviceToHost);
  printf("sum %d\n", sum);
  return !isWanted(6) || cudaGetLastError();
}
