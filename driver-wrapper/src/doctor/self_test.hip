// Runs one kernel on every visible GPU, as HIP or as CUDA. Each "runs" comment is a count to check.
#include <cstdio>
#ifdef __HIP__
#include <hip/hip_runtime.h>
#define GPU(name) hip##name
#else
#define GPU(name) cuda##name
#endif

__global__ void count(int *results) {
  int lane = blockIdx.x * blockDim.x + threadIdx.x; // runs 2048
  int result = 0;
  if (lane % 8 == 0) {
    result = 100; // runs 256
  }
  for (int step = 0; step < lane % 4; ++step) {
    result += 1; // runs 3072
  }
  results[lane] = result;
}

static bool failed(GPU(Error_t) status) {
  if (status != GPU(Success))
    std::fprintf(stderr, "%s\n", GPU(GetErrorString)(status));
  return status != GPU(Success);
}

int main() {
  int gpus = 0;
  if (failed(GPU(GetDeviceCount)(&gpus)))
    return 1;
  for (int gpu = 0; gpu < gpus; ++gpu) {
    int *on_gpu, results[2048];
    if (failed(GPU(SetDevice)(gpu)) || failed(GPU(Malloc)(&on_gpu, sizeof results)))
      return 1;
    count<<<16, 128>>>(on_gpu);
    if (failed(GPU(GetLastError)()) ||
        failed(GPU(Memcpy)(results, on_gpu, sizeof results, GPU(MemcpyDeviceToHost))))
      return 1;
    for (int lane = 0; lane < 2048; ++lane) {
      if (results[lane] != (lane % 8 == 0 ? 100 : lane % 4)) {
        std::fprintf(stderr, "the kernel's result on GPU %d is wrong\n", gpu);
        return 1;
      }
    }
  }
  std::printf("%d\n", gpus);
}
