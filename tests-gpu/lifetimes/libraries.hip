// Shared libraries, each with its own copy of the runtime, loaded every way.
// %t.plain is neither instrumented nor linked with HIP, like an interpreter.
// %t.linked is instrumented, has a kernel, and is linked with the first library.
//
// REQUIRES: hip, amdgpu
// DEFINE: %{scenario} = bash %S/../Inputs/scenario.sh
// DEFINE: %{compile} = %clangxx -x hip --offload-arch=%amdgpu_arch -O1 -fPIC -fprofile-instr-generate
// DEFINE: %{link} = %clangxx -fprofile-instr-generate -L%hip_lib_path
// RUN: %{compile} -DKERNEL=first -c %S/../Inputs/library.hip -o first.o
// RUN: %{compile} -DKERNEL=second -c %S/../Inputs/library.hip -o second.o
// RUN: %{compile} -c %s -o main.o
// RUN: %{link} -shared first.o -lamdhip64 -o %t.first
// RUN: %{link} -shared second.o -lamdhip64 -o %t.second
// RUN: echo '{ global: launch_*; local: *; };' > exports
// RUN: %{link} -shared second.o -lamdhip64 -Wl,--version-script=exports,-Bsymbolic -o %t.sealed
// RUN: %{link} main.o -Wl,--no-as-needed %t.first -lamdhip64 -ldl -o %t.linked
// RUN: %clangxx %S/../Inputs/loader.cpp -ldl -o %t.plain

// RUN: %{scenario} "A library that stays open" \
// RUN:   first=100,25 -- %run %t.plain open=%t.first first=1
// RUN: %{scenario} "dlopen and dlclose, ten times" \
// RUN:   second=1000,250 files=1 -- \
// RUN:   %run %t.linked repeat=10 open=%t.second second=1 close=%t.second is_unloaded=%t.second end
// RUN: %{scenario} "dlopen and dlclose, of a library that brings HIP along" \
// RUN:   first=300,75 -- \
// RUN:   %run %t.plain repeat=3 open=%t.first first=1 close=%t.first is_unloaded=%t.first end
// RUN: %{scenario} "Two libraries, closed in the order of opening" \
// RUN:   first=100,25 second=600,150 -- \
// RUN:   %run %t.plain open=%t.first open=%t.second first=1 second=2 close=%t.first second=4 close=%t.second
// RUN: %{scenario} "Two libraries, one global and one bound deeply" \
// RUN:   first=500,125 second=200,50 -- \
// RUN:   %run %t.plain open_global=%t.first open_deep=%t.second first=1 second=2 close=%t.second first=4
// RUN: %{scenario} "A program, a linked library and one with a version script" \
// RUN:   work=900,225 first=200,50 second=400,100 files=3 -- \
// RUN:   %run %t.linked open=%t.sealed launch=1 first=2 second=4 collect launch=8
// RUN: %{scenario} "A collect in the program reaches its libraries" \
// RUN:   first=100,25 second=200,50 -- \
// RUN:   %run %t.linked open=%t.sealed first=1 second=2 collect _exit
// RUN: %{scenario} "A thread collects while a library is opened and closed" \
// RUN:   second=500,125 -- \
// RUN:   %run %t.linked allocate keep_collecting repeat=5 open=%t.second second=1 close=%t.second \
// RUN:   end stop_collecting
// RUN: %{scenario} "A periodic drain outlives the library that started it" \
// RUN:   first=100,25 second=200,50 status=137 -- \
// RUN:   env GPU_PGO_INTERVAL=0.2 %run %t.plain open=%t.first open=%t.second first=1 close=%t.first \
// RUN:   second=2 await=200 await=100 kill

// Each device file follows the host file of the module that embeds its image.
// RUN: %{scenario} "A program and a library, under %%m" \
// RUN:   work=100,25 first=200,50 files=2 'pool-*/files=2' -- \
// RUN:   env LLVM_PROFILE_FILE=pool-%%m.profraw %run %t.linked launch=1 first=2
// RUN: cd last; for host in pool-*; do \
// RUN:   names=$(for file in $host gfx*.$host; do llvm-profdata show --all-functions $file; done | paste -s); \
// RUN:   grep -E 'main:.* work:|launch_first:.* first:' <<< $names; done

// The copies on the search path must stay unused.
// RUN: mkdir private
// RUN: cp %hip_lib_path/libhsa-runtime64.so %hip_lib_path/libamdhip64.so private
// RUN: %{scenario} "A GPU runtime loaded privately, with another copy on the search path" \
// RUN:   first=100,25 -- \
// RUN:   env LD_DEBUG=files LD_DEBUG_OUTPUT=loader %run %t.plain open=../private/libhsa-runtime64.so open=../private/libamdhip64.so open=%t.first first=1
// RUN: cat last/loader.* | FileCheck %s --implicit-check-not='calling init: {{.*lib(hsa-runtime|amdhip)}}'
// CHECK: calling init: {{.*}}private/libhsa-runtime64.so
// CHECK: calling init: {{.*}}private/libamdhip64.so

// RUN: %{link} %S/../Inputs/loader.cpp -ldl -o %t.no-rocm
// RUN: %{scenario} "No ROCm at all" \
// RUN:   files=0 default.profraw/files=1 status=3 -- env -u LD_LIBRARY_PATH %run %t.no-rocm exit=3

#include "../Inputs/collector-steps.h"
#include "../Inputs/loader.cpp"
