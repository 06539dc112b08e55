// The steps that call the profile runtime, and `fork`.
#pragma once

#include "../../Inputs/steps.h"
#include <sys/wait.h>

extern "C" {
int __llvm_profile_hip_collect_device_data(void);
int __llvm_profile_write_file(void);
void __llvm_profile_reset_counters(void);
}

constexpr int blockThreads = 100;

static void collect() { REQUIRE(__llvm_profile_hip_collect_device_data() == 0); }

STEP(collect) { collect(); }
STEP(try_collect) { __llvm_profile_hip_collect_device_data(); }
STEP(write) { REQUIRE(__llvm_profile_write_file() == 0); }
STEP(reset_counters) { __llvm_profile_reset_counters(); }

// A child takes the next `number` steps and exits. The parent waits for it.
STEP(fork) {
  pid_t child = fork();
  if (child == 0) {
    alarm(60);
    for (int step = 0; step < number; ++step)
      takeStep(remainingSteps[step]);
    exit(0);
  }
  int status;
  REQUIRE(waitpid(child, &status, 0) == child && status == 0);
  remainingSteps += number;
}
