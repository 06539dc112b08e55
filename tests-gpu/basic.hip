// An ordinary program computes what it would without profiling, and leaves a
// host profile and a device profile that stock llvm-profdata reads, with the
// launch values beside them.
//
// REQUIRES: hip, amdgpu
// RUN: %clang -x hip -fno-gpu-rdc --offload-arch=%amdgpu_arch -O2 -fprofile-generate \
// RUN:   %s -o %t -L%hip_lib_path -lamdhip64
// RUN: env LLVM_PROFILE_VERBOSE=1 LLVM_PROFILE_FILE=%t.dir/run.%%p.profraw %run %t \
// RUN:   2> notes | FileCheck %s --check-prefix=OUTPUT
// OUTPUT: sum 328350

// RUN: FileCheck %s --check-prefix=NOTES --input-file=notes --implicit-check-not='{{Warning|Error}}'
// NOTES-DAG: Copied device sections: Counters={{[1-9][0-9]*}}, Data={{[1-9][0-9]*}}, Names={{[1-9][0-9]*}}, UniformCounters={{[0-9]+}}
// NOTES-DAG: HSA walk complete: agents={{[0-9]+}} pairs={{[0-9]+}} found={{[0-9]+}} drained={{[0-9]+}}

// RUN: ls %t.dir | FileCheck %s --check-prefix=FILES --match-full-lines --implicit-check-not=profraw
// FILES: gfx{{[0-9a-z]+\.[-._0-9a-zA-Z]+}}.run.[[PID:[0-9]+]].profraw
// FILES-NEXT: launch-values.gfx{{[0-9a-z]+\.[-._0-9a-zA-Z]+}}.run.[[PID]].raw.txt
// FILES-NEXT: run.[[PID]].profraw

// RUN: llvm-profdata merge %t.dir/*.profraw -o all.profdata
// RUN: llvm-profdata show --counts --function=square all.profdata | FileCheck %s --check-prefix=DEVICE
// DEVICE: {{^ *}}square:
// DEVICE-NEXT: Hash:
// DEVICE-NEXT: Counters: 1
// DEVICE-NEXT: Block counts: [100]
// RUN: llvm-profdata show --function=main all.profdata | FileCheck %s --check-prefix=HOST
// HOST: main:

#include <hip/hip_runtime.h>
#include <stdio.h>

extern "C" __global__ void square(int *values) { values[threadIdx.x] = threadIdx.x * threadIdx.x; }

int main() {
  int values[100], *onDevice, sum = 0;
  if (hipMalloc(&onDevice, sizeof values))
    return 1;
  square<<<1, 100>>>(onDevice);
  if (hipMemcpy(values, onDevice, sizeof values, hipMemcpyDeviceToHost))
    return 1;
  for (int value : values)
    sum += value;
  printf("sum %d\n", sum); // 99 * 100 * 199 / 6
  return hipFree(onDevice);
}
