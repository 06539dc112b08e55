// Code that both units of a program hold.
#pragma once

template <int divisor> __device__ __noinline__ bool divides(int number) {
  if (number % divisor == 0)
    return true;
  return false;
}

extern "C" inline __device__ void inlined(int number) {
  if (divides<4>(number))
    asm volatile("");
}

template <typename Number> __global__ void sharedKernel(Number offset) {
  inlined(threadIdx.x + offset);
}

// Each unit has its own, and LLVM names the counters after the file.
static __device__ __noinline__ void local(int number) {
  if (number % 10 == 0)
    asm volatile("");
}
