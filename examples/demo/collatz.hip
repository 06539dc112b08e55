// An ordinary HIP program: which of the first 1000 numbers has the longest Collatz sequence?
#include <cstdio>
#include <hip/hip_runtime.h>
#include <vector>

__device__ unsigned next(unsigned value) {
  if (value % 2 == 0)
    return value / 2;
  return 3 * value + 1;
}

__global__ void collatz(unsigned *lengths, unsigned count) {
  unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index >= count)
    return;
  unsigned steps = 0;
  for (unsigned value = index + 1; value != 1;) {
    value = next(value);
    if (++steps > 1000)
      break;
  }
  lengths[index] = steps;
}

int main() {
  const unsigned count = 1000, threads = 256;
  std::vector<unsigned> lengths(count);
  unsigned *onDevice;
  hipError_t status = hipMalloc(&onDevice, count * sizeof(unsigned));
  if (status == hipSuccess) {
    collatz<<<(count + threads - 1) / threads, threads>>>(onDevice, count);
    status = hipMemcpy(lengths.data(), onDevice, count * sizeof(unsigned), hipMemcpyDeviceToHost);
  }
  if (status != hipSuccess) {
    fprintf(stderr, "HIP failed: %s\n", hipGetErrorString(status));
    return 1;
  }
  unsigned longest = 0;
  for (unsigned index = 0; index < count; ++index)
    if (lengths[index] > lengths[longest])
      longest = index;
  printf("%u takes the most steps: %u\n", longest + 1, lengths[longest]);
}
