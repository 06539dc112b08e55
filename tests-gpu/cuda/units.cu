// Templates and inline functions that two units share are counted once, with
// and without relocatable device code, from a static library, and however the
// image gets to the GPU.
//
// REQUIRES: cuda, nvptx, cuda-counters
// DEFINE: %{flags} = -O1 -fprofile-instr-generate -fcoverage-mapping
// DEFINE: %{build} = %clangxx --offload-arch=%cuda_arch %{flags}
// DEFINE: %{runtime} = -L%cuda_lib_path -lcudart_static
// RUN: %{build} -c %S/Inputs/second-unit.cu -o second.o
// RUN: llvm-ar rc libsecond.a second.o
// RUN: %{build} %s -o %t.separate -L. -lsecond %{runtime} -Wl,--gc-sections
// RUN: %{build} -fgpu-rdc -c %s %S/Inputs/second-unit.cu %S/Inputs/device-function.cu
// RUN: llvm-ar rc librelocatable.a second-unit.o device-function.o
// RUN: %{build} -fgpu-rdc --offload-link units.o -o %t.rdc -L. -lrelocatable %{runtime}
// Machine code for other GPUs than most hosts', and PTX that the driver compiles.
// RUN: %clangxx --offload-arch=sm_75,sm_87 --cuda-include-ptx=sm_75 %{flags} \
// RUN:   %s second.o -o %t.ptx %{runtime}

// The first unit launches 1 block and the second 2, of two kernels each.
// DEFINE: %{counts} = bash %S/../Inputs/scenario.sh "Shared code" \
// DEFINE:   first=100 second=200 inlined=600,150 _Z7dividesILi4EEbi=600,150 _Z12sharedKernelIiEvT_=300 \
// DEFINE:   units.cu:_ZL5locali=100,10 second-unit.cu:_ZL5locali=200,20
// DEFINE: %{program} =
// DEFINE: %{lines} = llvm-profdata merge last/*.profraw -o all.profdata && \
// DEFINE:   llvm-cov show %{program} -instr-profile=all.profdata --show-instantiations=false \
// DEFINE:   %S/Inputs/shared-code.h | FileCheck %s
// REDEFINE: %{program} = %t.separate
// RUN: %{counts} -- %run %{program}
// RUN: %{lines}
// REDEFINE: %{program} = %t.rdc
// RUN: %{counts} elsewhere=100,50 -- %run %{program}
// RUN: %{lines}
// REDEFINE: %{program} = %t.ptx
// RUN: %{counts} 'sm_75.*.profraw/first=100' -- %run %{program}
// RUN: %{lines}

// CHECK: 600|  if (number % divisor == 0)
// CHECK-NEXT: 150|    return true;
// CHECK-NEXT: 450|  return false;
// CHECK: 300|  if (number % 10 == 0)
// CHECK-NEXT: 30|    asm volatile

#include "Inputs/shared-code.h"

extern "C" int launch_second(int blocks);
extern "C" __device__ void elsewhere(int number);

extern "C" __global__ void first() {
  inlined(threadIdx.x);
  local(threadIdx.x);
#ifdef __CLANG_RDC__
  elsewhere(threadIdx.x);
#endif
}

int main() {
  first<<<1, 100>>>();
  sharedKernel<<<1, 100>>>(0);
  return cudaGetLastError() || launch_second(2) || cudaDeviceSynchronize();
}
