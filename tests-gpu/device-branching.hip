// Divergent control flow on a 3-D grid of 720 threads, numbered 0 to 719.
//   loop:   a thread makes id % 8 rounds: 90 * (0 + ... + 7) = 2520 in all, and
//           90 * (1 + 2 + 3 + 4) = 900 of them after the third.
//   choose: id % 6 is 0 for 120 threads, 1 for 120, and larger for 480.
//   leave:  the 20 threads from 700 up return early; half of the rest are odd.
//
// REQUIRES: hip, amdgpu
// DEFINE: %{scenario} = bash %S/Inputs/scenario.sh
// DEFINE: %{build} = %clangxx -x hip --offload-arch=%amdgpu_arch -fprofile-instr-generate \
// DEFINE:   %s -o %t -L%hip_lib_path -lamdhip64
// DEFINE: %{counts} = loop=720,2520,900 choose=720,720,120,120,480 leave=720,20,350
// RUN: %{build} -O0
// RUN: %{scenario} "Loops, a switch and early returns at -O0" \
// RUN:   %{counts} -- %run %t
// RUN: %{build} -O3
// RUN: %{scenario} "Loops, a switch and early returns at -O3" \
// RUN:   %{counts} -- %run %t

#include <hip/hip_runtime.h>

extern "C" __device__ int loop(unsigned id) {
  int sum = 0;
  for (unsigned round = 0; round < id % 8; ++round)
    if (round >= 3)
      sum += round;
  return sum;
}

extern "C" __device__ __noinline__ int choose(unsigned id) {
  int choice;
  switch (id % 6) {
  case 0:
    choice = 7;
    break;
  case 1:
    choice = 3;
    break;
  default:
    choice = 1;
  }
  return choice;
}

extern "C" __device__ int leave(unsigned id) {
  if (id >= 700)
    return 0;
  return id % 2 ? id : 1;
}

__global__ void branch(int *results) {
  unsigned block = (blockIdx.z * 3 + blockIdx.y) * 2 + blockIdx.x;
  unsigned id = ((block * 3 + threadIdx.z) * 4 + threadIdx.y) * 5 + threadIdx.x;
  results[id] = loop(id) + choose(id) + leave(id);
}

int main() {
  int results[720], *onDevice, sum = 0;
  if (hipMalloc(&onDevice, sizeof results))
    return 1;
  branch<<<dim3(2, 3, 2), dim3(5, 4, 3)>>>(onDevice);
  if (hipMemcpy(results, onDevice, sizeof results, hipMemcpyDeviceToHost))
    return 1;
  for (int result : results)
    sum += result;
  return sum != 90 * (3 + 7 + 12 + 18) + 120 * (7 + 3 + 4) + 350 * 350 + 350;
}
