// Only the GPU that was used is drained, however it is numbered, and the others
// are left alone.
//
// REQUIRES: hip, amdgpu, multi-device
// DEFINE: %{scenario} = bash %S/Inputs/scenario.sh
// RUN: %clangxx -x hip --offload-arch=%amdgpu_arch -O1 -fprofile-instr-generate \
// RUN:   %s -o %t -L%hip_lib_path -lamdhip64 -lhsa-runtime64
// RUN: %{scenario} "Only a non-default GPU is used" \
// RUN:   work=100,25 files=1 -- %run %t device=1 launch=1
// RUN: %{scenario} "An unused GPU is not touched, and stays current" \
// RUN:   work=100,25 files=1 -- %run %t device=1 launch=1 device=0 collect_without_a_trace
// RUN: %{scenario} "HIP_VISIBLE_DEVICES hides the first GPU" \
// RUN:   work=300,75 -- env HIP_VISIBLE_DEVICES=1 %run %t launch=1 collect_without_a_trace launch=2
// RUN: %{scenario} "ROCR_VISIBLE_DEVICES hides the first GPU" \
// RUN:   work=100,25 -- env ROCR_VISIBLE_DEVICES=1 %run %t launch=1
// RUN: %{scenario} "Both masks at once" \
// RUN:   work=100,25 -- env ROCR_VISIBLE_DEVICES=1,0 HIP_VISIBLE_DEVICES=1 %run %t launch=1
// RUN: %{scenario} "One GPU used, deferred loading off" \
// RUN:   work=100,25 -- \
// RUN:   env HIP_ENABLE_DEFERRED_LOADING=0 %run %t device=1 launch=1 collect_without_a_trace

#include "Inputs/loaded-images.h"
