// One source gives the same front-end counts as CUDA on a GPU, as HIP on the
// emulator, and as a loop on the CPU.
//
// REQUIRES: cuda, nvptx, cuda-counters
// DEFINE: %{build} = %clangxx -O2 -fprofile-instr-generate
// DEFINE: %{counts} = llvm-profdata merge --text --sparse -o -
// DEFINE: %{of_visit} = sed -n '/^visit/,/^$/p'
// RUN: %{build} -x cuda --offload-arch=%cuda_arch %s -o %t -L%cuda_lib_path -lcudart_static
// RUN: env LLVM_PROFILE_FILE=cuda/run.profraw %run %t
// RUN: %{counts} cuda/sm_*.profraw | %{of_visit} > cuda.txt
// RUN: FileCheck %s --input-file=cuda.txt

// RUN: %{build} -x c++ %s -o %t.cpu
// RUN: env LLVM_PROFILE_FILE=cpu.profraw %t.cpu
// RUN: %{counts} cpu.profraw | %{of_visit} | diff - cuda.txt

// RUN: %if emulator %{ %{build} -x hip --offload-arch=gfx90a %s -o %t.hip -L%hip_lib_path -lamdhip64 && \
// RUN:   env LLVM_PROFILE_FILE=hip/run.profraw gpu-pgo emulate -- %t.hip && \
// RUN:   %{counts} hip/gfx90a.*.profraw | %{of_visit} | diff - cuda.txt %}

#if defined(__HIP__)
#include <hip/hip_runtime.h>
#define synchronize hipDeviceSynchronize
#elif defined(__CUDA__)
#define synchronize cudaDeviceSynchronize
#else
#define __device__
#endif

constexpr unsigned blocks = 7, blockThreads = 150;

// CHECK: {{^}}visit{{$}}
// CHECK: Counter Values:
// CHECK-NEXT: {{^}}1050{{$}}
extern "C" __device__ unsigned visit_digits(unsigned number) {
  if (number < 10)
    return number;
  return number % 10 + visit_digits(number / 10);
}

// Divergent loops, a switch, short circuits and an early return.
extern "C" __device__ unsigned visit(unsigned index) {
  if (index % 11 == 3)
    return 0;
  unsigned steps = 0;
  for (unsigned number = index + 1; number != 1; ++steps) {
    if (steps > 60 && index % 2 == 0)
      break;
    number = number % 2 ? 3 * number + 1 : number / 2;
  }
  switch (steps % 5) {
  case 0:
    steps += visit_digits(index);
    [[fallthrough]];
  case 3:
    return steps * 2;
  default:
    return steps < 10 || index > 1000;
  }
}

#ifdef synchronize
__device__ unsigned results[blocks * blockThreads];

__global__ void everyIndex() {
  unsigned index = blockIdx.x * blockThreads + threadIdx.x;
  results[index] = visit(index);
}

int main() {
  everyIndex<<<blocks, blockThreads>>>();
  return synchronize();
}
#else
int main() {
  for (unsigned index = 0; index < blocks * blockThreads; ++index)
    visit(index);
}
#endif
