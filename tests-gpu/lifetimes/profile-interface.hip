// The profile runtime's own functions reach device counts too.
//
// REQUIRES: hip, amdgpu
// DEFINE: %{scenario} = bash %S/../Inputs/scenario.sh
// The host's runtime warns about a dump without %m, and notes one at exit.
// DEFINE: %{merging} = env LLVM_PROFILE_FILE=pool-%%m.profraw
// RUN: %clangxx -x hip --offload-arch=%amdgpu_arch -O1 -fprofile-instr-generate \
// RUN:   %s -o %t -L%hip_lib_path -lamdhip64
// RUN: %{scenario} "write_file, then _exit" \
// RUN:   work=100,25 -- %run %t launch=1 write _exit
// RUN: %{scenario} "write_file, more launches, then exit" \
// RUN:   work=300,75 -- %run %t launch=1 write launch=2
// RUN: %{scenario} "dump, then _exit" \
// RUN:   work=100,25 -- %{merging} %run %t launch=1 dump _exit
// RUN: %{scenario} "dump, then exit" \
// RUN:   work=100,25 'warning=already written' -- %{merging} %run %t launch=1 dump
// RUN: %{scenario} "reset_counters drops a warm-up" \
// RUN:   work=200,50 -- %run %t launch=1 reset launch=2
// RUN: %{scenario} "reset_counters before the GPU runtime has started" \
// RUN:   work=100,25 -- %run %t reset launch=1
// RUN: %{scenario} "dump and reset_counters around each phase" \
// RUN:   work=500,125 -- %{merging} %run %t launch=1 dump reset launch=2 reset launch=4 dump _exit
// RUN: %{scenario} "set_filename" \
// RUN:   'new/gfx*.named.profraw/work=300,75' files=0 -- \
// RUN:   %run %t launch=1 name=new/named.profraw launch=2
// RUN: %{scenario} "set_filename gives each phase a file" \
// RUN:   'gfx*.one.profraw/work=100,25' 'gfx*.two.profraw/work=200,50' -- \
// RUN:   %run %t name=one.profraw launch=1 write reset name=two.profraw launch=2

#include "../Inputs/hip-steps.h"

extern "C" {
int __llvm_profile_write_file(void);
int __llvm_profile_dump(void);
void __llvm_profile_reset_counters(void);
void __llvm_profile_set_filename(const char *);
}

STEP(write) { REQUIRE(__llvm_profile_write_file() == 0); }
STEP(dump) { REQUIRE(__llvm_profile_dump() == 0); }
STEP(reset) { __llvm_profile_reset_counters(); }
STEP(name) { __llvm_profile_set_filename(text); }
