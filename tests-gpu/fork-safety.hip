// A child may use the GPU if its parent has not. If the parent has, the child's
// copy of the runtime must do nothing at all.
//
// REQUIRES: hip, amdgpu
// DEFINE: %{scenario} = bash %S/Inputs/scenario.sh
// RUN: %clangxx -x hip --offload-arch=%amdgpu_arch -O1 -fprofile-instr-generate \
// RUN:   %s -o %t -L%hip_lib_path -lamdhip64
// RUN: %{scenario} "Children use the GPU, their parent never does" \
// RUN:   work=300,75 -- %run %t fork=1 launch=1 fork=1 launch=2
// RUN: %{scenario} "The same under %%m, after the parent has collected" \
// RUN:   work=700,175 files=1 -- \
// RUN:   env LLVM_PROFILE_FILE=pool-%%m.profraw %run %t collect fork=1 launch=1 fork=1 launch=2 launch=4
// RUN: %{scenario} "A child of a GPU user exits" \
// RUN:   work=300,75 -- %run %t launch=1 fork=0 launch=2
// RUN: %{scenario} "The child leaves the parent's files alone" \
// RUN:   work=100,25 files=1 -- %run %t launch=1 collect launch=2 fork=0 _exit
// RUN: %{scenario} "The child makes no GPU call" \
// RUN:   work=100,25 -- %run %t launch=1 fork=3 forbid_gpu_calls profile_calls _exit
// RUN: %{scenario} "The child takes no inherited lock" \
// RUN:   work=100,25 -- \
// RUN:   %run %t launch=1 keep_collecting repeat=20 fork=2 profile_calls _exit end stop_collecting

#include "Inputs/collector-steps.h"
#include "Inputs/fork-step.h"
#include <link.h>
#include <sys/mman.h>

extern "C" int __llvm_profile_write_file(void);
extern "C" void __llvm_profile_reset_counters(void);

// From here on, any call into HSA or HIP is a crash.
STEP(forbid_gpu_calls) {
  static int fenced;
  auto fence = [](dl_phdr_info *library, size_t, void *) {
    if (!strstr(library->dlpi_name, "libhsa-runtime") && !strstr(library->dlpi_name, "libamdhip"))
      return 0;
    for (int index = 0; index < library->dlpi_phnum; ++index) {
      const auto &segment = library->dlpi_phdr[index];
      uintptr_t start = library->dlpi_addr + segment.p_vaddr, offset = start % getpagesize();
      if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
        fenced += !mprotect(reinterpret_cast<void *>(start - offset), segment.p_memsz + offset,
                            PROT_READ);
    }
    return 0;
  };
  dl_iterate_phdr(fence, nullptr);
  REQUIRE(fenced >= 2);
}

STEP(profile_calls) {
  __llvm_profile_hip_collect_device_data();
  __llvm_profile_write_file();
  __llvm_profile_reset_counters();
}
