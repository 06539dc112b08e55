// A program that holds nothing of gpu-pgo starts CUDA, and only then opens an
// instrumented library. Its CUDA runtime has the driver's own functions by then.
//
// REQUIRES: cuda, nvptx, cuda-counters
// DEFINE: %{scenario} = bash %S/../Inputs/scenario.sh
// DEFINE: %{build} = %clangxx --offload-arch=%cuda_arch -O1 -fprofile-instr-generate -fPIC
// DEFINE: %{shared_runtime} = %cuda_lib_path/libcudart.so -Wl,-rpath,%cuda_lib_path
// RUN: %{build} -c %S/Inputs/extension.cu -o extension.o
// RUN: %{build} -c %S/Inputs/library.cu -DKERNEL=second -o second.o
// RUN: %{build} -shared extension.o second.o -o late.so %{shared_runtime} -Wl,-z,lazy
// RUN: %clang -fprofile-instr-generate -shared -fPIC -x c /dev/null -o no-kernels.so
// RUN: clang++ --offload-arch=%cuda_arch --offload-host-only -c %s -o main.o
// RUN: clang++ main.o -o %t %{shared_runtime} -Wl,-z,now
// RUN: clang++ main.o -o %t.static %cuda_lib_path/libcudart_static.a
// RUN: %if stand-in %{ clang++ main.o -o %t.13 %cuda_lib_path/libcudart.so.13 -Wl,-rpath,%cuda_lib_path && \
// RUN:   cp %cuda_lib_path/libcudart.so.12 libcudart-copy.so.12 %}

// The library shares the program's runtime.
// DEFINE: %{late} = %run %t start open=../late.so
// RUN: %{scenario} "Exit" first=100,25 second=200,50 files=2 -- %{late} enqueue=1 second=2
// RUN: %{scenario} "Its imports are bound lazily" \
// RUN:   first=100,25 -- %run %t start open_lazily=../late.so enqueue=1 reset_device _exit
// RUN: %{scenario} "The runtime had only been asked for a version" \
// RUN:   first=100,25 -- %run %t ask_version open=../late.so enqueue=1
// RUN: %{scenario} "cudaDeviceReset" first=700,175 second=100,25 -- \
// RUN:   %{late} enqueue=1 second=1 reset_device enqueue=2 collect enqueue=4 reset_device _exit
// RUN: %{scenario} "dlclose and dlopen again" first=300,75 -- %{late} stream enqueue=1 \
// RUN:   close=../late.so is_unloaded=../late.so open=../late.so enqueue=2 close=../late.so _exit
// RUN: %{scenario} "A collect loads no unit" \
// RUN:   first=100,25 files=1 -- %{late} enqueue=1 collect_loads_nothing _exit
// RUN: %{scenario} "A graph's node" first=100,25 -- %{late} enqueue_node=1 collect _exit
// RUN: %{scenario} "A capture began before the library came" first=200,50 -- \
// RUN:   %run %t start stream capture open=../late.so enqueue=2 collect end_capture
// RUN: %{scenario} "The timer" first=100,25 status=137 -- \
// RUN:   env GPU_PGO_INTERVAL=0.05 %{late} enqueue=1 await_profile kill
// RUN: %{scenario} "It launches nothing" files=0 -- %{late} collect_loads_nothing

// The program's runtime is another, which the library's must not be mixed up with.
// RUN: %if stand-in %{ %{scenario} "Two versions" first=300,75 -- %run %t.13 start \
// RUN:   start_runtime=libcudart.so.12 open_lazily=../late.so enqueue=1 reset_device start enqueue=2 %}
// RUN: %if stand-in %{ %{scenario} "Two copies of one version" first=300,75 -- %run %t start \
// RUN:   start_runtime=../libcudart-copy.so.12 open=../late.so enqueue=1 reset_device enqueue=2 %}

// The program's runtime is a static one, whose calls no hook can reach.
// DEFINE: %{static} = %t.static start open=../late.so
// RUN: %{scenario} "Beside a static runtime" first=100,25 -- %run %{static} enqueue=1
// RUN: %{scenario} "The library's runtime is not started for nothing" \
// RUN:   files=0 -- %run %{static} collect_loads_nothing close=../late.so
// RUN: %{scenario} "A collect spares a capture that we cannot see" first=300,75 -- \
// RUN:   %run %{static} enqueue=1 stream capture enqueue=2 collect end_capture
// RUN: %{scenario} "A reset that we cannot see is reported" first=100,25 \
// RUN:   'warning=destroyed through functions .* are lost' -- \
// RUN:   %run %{static} enqueue=1 collect enqueue=2 reset_device
// RUN: %{scenario} "gpu-pgo run comes first, and sees it" first=300,75 -- \
// RUN:   %run bash %S/Inputs/under-run.sh %{static} enqueue=1 collect enqueue=2 reset_device
// RUN: %{scenario} "Finding nothing is explained" files=0 'warning=no instrumented CUDA code' -- \
// RUN:   %run %t.static start open=../no-kernels.so

#include "../Inputs/loader.cpp"
#include <sys/mman.h>

#define CUDA(call) REQUIRE((call) == cudaSuccess)

static cudaStream_t stream;

template <typename Function> static Function *inLibrary(const char *name) {
  return reinterpret_cast<Function *>(dlsym(libraries[libraryCount - 1].handle, name));
}

// Also puts a guard page in the program's data, which is none of our business to read.
STEP(start) {
  alignas(4096) static char guard[4096];
  REQUIRE(mprotect(guard, sizeof guard, PROT_NONE) == 0);
  CUDA(cudaFree(nullptr));
}

STEP(start_runtime) {
  auto *release = dlsym(dlopen(text, RTLD_NOW), "cudaFree");
  CUDA(reinterpret_cast<decltype(&cudaFree)>(release)(nullptr));
}

STEP(ask_version) { CUDA(cudaDriverGetVersion(&number)); }
STEP(reset_device) { CUDA(cudaDeviceReset()); }
STEP(open_lazily) { REQUIRE((libraries[libraryCount++] = {text, dlopen(text, RTLD_LAZY)}).handle); }

STEP(stream) { CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking)); }
STEP(enqueue) { CUDA(inLibrary<int(int, cudaStream_t)>("enqueue")(number, stream)); }
STEP(enqueue_node) { CUDA(inLibrary<int(int, cudaStream_t)>("enqueue_node")(number, stream)); }
STEP(capture) { CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal)); }

// Runs the graph once.
STEP(end_capture) {
  cudaGraph_t graph;
  cudaGraphExec_t runnable;
  CUDA(cudaStreamEndCapture(stream, &graph));
  CUDA(cudaGraphInstantiate(&runnable, graph));
  CUDA(cudaGraphLaunch(runnable, stream));
}

STEP(collect) { REQUIRE(inLibrary<int()>("__llvm_profile_hip_collect_device_data")() == 0); }

STEP(collect_loads_nothing) {
  size_t before, after, total;
  CUDA(cudaMemGetInfo(&before, &total));
  collect_action(text, number);
  CUDA(cudaMemGetInfo(&after, &total));
  REQUIRE(after + (128 << 20) > before);
}

STEP(await_profile) {
  glob_t files;
  for (int tries = 0; tries < 200 && glob("sm_*.profraw", 0, nullptr, &files); ++tries)
    usleep(50000);
  // The file may have come before the kernel had ended.
  usleep(300000);
}
