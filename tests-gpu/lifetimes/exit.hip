// Launches before main and after it are counted, and exit is as it would be.
//
// REQUIRES: hip, amdgpu
// DEFINE: %{scenario} = bash %S/../Inputs/scenario.sh
// RUN: %clangxx -c %S/../Inputs/static-object.cpp -o last.o
// RUN: %clangxx -x hip --offload-arch=%amdgpu_arch -O1 -fprofile-instr-generate \
// RUN:   %s -x none last.o -o %t -L%hip_lib_path -lamdhip64
// RUN: %{scenario} "The exit status is the program's" \
// RUN:   work=100,25 status=42 -- %run %t launch=1 exit=42
// RUN: %{scenario} "A launch from an atexit handler" \
// RUN:   work=300,75 -- %run %t launch=1 at_exit=2
// RUN: %{scenario} "A launch from a static destructor" \
// RUN:   work=300,75 -- env BLOCKS_IN_DESTRUCTOR=2 %run %t launch=1
// RUN: %{scenario} "The first launch is in a constructor" \
// RUN:   work=300,75 -- env BLOCKS_IN_CONSTRUCTOR=1 %run %t launch=2
// RUN: %{scenario} "The only launch is in a static destructor" \
// RUN:   work=100,25 -- env BLOCKS_IN_DESTRUCTOR=1 START_EARLY=1 %run %t has_started_early
// RUN: %{scenario} "The GPU runtime is started by the first constructor" \
// RUN:   work=100,25 -- env START_EARLY=1 %run %t has_started_early launch=1
// RUN: %{scenario} "Threads are alive at exit" \
// RUN:   work=300,75 -- %run %t launch=1 in_lingering_thread=2
// RUN: %{scenario} "Another thread calls exit" \
// RUN:   work=100,25 status=5 -- %run %t launch=1 exit_from_thread=5

#include "../Inputs/hip-steps.h"
#include <pthread.h>
#include <semaphore.h>

// `<<<>>>` goes through a thread-local stack of HIP's, which is freed before exit
// handlers run. That corrupts the heap with or without profiling.
void launchOutsideMain(int blocks) {
  void *noArguments[1];
  HIP(hipLaunchKernel(reinterpret_cast<const void *>(work), blocks, blockThreads, noArguments));
  finish();
}

// This runs before the unit's kernels are registered.
static bool startedEarly = getenv("START_EARLY") && hipFree(nullptr) == hipSuccess;

STEP(has_started_early) { REQUIRE(startedEarly); }

STEP(at_exit) {
  static int blocks = number;
  atexit([] { launchOutsideMain(blocks); });
}

STEP(in_lingering_thread) {
  static int blocks = number;
  static sem_t launched;
  pthread_t thread;
  sem_init(&launched, 0, 0);
  auto linger = [](void *) -> void * {
    launch(blocks);
    sem_post(&launched);
    for (;;)
      usleep(1000);
  };
  REQUIRE(!pthread_create(&thread, nullptr, linger, nullptr));
  sem_wait(&launched);
}

STEP(exit_from_thread) {
  static int status = number;
  pthread_t thread;
  REQUIRE(!pthread_create(&thread, nullptr, [](void *) -> void * { exit(status); }, nullptr));
  pthread_join(thread, nullptr);
}
