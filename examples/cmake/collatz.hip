#include "collatz.h"

#include <hip/hip_runtime.h>

__global__ void count_steps(unsigned *steps, unsigned count) {
  unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index >= count)
    return;
  unsigned taken = 0;
  for (unsigned value = index + 1; value != 1; ++taken) {
    if (value % 2 == 0)
      value /= 2;
    else
      value = 3 * value + 1;
  }
  steps[index] = taken;
}

bool collatz_steps(unsigned *steps, unsigned count) {
  unsigned *on_device;
  if (hipMalloc(&on_device, count * sizeof *steps) != hipSuccess)
    return false;
  count_steps<<<(count + 63) / 64, 64>>>(on_device, count);
  hipError_t copied = hipMemcpy(steps, on_device, count * sizeof *steps, hipMemcpyDeviceToHost);
  return hipFree(on_device) == hipSuccess && copied == hipSuccess;
}
