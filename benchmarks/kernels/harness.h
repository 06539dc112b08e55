// Times kernels and prints a line for each: its name, its median microseconds and a digest of its
// output. Inputs are the same in every run, and so is the number of launches.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

#define CHECK(call) check((call), #call)

inline void check(cudaError_t status, const char *what) {
  if (status == cudaSuccess)
    return;
  fprintf(stderr, "%s: %s\n", what, cudaGetErrorString(status));
  exit(1);
}

// The threads of a block, in most kernels.
constexpr int BLOCK = 256;

// A run that compares counts, or is under a profiler, launches each kernel once.
inline bool is_timed() { return !getenv("UNTIMED"); }

__device__ inline int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

__host__ __device__ inline uint32_t scramble(uint32_t x) {
  x = (x ^ (x >> 16)) * 0x45d9f3bu + 1;
  x = (x ^ (x >> 15)) * 0x2c1b3c6du;
  return x ^ (x >> 16);
}

inline float fraction(uint32_t seed) { return (scramble(seed) >> 8) / float(1 << 24); }

template <typename T> struct Buffer {
  T *data;
  size_t count;

  explicit Buffer(size_t count) : count(count) {
    CHECK(cudaMalloc(&data, count * sizeof(T)));
    CHECK(cudaMemset(data, 0, count * sizeof(T)));
  }
  template <typename Make> Buffer(size_t count, Make make) : Buffer(count) {
    std::vector<T> values(count);
    for (size_t i = 0; i < count; i++)
      values[i] = make(uint32_t(i));
    CHECK(cudaMemcpy(data, values.data(), count * sizeof(T), cudaMemcpyHostToDevice));
  }
  Buffer(const Buffer &) = delete;
  ~Buffer() { cudaFree(data); }
  operator T *() const { return data; }

  // Depends on the order of the values, and only slightly on their rounding.
  double digest() const {
    std::vector<T> values(count);
    CHECK(cudaMemcpy(values.data(), data, count * sizeof(T), cudaMemcpyDeviceToHost));
    double sum = 0;
    for (size_t i = 0; i < count; i++)
      sum += double(values[i]) * double(i % 61 + 1);
    return sum;
  }
};

template <typename T, typename Launch>
void measure(const char *name, const Buffer<T> &output, Launch launch) {
  const int launches = is_timed() ? 9 : 1;
  std::vector<cudaEvent_t> events(launches + 1);
  for (cudaEvent_t &event : events)
    CHECK(cudaEventCreate(&event));
  // Launches queue up behind these, so that the host's pace is not measured.
  for (int i = 0; i < launches / 3; i++)
    launch();
  CHECK(cudaEventRecord(events[0]));
  for (int i = 1; i <= launches; i++) {
    launch();
    CHECK(cudaEventRecord(events[i]));
  }
  CHECK(cudaGetLastError());
  CHECK(cudaDeviceSynchronize());
  std::vector<float> times(launches);
  for (int i = 0; i < launches; i++)
    CHECK(cudaEventElapsedTime(&times[i], events[i], events[i + 1]));
  std::sort(times.begin(), times.end());
  printf("%s %.2f %.9e\n", name, times[launches / 2] * 1000, output.digest());
}
