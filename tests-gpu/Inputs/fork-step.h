#pragma once

#include "hip-steps.h"
#include <dlfcn.h>
#include <sys/wait.h>

static bool isChildOfGpuUser;

// A child takes the next `number` steps and exits. The parent waits for it.
STEP(fork) {
  pid_t child = fork();
  if (child == 0) {
    isChildOfGpuUser = hasLaunched;
    alarm(120);
    for (int step = 0; step < number; ++step)
      takeStep(remainingSteps[step]);
    exit(0);
  }
  int childStatus;
  REQUIRE(waitpid(child, &childStatus, 0) == child);
  expect(!WIFSIGNALED(childStatus), "the child crashes or hangs");
  expect(childStatus == 0, "the child fails");
  remainingSteps += number;
}

// HIP's own exit handler hangs in the child of a process that has launched a
// kernel, with or without profiling, so such a child skips it.
extern "C" void __hipUnregisterFatBinary(void **handle) {
  if (!isChildOfGpuUser)
    reinterpret_cast<void (*)(void **)>(dlsym(RTLD_NEXT, __func__))(handle);
}
