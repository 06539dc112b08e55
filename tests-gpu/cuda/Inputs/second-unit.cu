#include "shared-code.h"

extern "C" __global__ void second() {
  inlined(threadIdx.x);
  local(threadIdx.x);
}

extern "C" int launch_second(int blocks) {
  second<<<blocks, 100>>>();
  sharedKernel<<<blocks, 100>>>(0);
  return cudaGetLastError();
}
