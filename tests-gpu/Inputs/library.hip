// A shared library, built with -DKERNEL=NAME. It exports `launch_NAME`.
#include "kernel.h"

#define JOIN(left, right) left##right
#define LAUNCHER(kernel) JOIN(launch_, kernel)

extern "C" int LAUNCHER(KERNEL)(int blocks) {
  // HIP 6.3 can deadlock in dlclose unless its callback thread has run before.
  auto nothing = [](hipStream_t, hipError_t, void *) {};
  KERNEL<<<blocks, blockThreads>>>();
  return hipGetLastError() || hipStreamAddCallback(nullptr, nothing, nullptr, 0) ||
         hipDeviceSynchronize();
}
