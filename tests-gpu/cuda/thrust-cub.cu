// Thrust's and CUB's sort, scan and reduce give right results when they are
// instrumented, and llvm-cov reports on their headers.
//
// REQUIRES: cuda, nvptx, cuda-counters
// Clang maps no system header unless it is told to. CUDA 13 has these in a folder of their own.
// RUN: %clangxx --offload-arch=%cuda_arch -O2 -fprofile-instr-generate -fcoverage-mapping \
// RUN:   -isystem %cuda_lib_path/../include/cccl \
// RUN:   -Xclang -mllvm -Xclang -system-headers-coverage %s -o %t -L%cuda_lib_path -lcudart_static
// RUN: env LLVM_PROFILE_FILE=profiles/run.profraw %run %t | FileCheck %s --check-prefix=OUTPUT
// OUTPUT: 6 of 6 results are right

// Only device counts are merged, so whatever is covered ran on the GPU.
// RUN: llvm-profdata merge profiles/sm_*.profraw -o device.profdata
// RUN: llvm-cov report %t -instr-profile=device.profdata --show-region-summary=false \
// RUN:   --show-branch-summary=false > report.txt
// RUN: FileCheck %s --input-file=report.txt
// CHECK-DAG: cub/agent/agent_radix_sort_onesweep.cuh {{.* [1-9][0-9]\.[0-9]+%$}}
// CHECK-DAG: cub/agent/agent_reduce.cuh {{.* [1-9][0-9]\.[0-9]+%$}}
// CHECK-DAG: cub/agent/agent_scan.cuh {{.* [1-9][0-9]\.[0-9]+%$}}
// RUN: llvm-profdata show --counts --function=scramble device.profdata | FileCheck %s --check-prefix=OURS
// OURS: Function count: 1000003

#include <algorithm>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <numeric>
#include <stdio.h>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/tabulate.h>
#include <vector>

using Host = std::vector<unsigned>;
using Device = thrust::device_vector<unsigned>;

constexpr int size = 1000003;

extern "C" __host__ __device__ unsigned scramble(unsigned index) {
  return (index ^ index >> 7) * 2654435761u;
}

static bool same(const Device &device, const Host &expected) {
  Host found(device.size());
  thrust::copy(device.begin(), device.end(), found.begin());
  return found == expected;
}

// CUB's functions are called once for the size of their scratch memory.
template <typename Call> static bool withScratch(Call call) {
  size_t bytes = 0;
  void *scratch = nullptr;
  return !call(scratch, bytes) && !cudaMalloc(&scratch, bytes) && !call(scratch, bytes);
}

int main() {
  Host numbers(size), sums(size);
  for (int index = 0; index < size; ++index)
    numbers[index] = scramble(index);
  Host sorted = numbers;
  std::sort(sorted.begin(), sorted.end());
  std::partial_sum(numbers.begin(), numbers.end(), sums.begin());

  Device input(size), output(size);
  thrust::tabulate(input.begin(), input.end(),
                   [] __host__ __device__(unsigned index) { return scramble(index); });
  unsigned *in = input.data().get(), *out = output.data().get();
  int right = 0;
  right += withScratch([&](void *scratch, size_t &bytes) {
             return cub::DeviceRadixSort::SortKeys(scratch, bytes, in, out, size);
           }) &&
           same(output, sorted);
  right += withScratch([&](void *scratch, size_t &bytes) {
             return cub::DeviceScan::InclusiveSum(scratch, bytes, in, out, size);
           }) &&
           same(output, sums);
  right += withScratch([&](void *scratch, size_t &bytes) {
             return cub::DeviceReduce::Sum(scratch, bytes, in, out, size);
           }) &&
           output[0] == sums.back();

  right += thrust::reduce(input.begin(), input.end()) == sums.back();
  thrust::inclusive_scan(input.begin(), input.end(), output.begin());
  right += same(output, sums);
  thrust::sort(input.begin(), input.end());
  right += same(input, sorted);
  printf("%d of 6 results are right\n", right);
  return right != 6;
}
