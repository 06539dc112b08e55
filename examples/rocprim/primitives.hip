// Runs rocPRIM's device reduce, scan and radix sort, and checks each result against the standard library's.
#include <cstring>

#include <hip/hip_runtime.h>
#include <rocprim/device/device_radix_sort.hpp>
#include <rocprim/device/device_reduce.hpp>
#include <rocprim/device/device_scan.hpp>
#include <rocprim/iterator/transform_iterator.hpp>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <random>
#include <vector>

using Numbers = std::vector<unsigned>;

// Both sides call this once for each number, so the report must show the same counts for both.
struct OddOnly {
  __host__ __device__ unsigned operator()(unsigned number) const {
    if (number % 2 == 0)
      return 0;
    return number;
  }
};

static void check(hipError_t status) {
  if (status != hipSuccess) {
    std::fprintf(stderr, "HIP failed: %s\n", hipGetErrorString(status));
    std::exit(1);
  }
}

// A rocPRIM algorithm is called twice: to ask how much temporary storage it needs, and to run.
template <class Algorithm>
static Numbers on_gpu(const Numbers &input, size_t results, Algorithm algorithm) {
  unsigned *in, *out;
  check(hipMalloc(&in, input.size() * sizeof *in));
  check(hipMalloc(&out, results * sizeof *out));
  check(hipMemcpy(in, input.data(), input.size() * sizeof *in, hipMemcpyHostToDevice));

  void *storage = nullptr;
  size_t bytes = 0;
  check(algorithm(storage, bytes, in, out));
  check(hipMalloc(&storage, bytes));
  check(algorithm(storage, bytes, in, out));

  Numbers output(results);
  check(hipMemcpy(output.data(), out, results * sizeof *out, hipMemcpyDeviceToHost));
  check(hipFree(storage));
  check(hipFree(out));
  check(hipFree(in));
  return output;
}

static bool agree(const char *name, size_t count, const Numbers &gpu, const Numbers &cpu) {
  std::printf("%s of %zu numbers: %s\n", name, count, gpu == cpu ? "as on the CPU" : "WRONG");
  return gpu == cpu;
}

static bool run(size_t count) {
  Numbers input(count);
  std::generate(input.begin(), input.end(), std::mt19937(count));

  unsigned total = std::transform_reduce(input.begin(), input.end(), 0u, std::plus(), OddOnly());
  Numbers sums(count), sorted = input;
  std::partial_sum(input.begin(), input.end(), sums.begin());
  std::sort(sorted.begin(), sorted.end());

  auto reduce = [=](void *storage, size_t &bytes, unsigned *in, unsigned *out) {
    return rocprim::reduce(storage, bytes, rocprim::make_transform_iterator(in, OddOnly()), out,
                           count);
  };
  auto scan = [=](void *storage, size_t &bytes, unsigned *in, unsigned *out) {
    return rocprim::inclusive_scan(storage, bytes, in, out, count);
  };
  auto sort = [=](void *storage, size_t &bytes, unsigned *in, unsigned *out) {
    return rocprim::radix_sort_keys(storage, bytes, in, out, count);
  };
  bool right = agree("reduce", count, on_gpu(input, 1, reduce), {total});
  right &= agree("scan", count, on_gpu(input, count, scan), sums);
  right &= agree("radix sort", count, on_gpu(input, count, sort), sorted);
  return right;
}

// rocPRIM picks its kernels by size: one workgroup, a merge sort, and past 2^20 numbers the Onesweep sort.
int main() {
  bool right = true;
  for (size_t count : {200, 50'000, 1'100'000})
    right &= run(count);
  return right ? 0 : 1;
}
