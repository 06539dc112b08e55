// An image of 10,000 functions. The program prints how long its drain took.
//
// REQUIRES: cuda, nvptx, cuda-counters
// RUN: %clangxx --offload-arch=%cuda_arch -O1 -fprofile-instr-generate %s -o %t \
// RUN:   -L%cuda_lib_path -lcudart_static
// RUN: env LLVM_PROFILE_FILE=profiles/run.profraw %run %t | grep '^drain:'
// RUN: llvm-profdata merge profiles/sm_*.profraw -o device.profdata
// RUN: llvm-profdata show --counts --function=oneOfMany device.profdata > functions.txt
// RUN: grep -c 'Function count: 64$' functions.txt | grep -x 10000

#include <chrono>
#include <stdio.h>
#include <utility>

extern "C" int __llvm_profile_hip_collect_device_data(void);

template <int number> __device__ __forceinline__ void oneOfMany() {}

using Hundred = std::make_integer_sequence<int, 100>;

template <int hundreds, int... units>
__global__ void callHundred(std::integer_sequence<int, units...>) {
  (oneOfMany<100 * hundreds + units>(), ...);
}

template <int... hundreds> void launchAll(std::integer_sequence<int, hundreds...>) {
  ((callHundred<hundreds><<<1, 64>>>(Hundred())), ...);
}

int main() {
  launchAll(Hundred());
  if (cudaGetLastError() || cudaDeviceSynchronize())
    return 1;
  auto start = std::chrono::steady_clock::now();
  int status = __llvm_profile_hip_collect_device_data();
  std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
  printf("drain: %.1f ms\n", time.count());
  return status;
}
