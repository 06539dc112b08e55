// A kernel that is still running at exit is waited for, but not for ever.
//
// REQUIRES: hip, amdgpu
// DEFINE: %{scenario} = bash %S/../Inputs/scenario.sh
// RUN: %clangxx -x hip --offload-arch=%amdgpu_arch -O1 -fprofile-instr-generate \
// RUN:   %s -o %t -L%hip_lib_path -lamdhip64
// The kernel's counters: its entry, the branch before the wait, and the one after.
// RUN: %{scenario} "A kernel is still running at exit" \
// RUN:   held=100,1,25 -- %run %t hold release_after_ms=1000
// RUN: %{scenario} "A persistent kernel" \
// RUN:   held=100,1,0 'warning=still running' -- \
// RUN:   env GPU_PGO_WAIT=1 %run %t hold leave_once_written
// RUN: %{scenario} "A persistent kernel, collected twice" \
// RUN:   held=100,1,25 'warning=still running' -- \
// RUN:   env GPU_PGO_WAIT=1 %run %t hold try_collect release_after_ms=0 finish

#include "../Inputs/hip-steps.h"
#include <glob.h>
#include <pthread.h>

enum State { Launched, Waiting, Released };
static int *state;

__attribute__((no_profile_instrument_function)) __device__ __forceinline__ void
waitForHost(int *state) {
  __threadfence_system();
  __atomic_store_n(state, Waiting, __ATOMIC_SEQ_CST);
  while (__atomic_load_n(state, __ATOMIC_SEQ_CST) != Released)
    __builtin_amdgcn_s_sleep(100);
}

extern "C" __global__ void held(int *state) {
  __syncthreads();
  if (threadIdx.x == 0)
    waitForHost(state);
  __syncthreads();
  if (threadIdx.x % 4 == 0)
    asm volatile("");
}

// Returns once the kernel is running.
STEP(hold) {
  HIP(hipHostMalloc(&state, sizeof *state, hipHostMallocCoherent));
  *state = Launched;
  held<<<1, blockThreads, 0, nonBlockingStream()>>>(state);
  HIP(hipGetLastError());
  while (__atomic_load_n(state, __ATOMIC_SEQ_CST) != Waiting)
    usleep(1000);
}

static void inBackground(void *(*action)(void *)) {
  pthread_t thread;
  REQUIRE(!pthread_create(&thread, nullptr, action, nullptr));
}

STEP(release_after_ms) {
  static int delay = number;
  inBackground([](void *) -> void * {
    usleep(delay * 1000);
    __atomic_store_n(state, Released, __ATOMIC_SEQ_CST);
    return nullptr;
  });
}

// HIP's own exit handler, which follows the drain, would wait for ever.
STEP(leave_once_written) {
  inBackground([](void *) -> void * {
    glob_t files;
    for (int tries = 0; tries < 3000 && glob("gfx*.profraw", 0, nullptr, &files); ++tries)
      usleep(10000);
    sleep(1);
    _exit(0);
  });
}

STEP(try_collect) { __llvm_profile_hip_collect_device_data(); }
STEP(finish) { finish(); }
