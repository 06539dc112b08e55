// A unit with a kernel of its own, built with -DKERNEL=NAME. It exports
// `launch_NAME`. Its array makes it plain from outside whether it is loaded.
#include "kernel.h"

#define JOIN(left, right) left##right
#define NAMED(prefix, kernel) JOIN(prefix, kernel)

__device__ char NAMED(ballast_, KERNEL)[256 << 20];

extern "C" int NAMED(launch_, KERNEL)(int blocks) {
  KERNEL<<<blocks, 100>>>();
  return cudaGetLastError() || cudaDeviceSynchronize();
}
