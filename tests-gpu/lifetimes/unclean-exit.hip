// A periodic drain keeps the counts of a job that never exits cleanly.
//
// REQUIRES: hip, amdgpu
// DEFINE: %{scenario} = bash %S/../Inputs/scenario.sh
// Older compilers have only LLVM's own option for continuous mode.
// DEFINE: %{continuous} = $(%clang --help | grep -o -- -fprofile-continuous || \
// DEFINE:   echo -mllvm=-runtime-counter-relocation)
// RUN: %clangxx -x hip --offload-arch=%amdgpu_arch -O1 -fprofile-instr-generate \
// RUN:   -Xarch_host %{continuous} %s -o %t -L%hip_lib_path -lamdhip64 -lhsa-runtime64
// DEFINE: %{periodic} = env GPU_PGO_INTERVAL=0.2 LLVM_PROFILE_FILE=run.profraw %run %t
// RUN: %{scenario} "A periodic drain, then SIGKILL" \
// RUN:   work=300,75 status=137 -- %{periodic} launch=1 await=100 launch=2 await=300 kill
// RUN: %{scenario} "A periodic drain, then _exit" \
// RUN:   work=100,25 -- %{periodic} launch=1 await=100 _exit
// RUN: %{scenario} "A periodic drain, then a clean exit" \
// RUN:   work=300,75 files=1 -- %{periodic} launch=1 await=100 sleep_ms=500 launch=2
// RUN: %{scenario} "A periodic drain starts nothing before the program does" \
// RUN:   files=0 -- %{periodic} sleep_ms=700 runtime_is_not_started has_one_thread
// RUN: %{scenario} "A periodic drain in a child whose parent never used the GPU" \
// RUN:   work=100,25 -- \
// RUN:   %{periodic} fork=3 launch=1 await=100 _exit
// RUN: %{scenario} "A periodic drain does not follow a GPU user into its child" \
// RUN:   work=300,75 -- \
// RUN:   %{periodic} launch=1 fork=2 sleep_ms=500 has_one_thread launch=2
// RUN: %{scenario} "Continuous mode (%%c)" \
// RUN:   work=100,25 -- env LLVM_PROFILE_FILE=%%crun.profraw %run %t launch=1
// RUN: %{scenario} "Continuous mode and a periodic drain, then SIGKILL" \
// RUN:   work=100,25 status=137 -- \
// RUN:   env GPU_PGO_INTERVAL=0.2 LLVM_PROFILE_FILE=%%crun.profraw %run %t launch=1 await=100 kill

#include "../Inputs/loaded-images.h"
#include "../Inputs/await-step.h"
#include "../Inputs/fork-step.h"

STEP(has_one_thread) {
  glob_t threads;
  REQUIRE(!glob("/proc/self/task/*", 0, nullptr, &threads) && threads.gl_pathc == 1);
}
