// Collecting after the last launch writes the counts then, and only once.
//
// REQUIRES: hip, amdgpu
// DEFINE: %{scenario} = bash %S/Inputs/scenario.sh
// RUN: %clangxx -x hip --offload-arch=%amdgpu_arch -O1 -fprofile-instr-generate \
// RUN:   %s -o %t -L%hip_lib_path -lamdhip64
// RUN: %{scenario} "Collect, then _exit" \
// RUN:   work=100,25 -- %run %t launch=1 collect _exit
// RUN: %{scenario} "Collect twice in a row, then exit" \
// RUN:   work=100,25 files=1 -- %run %t launch=1 collect collect
// RUN: %{scenario} "Collect straight after a launch on a non-blocking stream" \
// RUN:   work=6400,1600 -- %run %t start=64 collect _exit

#include "Inputs/hip-steps.h"
