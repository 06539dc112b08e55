// The kernel of most tests. A block has 100 threads, and every fourth takes the
// branch, so N blocks give the counters 100 N and 25 N. Tests launch 1, 2, 4...
// blocks, so that a wrong sum shows which launch was lost or counted twice.
#pragma once

#ifndef KERNEL
#define KERNEL work
#endif

extern "C" __global__ void KERNEL() {
  if (threadIdx.x % 4 == 0)
    asm volatile("");
}
