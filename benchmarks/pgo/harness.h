// For kernels that take their sizes as arguments. One source builds as CUDA, where a kernel is timed,
// and as HIP, where the emulator counts its wave instructions on a small problem.
#pragma once

#ifdef __HIP__
#include <dlfcn.h>
#include <hip/hip_runtime.h>
#define cudaDeviceSynchronize hipDeviceSynchronize
#define cudaError_t hipError_t
#define cudaEvent_t hipEvent_t
#define cudaEventCreate hipEventCreate
#define cudaEventElapsedTime hipEventElapsedTime
#define cudaEventRecord hipEventRecord
#define cudaFree (void)hipFree
#define cudaGetErrorString hipGetErrorString
#define cudaGetLastError hipGetLastError
#define cudaMalloc hipMalloc
#define cudaMemcpy hipMemcpy
#define cudaMemcpyDeviceToHost hipMemcpyDeviceToHost
#define cudaMemcpyHostToDevice hipMemcpyHostToDevice
#define cudaMemset hipMemset
#define cudaSuccess hipSuccess
#endif

#include "../kernels/harness.h"

// With UNTRAINED set, a run has values that the training run never saw.
template <typename T> T vary(T trained, T untrained) {
  return getenv("UNTRAINED") ? untrained : trained;
}

inline int blocks_for(long threads, int block = BLOCK) { return (threads + block - 1) / block; }

#ifdef __HIP__
inline int size(int, int emulated) { return emulated; }

template <typename T, typename Launch>
void bench(const char *name, const Buffer<T> &output, Launch launch) {
  auto count = (uint64_t (*)(const char *))dlsym(RTLD_DEFAULT, "gpu_pgo_emulator_count");
  if (!count)
    return measure(name, output, launch);
  CHECK(hipDeviceSynchronize());
  uint64_t before = count("wave_instructions");
  launch();
  CHECK(hipGetLastError());
  CHECK(hipDeviceSynchronize());
  uint64_t instructions = count("wave_instructions") - before;
  printf("%s %lu %.9e\n", name, instructions, output.digest());
}
#else
inline int size(int on_gpu, int) { return on_gpu; }
#define bench measure
#endif
