// As RCCL is built: the device code is linked on its own and embedded in a shared
// library, which has no shadows and is linked from objects alone. The program
// that uses it is not instrumented.
//
// REQUIRES: hip, amdgpu
// DEFINE: %{scenario} = bash %S/../Inputs/scenario.sh
// DEFINE: %{compile} = %clangxx -x hip --offload-arch=%amdgpu_arch -O1 -fPIC \
// DEFINE:   -fprofile-instr-generate -fuse-cuid=none %s
// RUN: %{compile} --offload-device-only -o device.hipfb
// RUN: %{compile} --offload-host-only -Xclang -fcuda-include-gpubinary -Xclang device.hipfb -c -o host.o
// RUN: llvm-nm host.o | not grep __llvm_profile_offload
// RUN: %clangxx -fprofile-instr-generate -shared host.o -o %t.so -L%hip_lib_path -lamdhip64
// RUN: %clangxx %S/../Inputs/loader.cpp -Wl,--no-as-needed %t.so -ldl -o %t
// RUN: %{scenario} "A library with separately linked device code, in an uninstrumented program" \
// RUN:   first=300,75 files=1 default.profraw/files=1 -- %run %t first=1 first=2

#define KERNEL first
#include "../Inputs/library.hip"
