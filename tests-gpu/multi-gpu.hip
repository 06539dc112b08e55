// Counts from several GPUs add up.
//
// REQUIRES: hip, amdgpu, multi-device
// DEFINE: %{scenario} = bash %S/Inputs/scenario.sh
// RUN: %clangxx -x hip --offload-arch=%amdgpu_arch -O1 -fprofile-instr-generate \
// RUN:   %s -o %t -L%hip_lib_path -lamdhip64
// RUN: %{scenario} "Two GPUs" \
// RUN:   work=300,75 -- %run %t launch=1 device=1 launch=2
// RUN: %{scenario} "Every GPU, each from its own thread" \
// RUN:   work=2400,600 -- %run %t share=24
// RUN: %{scenario} "Two GPUs, with a collect between them" \
// RUN:   work=700,175 -- %run %t launch=1 collect device=1 launch=2 collect device=0 launch=4
// RUN: %{scenario} "Two GPUs, deferred loading off" \
// RUN:   work=300,75 -- env HIP_ENABLE_DEFERRED_LOADING=0 %run %t launch=1 device=1 launch=2
// RUN: %{scenario} "Two GPUs, swapped by HIP_VISIBLE_DEVICES" \
// RUN:   work=300,75 -- env HIP_VISIBLE_DEVICES=1,0 %run %t launch=1 device=1 launch=2

#include "Inputs/hip-steps.h"
#include <pthread.h>

// Deals `number` blocks out to the GPUs.
STEP(share) {
  static int blocks = number, devices;
  HIP(hipGetDeviceCount(&devices));
  auto takeShare = [](void *argument) -> void * {
    int device = reinterpret_cast<long>(argument);
    HIP(hipSetDevice(device));
    for (int block = device; block < blocks; block += devices)
      launch(1);
    return nullptr;
  };
  pthread_t *threads = new pthread_t[devices];
  for (long device = 0; device < devices; ++device)
    REQUIRE(
        !pthread_create(&threads[device], nullptr, takeShare, reinterpret_cast<void *>(device)));
  for (int device = 0; device < devices; ++device)
    pthread_join(threads[device], nullptr);
}
