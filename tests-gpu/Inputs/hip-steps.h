// The steps that every HIP test program has.
#pragma once

#include "kernel.h"
#include "steps.h"

#define HIP(call) REQUIRE((call) == hipSuccess)

extern "C" int __llvm_profile_hip_collect_device_data(void);

static void collect() {
  expect(__llvm_profile_hip_collect_device_data() == 0, "the collect fails");
}

static void finish() {
  HIP(hipGetLastError());
  HIP(hipDeviceSynchronize());
}

static bool hasLaunched;

static void launch(int blocks) {
  __atomic_store_n(&hasLaunched, true, __ATOMIC_RELAXED);
  KERNEL<<<blocks, blockThreads>>>();
  finish();
}

static hipStream_t nonBlockingStream() {
  hipStream_t stream;
  HIP(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  return stream;
}

STEP(launch) { launch(number); }
STEP(collect) { collect(); }
STEP(device) { HIP(hipSetDevice(number)); }

// Launches, and does not wait.
STEP(start) {
  KERNEL<<<number, blockThreads, 0, nonBlockingStream()>>>();
  HIP(hipGetLastError());
}

// Starts the GPU runtime, and runs no kernel.
STEP(allocate) {
  void *memory;
  HIP(hipMalloc(&memory, 64));
}
