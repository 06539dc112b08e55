// A profile from the GPU becomes branch weights in the device code, with either
// kind of instrumentation.
//
// REQUIRES: cuda, nvptx, cuda-counters
// DEFINE: %{build} = %clangxx -x cuda --offload-arch=%cuda_arch -O2 %s
// DEFINE: %{device_ir} = %{build} --offload-device-only -S -emit-llvm -o -
// RUN: %{build} -fprofile-generate=ir -o %t.ir -L%cuda_lib_path -lcudart_static
// RUN: %{build} -fprofile-instr-generate=front-end/%%m.profraw -o %t.front-end -L%cuda_lib_path -lcudart_static

// Two runs add up in one file.
// RUN: %run %t.ir && %run %t.ir
// RUN: ls ir/sm_*.default_*.profraw | wc -l | grep -x 1
// RUN: llvm-profdata merge ir/*.profraw -o ir.profdata
// RUN: %{device_ir} -fprofile-use=ir.profdata | FileCheck %s -D#ENTRY=2000 -D#RARE=20 -D#COMMON=1980
// RUN: %{build} -fprofile-use=ir.profdata -Werror -c -o optimised.o

// Clang adds 1 to each front-end count.
// RUN: %run %t.front-end
// RUN: llvm-profdata merge front-end/*.profraw -o front-end.profdata
// RUN: %{device_ir} -fprofile-instr-use=front-end.profdata | FileCheck %s -D#ENTRY=1000 -D#RARE=11 -D#COMMON=991

// CHECK: define {{.*}} @rarely({{.*}} !prof ![[#FUNCTION:]]
// CHECK: br i1 {{.*}} !prof ![[#BRANCH:]]
// CHECK-DAG: ![[#FUNCTION]] = !{!"function_entry_count", i64 [[#ENTRY]]}
// CHECK-DAG: ![[#BRANCH]] = !{!"branch_weights", i32 [[#RARE]], i32 [[#COMMON]]}
extern "C" __global__ void rarely() {
  if (threadIdx.x == 0)
    asm volatile("");
}

int main() {
  rarely<<<10, 100>>>();
  return cudaGetLastError() || cudaDeviceSynchronize();
}
