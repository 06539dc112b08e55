// Kernels in shared libraries: linked, opened, closed and opened again.
//
// REQUIRES: cuda, nvptx, cuda-counters
// DEFINE: %{scenario} = bash %S/../Inputs/scenario.sh
// DEFINE: %{build} = %clangxx --offload-arch=%cuda_arch -O1 -fprofile-instr-generate
// DEFINE: %{shared_runtime} = -L%cuda_lib_path -lcudart -Wl,-rpath,%cuda_lib_path
// RUN: %{build} -fPIC -c %S/Inputs/library.cu -DKERNEL=first -o first.o
// RUN: %{build} -fPIC -c %S/Inputs/library.cu -DKERNEL=second -o second.o
// RUN: %{build} -shared first.o -o libfirst.so -L%cuda_lib_path -lcudart_static
// RUN: %{build} -shared second.o -o libsecond.so %{shared_runtime}
// The programs are not instrumented, and hold nothing of gpu-pgo.
// RUN: clang++ -c %S/../Inputs/loader.cpp -o loader.o
// RUN: clang++ loader.o -o %t
// RUN: clang++ loader.o -o %t.linked -Wl,--no-as-needed -L. -lfirst -lsecond -Wl,-rpath,'$ORIGIN' \
// RUN:   %{shared_runtime}
// RUN: clang++ --offload-arch=%cuda_arch -c %s -o user.o
// RUN: clang++ user.o -o %t.user %{shared_runtime}

// RUN: %{scenario} "Linked libraries, each with a CUDA runtime of its own" \
// RUN:   first=500,125 second=200,50 -- %run %t.linked first=1 second=2 first=4
// RUN: %{scenario} "Libraries that are never closed" \
// RUN:   first=100,25 second=200,50 -- \
// RUN:   %run %t open=../libfirst.so first=1 open=../libsecond.so second=2
// RUN: %{scenario} "dlclose and dlopen again, with the static runtime" \
// RUN:   first=300,75 -- %run %t open=../libfirst.so first=1 close=../libfirst.so \
// RUN:   open=../libfirst.so first=2 close=../libfirst.so _exit
// RUN: %{scenario} "dlclose and dlopen again, with the shared runtime" \
// RUN:   second=300,75 -- %run %t open=../libsecond.so second=1 close=../libsecond.so \
// RUN:   is_unloaded=../libsecond.so open=../libsecond.so second=2 close=../libsecond.so _exit
// RUN: %{scenario} "One library is closed while the other works on" \
// RUN:   first=100,25 second=600,150 -- %run %t open=../libfirst.so open=../libsecond.so \
// RUN:   first=1 second=2 close=../libfirst.so second=4
// RUN: %{scenario} "The program has used CUDA before it opens the library" \
// RUN:   second=300,75 files=1 -- %run %t.user launch open=../libsecond.so second=1 reset_device \
// RUN:   launch second=2
// RUN: %{scenario} "The same, and it closes the library" \
// RUN:   second=100,25 -- %run %t.user launch open=../libsecond.so second=1 close=../libsecond.so launch _exit

#include "../Inputs/loader.cpp"

__global__ void uninstrumented() {}

STEP(launch) {
  uninstrumented<<<1, 1>>>();
  REQUIRE(cudaDeviceSynchronize() == cudaSuccess);
}

STEP(reset_device) { REQUIRE(cudaDeviceReset() == cudaSuccess); }
