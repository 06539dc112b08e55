// Counts land exactly once however a program launches, collects, resets, forks
// and ends, with the static and with the shared CUDA runtime.
//
// REQUIRES: cuda, nvptx, cuda-counters
// DEFINE: %{scenario} = bash %S/../Inputs/scenario.sh
// DEFINE: %{build} = %clangxx --offload-arch=%cuda_arch -O1 -fprofile-instr-generate
// RUN: %{build} -c %s -o main.o
// RUN: %{build} -c %S/Inputs/library.cu -DKERNEL=other -o other.o
// RUN: %{build} other.o main.o -o %t -L%cuda_lib_path -lcudart_static
// RUN: %{build} other.o main.o -o %t.shared -L%cuda_lib_path -lcudart -Wl,-rpath,%cuda_lib_path

// RUN: %{scenario} "The exit status is the program's" \
// RUN:   work=100,25 files=1 status=42 -- %run %t launch=1 exit=42
// RUN: %{scenario} "Two units" \
// RUN:   work=100,25 other=200,50 files=2 -- %run %t launch=1 other=2
// RUN: %{scenario} "Early collects" \
// RUN:   work=700,175 files=1 -- %run %t collect launch=1 collect collect launch=2 write launch=4
// RUN: %{scenario} "A collect, then _exit" \
// RUN:   work=100,25 -- %run %t launch=1 collect launch=2 _exit
// RUN: %{scenario} "reset_counters drops a warm-up" \
// RUN:   work=200,50 -- %run %t launch=1 reset_counters launch=2
// RUN: %{scenario} "cudaDeviceReset" \
// RUN:   work=700,175 other=100,25 -- \
// RUN:   %run %t launch=1 other=1 reset_device launch=2 collect launch=4 reset_device collect no_context
// RUN: %{scenario} "A collect loads no unit, also after a reset" \
// RUN:   work=300,75 other=100,25 -- \
// RUN:   %run %t launch=1 collect_loads_nothing other=1 reset_device launch=2 collect_loads_nothing
// RUN: %{scenario} "A collect finds a unit again after a reset" \
// RUN:   work=300,75 -- %run %t launch=1 reset_device launch=2 collect _exit
// RUN: %{scenario} "A collect creates no context" \
// RUN:   files=0 -- %run %t count_devices collect no_context
// RUN: %{scenario} "Streams, threads and a graph" \
// RUN:   work=6800,1700 -- %run %t threads=8 graph=4
// RUN: %{scenario} "A collect does not break a stream capture" \
// RUN:   work=700,175 -- %run %t launch=1 graph_with_collect=2
// RUN: %{scenario} "A kernel is still running at exit" \
// RUN:   slow=100,25 -- %run %t slow=300
// RUN: %{scenario} "A kernel runs for longer than the wait" \
// RUN:   work=100,25 'warning=still running' -- env GPU_PGO_WAIT=0 %run %t launch=1 slow=1500
// RUN: %{scenario} "Launches from an atexit handler and a static destructor" \
// RUN:   work=700,175 -- %run %t launch=1 at_exit=2 in_destructor=4
// RUN: %{scenario} "The first launch is in a constructor" \
// RUN:   other=300,75 -- env BLOCKS_IN_CONSTRUCTOR=1 %run %t other=2
// RUN: %{scenario} "The first launch is in an atexit handler" \
// RUN:   work=200,50 -- %run %t allocate at_exit=2
// RUN: %{scenario} "Fork before and after the first use" \
// RUN:   work=700,175 -- %run %t fork=1 launch=1 launch=2 fork=1 try_collect launch=4
// RUN: %{scenario} "A kernel faults" \
// RUN:   work=100,25 status=3 'warning=counts .*are lost' -- %run %t launch=1 collect launch=2 fault exit=3
// RUN: %{scenario} "Eager loading" \
// RUN:   work=300,75 -- env CUDA_MODULE_LOADING=EAGER %run %t launch=1 reset_device launch=2
// RUN: %{scenario} "No GPU is visible" \
// RUN:   files=0 -- env CUDA_VISIBLE_DEVICES= %run %t no_device collect
// RUN: test -s last/default.profraw
// RUN: %{scenario} "The shared runtime" \
// RUN:   work=1500,375 other=100,25 -- \
// RUN:   %run %t.shared launch=1 collect_loads_nothing other=1 reset_device launch=2 at_exit=4 in_destructor=8
// RUN: %if multi-device %{ %{scenario} "Two devices" \
// RUN:   work=300,75 other=100,25 -- %run %t launch=1 other=1 device=1 launch=2 collect_loads_nothing %}

