// CUB's device-wide algorithms: deep templates, unrolled, and tuned to the last register.
#include "harness.h"

// CUB sizes some grids by the registers that a kernel takes. Counts can only be compared if every
// build launches the same grid.
template <typename Kernel>
cudaError_t occupancy(int *blocks, Kernel kernel, int threads, size_t shared) {
  *blocks = 2;
  return is_timed() ? cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel, threads, shared)
                    : cudaSuccess;
}
#define cudaOccupancyMaxActiveBlocksPerMultiprocessor occupancy

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>

// A CUB call first says how much scratch memory it wants.
template <typename Call> void measure_cub(const char *name, Buffer<uint32_t> &out, Call call) {
  size_t bytes = 0;
  CHECK(call(nullptr, bytes));
  Buffer<char> scratch(bytes);
  measure(name, out, [&] { CHECK(call(scratch.data, bytes)); });
}

int main() {
  const int n = 1 << 24;
  Buffer<uint32_t> in(n, scramble), out(n), sum(1);
  measure_cub("cub_sort", out, [&](void *scratch, size_t &bytes) {
    return cub::DeviceRadixSort::SortKeys(scratch, bytes, in.data, out.data, n);
  });
  measure_cub("cub_scan", out, [&](void *scratch, size_t &bytes) {
    return cub::DeviceScan::ExclusiveSum(scratch, bytes, in.data, out.data, n);
  });
  measure_cub("cub_reduce", sum, [&](void *scratch, size_t &bytes) {
    return cub::DeviceReduce::Sum(scratch, bytes, in.data, sum.data, n);
  });
}
