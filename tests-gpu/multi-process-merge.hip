// The counts of several processes add up, whether each has its own file or all
// share a pool.
//
// REQUIRES: hip, amdgpu
// DEFINE: %{scenario} = bash %S/Inputs/scenario.sh
// DEFINE: %{ranks} = bash -c 'printf "launch=%%s\n" 1 2 4 | xargs -P 3 -n 1 "$@"' ranks %run %t
// RUN: %clangxx -x hip --offload-arch=%amdgpu_arch -O1 -fprofile-instr-generate \
// RUN:   %s -o %t -L%hip_lib_path -lamdhip64
// RUN: %{scenario} "Three processes at once, under %%p" \
// RUN:   work=700,175 files=3 -- env LLVM_PROFILE_FILE=rank-%%p.profraw %{ranks}
// RUN: %{scenario} "Three processes at once, under %%m" \
// RUN:   work=700,175 files=1 -- env LLVM_PROFILE_FILE=pool-%%m.profraw %{ranks}

#include "Inputs/hip-steps.h"
