// A device profile comes back as branch weights in the device code.
//
// REQUIRES: hip, amdgpu
// DEFINE: %{compile} = %clangxx -x hip --offload-arch=%amdgpu_arch -O2 %s
// RUN: %{compile} -fprofile-generate=raw -o %t -L%hip_lib_path -lamdhip64
// RUN: env -u LLVM_PROFILE_FILE %run %t
// RUN: llvm-profdata merge raw/gfx*.profraw -o device.profdata
// RUN: %{compile} -fprofile-use=device.profdata -Werror=backend-plugin \
// RUN:   --offload-device-only -S -emit-llvm -o - | FileCheck %s

#include <hip/hip_runtime.h>

// CHECK: define {{.*}}@skewed({{.*}} !prof ![[ENTRY:[0-9]+]]
// CHECK: icmp {{.*}}ult i32 %{{.*}}, 10
// CHECK: br i1 {{.*}} !prof ![[WEIGHTS:[0-9]+]]
// CHECK-DAG: ![[ENTRY]] = !{!"function_entry_count", i64 1600}
// CHECK-DAG: ![[WEIGHTS]] = !{!"branch_weights", i32 160, i32 1440}
extern "C" __global__ void skewed() {
  if (threadIdx.x < 10)
    asm volatile("");
}

// More than 8 blocks, of which clang 23 would by default count one.
int main() {
  skewed<<<16, 100>>>();
  return hipDeviceSynchronize();
}
