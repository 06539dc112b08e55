// Every unit that launches this has its own copy, until the linker picks one.
#pragma once

#include <hip/hip_runtime.h>

template <int period> __global__ void every() {
  if (threadIdx.x % period == 0)
    asm volatile("");
}

void launchFromOtherUnit(int blocks);
