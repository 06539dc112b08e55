// MC/DC on the device. Neighbouring lanes set different bits of one bitmap byte
// at once, and the bitmaps of two drains and two runs are merged.
//
// REQUIRES: hip, amdgpu
// DEFINE: %{scenario} = bash %S/Inputs/scenario.sh
// RUN: %clangxx -x hip --offload-arch=%amdgpu_arch -O1 -fprofile-instr-generate \
// RUN:   -fcoverage-mapping -fcoverage-mcdc %s -o %t -L%hip_lib_path -lamdhip64
// RUN: bash %S/Inputs/device-code.sh %t device.elf

// Bit N of the step's value selects the lane whose conditions a, b, c are the
// bits of N. Lanes 0, 1, 3 and 5 (0x2b) show that each condition matters.
// Without lane 5, c is never true.
// RUN: %{scenario} "MC/DC" mcdc=100.00%% -- %run %t lanes=0x2b
// RUN: %{scenario} "MC/DC with one condition never decisive" \
// RUN:   mcdc=66.67%% -- %run %t lanes=0x0b
// RUN: %{scenario} "MC/DC over two drains and two runs" \
// RUN:   mcdc=100.00%% files=1 -- env LLVM_PROFILE_FILE=pool-%%m.profraw \
// RUN:   bash -c '"$@" lanes=0x01 collect lanes=0x22 && "$@" lanes=0x08' runs %run %t

#include "Inputs/hip-steps.h"

extern "C" __device__ __noinline__ bool decide(bool a, bool b, bool c) { return a && (b || c); }

__global__ void tryLanes(unsigned selected) {
  unsigned lane = threadIdx.x;
  if (selected >> lane & 1)
    if (decide(lane & 1, lane & 2, lane & 4))
      asm volatile("");
}

STEP(lanes) {
  tryLanes<<<1, 8>>>(strtoul(text, nullptr, 16));
  finish();
}
