// Stock llvm-cov shows per-line and per-branch counts on device code.
//
// REQUIRES: hip, amdgpu
// DEFINE: %{scenario} = bash %S/Inputs/scenario.sh
// RUN: %clangxx -x hip --offload-arch=%amdgpu_arch -O2 -fprofile-instr-generate \
// RUN:   -fcoverage-mapping %s -o %t -L%hip_lib_path -lamdhip64
// RUN: %{scenario} "A kernel that calls a device function" \
// RUN:   classify=300,100,0 halve=100 -- %run %t
// RUN: llvm-profdata merge last/gfx*.profraw -o device.profdata
// RUN: bash %S/Inputs/device-code.sh %t device.elf
// RUN: llvm-cov show --show-branches=count --instr-profile=device.profdata device.elf %s \
// RUN:   | grep -v '| *// ' | FileCheck %s

#include <hip/hip_runtime.h>

extern "C" __device__ __noinline__ int halve(int value) {
  // CHECK: [[#@LINE+1]]| 100| return value / 2;
  return value / 2;
}

extern "C" __global__ void classify(int *values) {
  // CHECK: [[#@LINE+1]]| 300| int index
  int index = blockIdx.x * blockDim.x + threadIdx.x;
  // CHECK: Branch ([[#@LINE+1]]:7): [True: 100, False: 200]
  if (index % 3 == 0) {
    // CHECK: [[#@LINE+1]]| 100| values[index] = halve(index);
    values[index] = halve(index);
  } else if (index >= 300) {
    // CHECK: [[#@LINE+1]]| 0| values[index] = -1;
    values[index] = -1;
  } else {
    // CHECK: [[#@LINE+1]]| 200| values[index] = index;
    values[index] = index;
  }
}

extern "C" __global__ void neverLaunched(int *values) {
  // CHECK: [[#@LINE+1]]| 0| *values = 0;
  *values = 0;
}

int main() {
  int *values;
  if (hipMalloc(&values, 300 * sizeof(int)))
    return 1;
  classify<<<3, 100>>>(values);
  return hipDeviceSynchronize();
}
