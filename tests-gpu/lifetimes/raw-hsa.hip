// A program that dispatches through HSA, with no HIP in the process.
//
// REQUIRES: hip, amdgpu
// DEFINE: %{scenario} = bash %S/../Inputs/scenario.sh
// RUN: %clangxx -x hip --offload-arch=%amdgpu_arch -O1 -fprofile-instr-generate \
// RUN:   --offload-device-only --no-gpu-bundle-output %s -o %t.elf
// RUN: %clangxx -x hip --offload-arch=%amdgpu_arch --offload-host-only -nogpuinc -fprofile-instr-generate \
// RUN:   -c %S/../Inputs/hsa-dispatch.cpp -o host.o
// RUN: %clangxx -fprofile-instr-generate host.o -o %t -L%hip_lib_path -lhsa-runtime64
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
