// The steps that every program on CUDA's runtime API has.
#pragma once

#include "kernel.h"
#include "profile-steps.h"

#define CUDA(call) REQUIRE((call) == cudaSuccess)

static void finish() {
  CUDA(cudaGetLastError());
  CUDA(cudaDeviceSynchronize());
}

static void launch(int blocks) {
  KERNEL<<<blocks, blockThreads>>>();
  finish();
}

STEP(launch) { launch(number); }
STEP(finish) { finish(); }
STEP(device) { CUDA(cudaSetDevice(number)); }
STEP(reset_device) { CUDA(cudaDeviceReset()); }

// Creates the context, and runs no kernel.
STEP(allocate) {
  void *memory;
  CUDA(cudaMalloc(&memory, 64));
}
