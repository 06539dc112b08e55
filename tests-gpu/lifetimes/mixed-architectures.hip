// GPUs of different architectures and wave sizes get a file each. The test
// brings its own GPUs.
//
// REQUIRES: hip, amdgpu
// DEFINE: %{scenario} = bash %S/../Inputs/scenario.sh
// DEFINE: %{emulate} = env -u ROCR_VISIBLE_DEVICES -u HIP_VISIBLE_DEVICES \
// DEFINE:   gpu-pgo emulate %if large-bar %{--large-bar%} --gpus
// clang 21 builds only for the first of a list with commas.
// RUN: %clangxx -x hip --offload-arch=gfx90a --offload-arch=gfx1100 -O1 -fprofile-instr-generate \
// RUN:   %s -o %t -L%hip_lib_path -lamdhip64
// RUN: %{scenario} "Mixed architectures" \
// RUN:   'gfx90a*/work=500,125' 'gfx1100*/work=200,50' -- %{emulate} gfx90a,gfx1100,gfx90a \
// RUN:   -- %t launch=1 device=1 launch=2 device=2 launch=4
// RUN: test $(ls last/gfx90a.*.default.profraw last/gfx1100.*.default.profraw | wc -l) = 2
// RUN: %{scenario} "Mixed architectures, one of them unused" \
// RUN:   'gfx1100*/work=100,25' files=1 -- %{emulate} gfx90a,gfx1100 --stats stats -- %t device=1 launch=1
// RUN: grep 'gpu=0 .* code_loads=0 kernels=0 .* copies=0 ' last/stats
// RUN: %{scenario} "A target id with features gives a portable file name" \
// RUN:   work=100,25 '*[:+]*/files=0' -- %{emulate} gfx90a:sramecc+:xnack- -- %t launch=1

#include "../Inputs/hip-steps.h"
