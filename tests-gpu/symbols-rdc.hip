// With RDC two units make one image, with one bounds table.
// A template kernel that both launch counts each launch once.
//
// REQUIRES: hip, amdgpu
// DEFINE: %{scenario} = bash %S/Inputs/scenario.sh
// DEFINE: %{compile} = %clangxx -x hip -fgpu-rdc --offload-arch=%amdgpu_arch -O1 \
// DEFINE:   -fprofile-instr-generate -c
// RUN: %{compile} %s -o main.o
// RUN: %{compile} %S/Inputs/other-unit.hip -o other.o
// RUN: %clangxx -fgpu-rdc --hip-link --offload-arch=%amdgpu_arch -fprofile-instr-generate \
// RUN:   main.o other.o -o %t -L%hip_lib_path -lamdhip64
// RUN: %{scenario} "RDC units that share a template kernel" \
// RUN:   work=100,25 in_other_unit=200,50 _Z5everyILi5EEvv=600,120 files=1 -- \
// RUN:   %run %t launch=1 other_unit=2 template_here=4

// RUN: bash %S/Inputs/device-code.sh %t device.elf
// RUN: llvm-readelf --dyn-syms device.elf | FileCheck %s --implicit-check-not=' UND __llvm_prof'
// CHECK: 72 OBJECT {{GLOBAL|WEAK}} PROTECTED {{[0-9]+}} __llvm_profile_sections{{$}}

#include "Inputs/two-units.h"
