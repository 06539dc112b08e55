// Kernels that have not even begun when their image is about to go. The test
// brings its own GPU, which starts every kernel late.
//
// REQUIRES: hip, amdgpu
// DEFINE: %{scenario} = bash %S/../Inputs/scenario.sh
// DEFINE: %{compile} = %clangxx -x hip --offload-arch=gfx90a -O1 -fprofile-instr-generate
// DEFINE: %{delayed} = env -u ROCR_VISIBLE_DEVICES -u HIP_VISIBLE_DEVICES \
// DEFINE:   gpu-pgo emulate %if large-bar %{--large-bar%} --gpus gfx90a --dispatch-delay 400 -- %t
// RUN: %{compile} %s -o %t -L%hip_lib_path -lamdhip64
// RUN: %{compile} --offload-device-only %S/../Inputs/module.hip -o %t.co
// RUN: %{scenario} "Kernels wait on non-blocking streams at exit" \
// RUN:   work=300,75 -- %{delayed} start=1 start=2
// RUN: %{scenario} "A kernel waits on a non-blocking stream at a collect" \
// RUN:   work=100,25 -- %{delayed} start=1 collect _exit
// RUN: %{scenario} "A module is unloaded before its kernel has run" \
// RUN:   in_module=100,25 -- %{delayed} load=%t.co start_module=1 unload

#include "../Inputs/module-steps.h"
