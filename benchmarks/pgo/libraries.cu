// Kernels of the vendors' libraries: CUB, Thrust and cuRAND as CUDA, rocPRIM and rocRAND as HIP. No
// change to the specialiser has been made for them.
#include "harness.h"

#ifdef __HIP__
#include <rocprim/device/device_histogram.hpp>
#include <rocprim/device/device_reduce.hpp>
#include <rocprim/device/device_segmented_reduce.hpp>
#include <rocprim/device/device_transform.hpp>
#include <rocprim/iterator/counting_iterator.hpp>
#include <rocrand/rocrand_normal.h>
#include <rocrand/rocrand_philox4x32_10.h>
#include <rocrand/rocrand_uniform.h>
using Generator = rocrand_state_philox4x32_10;
#define RANDOM(name) rocrand_##name
#define RANDOM_NAME "rocrand_"
#else
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <curand_kernel.h>
#include <thrust/binary_search.h>
#include <thrust/execution_policy.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/transform.h>
using Generator = curandStatePhilox4_32_10_t;
#define RANDOM(name) curand_##name
#define RANDOM_NAME "curand_"
#endif

__global__ void draw(unsigned long long seed, int draws, float *out) {
  Generator generator;
  RANDOM(init)(seed, thread_index(), 0, &generator);
  float sum = 0;
  for (int i = 0; i < draws; i++)
    sum += RANDOM(uniform)(&generator);
  out[thread_index()] = sum;
}

__global__ void walk(unsigned long long seed, int steps, float time, float *out) {
  Generator generator;
  RANDOM(init)(seed, thread_index(), 0, &generator);
  float price = 1;
  for (int i = 0; i < steps; i++)
    price *= 1 + 0.2f * sqrtf(time / steps) * RANDOM(normal)(&generator);
  out[thread_index()] = price;
}

struct Transposed {
  const float *matrix;
  int rows, columns;
  __host__ __device__ float operator()(int i) const {
    return matrix[i % rows * columns + i / rows];
  }
};

// A call first says how much scratch memory it wants.
template <typename T, typename Call>
void bench_with_scratch(const char *name, Buffer<T> &out, Call call) {
  size_t bytes = 0;
  CHECK(call(nullptr, bytes));
  Buffer<char> scratch(bytes);
  bench(name, out, [&] { CHECK(call(scratch.data, bytes)); });
}

int main() {
  const int count = vary(size(1 << 23, 1 << 14), size(7 << 20, 7 << 11)), few = count / 16;
  const int length = vary(500, 600), segments = count / length, levels = vary(201, 151);
  const int top = vary(50000, 60000), rows = vary(8, 7);
  Buffer<float> in(count, fraction), out(count);
  Buffer<int> samples(count, [](uint32_t i) { return scramble(i) % 50000; }), integers(count);
  Buffer<int> starts(segments + 1, [=](uint32_t i) { return i * length; });
  const Transposed transposed{in, rows, count / rows};

  bench(RANDOM_NAME "uniform", out,
        [&] { draw<<<few / BLOCK, BLOCK>>>(vary(1, 2), vary(16, 20), out); });
  bench(RANDOM_NAME "normal", out,
        [&] { walk<<<few / BLOCK, BLOCK>>>(vary(1, 2), vary(50, 40), 1, out); });
#ifdef __HIP__
  bench_with_scratch("rocprim_histogram", integers, [&](void *scratch, size_t &bytes) {
    return rocprim::histogram_even(scratch, bytes, samples.data, count, integers.data, levels, 0,
                                   top);
  });
  bench_with_scratch("rocprim_segments", out, [&](void *scratch, size_t &bytes) {
    return rocprim::segmented_reduce(scratch, bytes, in.data, out.data, segments, starts.data,
                                     starts.data + 1);
  });
  bench_with_scratch("rocprim_reduce", integers, [&](void *scratch, size_t &bytes) {
    return rocprim::reduce(scratch, bytes, samples.data, integers.data, count);
  });
  bench("rocprim_transform", out, [&] {
    CHECK(rocprim::transform(rocprim::counting_iterator<int>(0), out.data, count, transposed));
  });
#else
  bench_with_scratch("cub_histogram", integers, [&](void *scratch, size_t &bytes) {
    return cub::DeviceHistogram::HistogramEven(scratch, bytes, samples.data, integers.data, levels,
                                               0, top, count);
  });
  bench_with_scratch("cub_segments", out, [&](void *scratch, size_t &bytes) {
    return cub::DeviceSegmentedReduce::Sum(scratch, bytes, in.data, out.data, segments, starts.data,
                                           starts.data + 1);
  });
  const auto unwaited = thrust::cuda::par_nosync;
  const thrust::counting_iterator<int> numbers(0);
  bench("thrust_transform", out,
        [&] { thrust::transform(unwaited, numbers, numbers + count, out.data, transposed); });
  bench("thrust_search", integers, [&] {
    thrust::lower_bound(unwaited, starts.data, starts.data + segments, samples.data,
                        samples.data + count, integers.data);
  });
#endif
}