#include "Inputs/cuda-steps.h"
#include "Inputs/linger.h"
#include <dlfcn.h>
#include <pthread.h>

extern "C" int launch_other(int blocks);
STEP(other) { REQUIRE(launch_other(number) == 0); }

STEP(count_devices) { CUDA(cudaGetDeviceCount(&number)); }
STEP(no_device) { REQUIRE(cudaGetDeviceCount(&number) != cudaSuccess); }

STEP(no_context) {
  void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  auto state = reinterpret_cast<int (*)(int, unsigned *, int *)>(
      dlsym(driver, "cuDevicePrimaryCtxGetState"));
  unsigned flags;
  int active;
  REQUIRE(state(0, &flags, &active) == 0 && !active);
}

STEP(collect_loads_nothing) {
  size_t before, after, total;
  CUDA(cudaMemGetInfo(&before, &total));
  collect();
  CUDA(cudaMemGetInfo(&after, &total));
  REQUIRE(after + (128 << 20) > before);
}

// Each thread launches 1, 2 and 4 blocks on a stream of its own, and collects.
STEP(threads) {
  auto work3 = [](void *) -> void * {
    for (int blocks = 1; blocks <= 4; blocks *= 2)
      work<<<blocks, blockThreads, 0, cudaStreamPerThread>>>();
    collect();
    CUDA(cudaStreamSynchronize(cudaStreamPerThread));
    return nullptr;
  };
  pthread_t threads[16];
  for (int index = 0; index < number; ++index)
    REQUIRE(!pthread_create(&threads[index], nullptr, work3, nullptr));
  for (int index = 0; index < number; ++index)
    pthread_join(threads[index], nullptr);
}

// The graph runs three times.
static void runGraph(int blocks, bool collectInCapture) {
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t runnable;
  CUDA(cudaStreamCreate(&stream));
  CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  work<<<blocks, blockThreads, 0, stream>>>();
  if (collectInCapture)
    collect();
  CUDA(cudaStreamEndCapture(stream, &graph));
  CUDA(cudaGraphInstantiate(&runnable, graph));
  for (int round = 0; round < 3; ++round)
    CUDA(cudaGraphLaunch(runnable, stream));
  finish();
}

STEP(graph) { runGraph(number, false); }
STEP(graph_with_collect) { runGraph(number, true); }

extern "C" __global__ void slow(int milliseconds) {
  spinFor(milliseconds);
  if (threadIdx.x % 4 == 0)
    asm volatile("");
}

// Launches, and does not wait.
STEP(slow) {
  cudaStream_t stream;
  CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  slow<<<1, blockThreads, 0, stream>>>(number);
  CUDA(cudaGetLastError());
}

__global__ void storeTo(int *address) { *address = 1; }

STEP(fault) {
  storeTo<<<1, 1>>>(nullptr);
  REQUIRE(cudaDeviceSynchronize() == cudaErrorIllegalAddress);
}

STEP(at_exit) {
  static int blocks = number;
  atexit([] { launch(blocks); });
}

// A local static, because CUDA has shut down before older objects are destroyed.
STEP(in_destructor) {
  static struct Launcher {
    int blocks;
    ~Launcher() { launch(blocks); }
  } launcher{number};
}

// Only another unit's kernels can be launched this early, and this unit's then never can.
extern "C" void launchEarly() {
  if (const char *blocks = getenv("BLOCKS_IN_CONSTRUCTOR"))
    REQUIRE(launch_other(atoi(blocks)) == 0);
}
static int earlyLaunch = (launchEarly(), 0);
