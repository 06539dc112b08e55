// MC/DC on the device. Neighbouring lanes set different bits of one bitmap byte
// at once, and the bitmaps of two drains and two runs are merged.
//
// REQUIRES: hip, amdgpu
// DEFINE: %{scenario} = bash %S/Inputs/scenario.sh
// RUN: %clangxx -x hip --offload-arch=%amdgpu_arch -O1 -fprofile-instr-generate \
// RUN:   -fcoverage-mapping -fcoverage-mcdc %s -o %t -L%hip_lib_path -lamdhip64
// RUN: bash %S/Inputs/device-code.sh %t device.elf
// DEFINE: %{show} = llvm-profdata merge last/gfx*.profraw -o device.profdata && \
// DEFINE:   llvm-cov show --show-mcdc --instr-profile=device.profdata --name=decide device.elf

// Bit N of the step's value selects the lane whose conditions a, b, c are the
// bits of N. Lanes 0, 1, 3 and 5 (0x2b) give the four vectors that show all.
// RUN: %{scenario} "MC/DC" files=1 -- %run %t lanes=0x2b
// RUN: %{show} | FileCheck %s --check-prefix=ALL
// ALL-COUNT-3: {{C[123]}}-Pair: covered
// ALL: MC/DC Coverage for Decision: 100.00%

// RUN: %{scenario} "MC/DC with one condition never decisive" files=1 -- %run %t lanes=0x0b
// RUN: %{show} | FileCheck %s --check-prefix=SOME
// SOME: C1-Pair: covered
// SOME: C2-Pair: covered
// SOME: C3-Pair: not covered
// SOME: MC/DC Coverage for Decision: 66.67%

// RUN: %{scenario} "MC/DC over two drains and two runs" \
// RUN:   files=1 -- \
// RUN:   env LLVM_PROFILE_FILE=pool-%%m.profraw bash -c '"$@" lanes=0x01 collect lanes=0x22 && "$@" lanes=0x08' runs %run %t
// RUN: %{show} | FileCheck %s --check-prefix=ALL

#include "Inputs/hip-steps.h"

extern "C" __device__ __noinline__ bool decide(bool a, bool b, bool c) {
  return a && (b || c);
}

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
