// A program that dispatches through HSA, with no HIP in the process.
//
// REQUIRES: hip, amdgpu
// DEFINE: %{scenario} = bash %S/../Inputs/scenario.sh
// RUN: %clangxx -x hip --offload-arch=%amdgpu_arch -O1 -fprofile-instr-generate \
// RUN:   --offload-device-only --no-gpu-bundle-output %s -o %t.elf
// RUN: %clangxx -fprofile-instr-generate -idirafter %hip_lib_path/../include \
// RUN:   %S/../Inputs/hsa-dispatch.cpp -o %t -L%hip_lib_path -lhsa-runtime64 -ldl
// RUN: %{scenario} "Raw HSA dispatch" \
// RUN:   work=100,25 -- %run %t init load=%t.elf dispatch=1 has_no_hip
// RUN: %{scenario} "Raw HSA, the executable destroyed" \
// RUN:   work=300,75 -- \
// RUN:   %run %t init load=%t.elf dispatch=1 destroy load=%t.elf dispatch=2 destroy shut_down
// RUN: %{scenario} "Raw HSA, shut down with the executable alive" \
// RUN:   work=100,25 -- %run %t init load=%t.elf dispatch=1 shut_down
// RUN: %{scenario} "Raw HSA, shut down and started again" \
// RUN:   work=300,75 -- \
// RUN:   %run %t init load=%t.elf dispatch=1 destroy shut_down init load=%t.elf dispatch=2 destroy

#include "../Inputs/kernel.h"
