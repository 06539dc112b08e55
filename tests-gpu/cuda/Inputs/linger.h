// Device code that takes time, and has no counters.
#pragma once

__attribute__((no_profile_instrument_function)) __device__ __noinline__ static void
spinFor(int milliseconds) {
  unsigned long long start, now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  while (now - start < milliseconds * 1000000ull);
}

extern "C" __attribute__((no_profile_instrument_function)) __global__ void linger() {
  spinFor(200);
}
