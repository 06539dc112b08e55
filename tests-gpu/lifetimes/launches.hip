// However a kernel is launched, it is counted.
//
// REQUIRES: hip, amdgpu
// DEFINE: %{scenario} = bash %S/../Inputs/scenario.sh
// RUN: %clangxx -x hip --offload-arch=%amdgpu_arch -O1 -fprofile-instr-generate \
// RUN:   %s -o %t -L%hip_lib_path -lamdhip64
// RUN: %{scenario} "hipExtLaunchKernel" \
// RUN:   work=100,25 -- %run %t ext=1
// RUN: %{scenario} "hipExtLaunchKernel, with an event left alive" \
// RUN:   work=100,25 -- %run %t ext_with_event=1
// RUN: %{scenario} "A cooperative launch" \
// RUN:   work=200,50 -- %run %t cooperative=2
// RUN: %{scenario} "A graph, launched twice" \
// RUN:   work=200,50 -- %run %t capture record=1 end_capture launch_graph launch_graph
// RUN: %{scenario} "A collect while a stream is being captured" \
// RUN:   work=700,175 -- \
// RUN:   %run %t launch=1 capture record=2 collect record=4 end_capture launch_graph
// RUN: %{scenario} "hipDeviceReset between launches" \
// RUN:   work=300,75 -- %run %t launch=1 reset launch=2
// RUN: %{scenario} "hipDeviceReset before exit" \
// RUN:   work=100,25 -- %run %t launch=1 reset

#include "../Inputs/hip-steps.h"

static const void *kernel() { return reinterpret_cast<const void *>(work); }
static void *noArguments[1];
static hipStream_t captured;
static hipGraphExec_t graph;

static void launchExt(int blocks, hipEvent_t done) {
  HIP(hipExtLaunchKernel(kernel(), blocks, blockThreads, noArguments, 0, nullptr, nullptr, done,
                         0));
  finish();
}

STEP(ext) { launchExt(number, nullptr); }

// The event keeps the image alive, so that it is never destroyed.
STEP(ext_with_event) {
  hipEvent_t done;
  HIP(hipEventCreate(&done));
  launchExt(number, done);
}

STEP(cooperative) {
  HIP(hipLaunchCooperativeKernel(kernel(), number, blockThreads, noArguments, 0, nullptr));
  finish();
}

// In the global mode, a blocking HIP call from any thread spoils the capture.
STEP(capture) {
  HIP(hipStreamCreate(&captured));
  HIP(hipStreamBeginCapture(captured, hipStreamCaptureModeGlobal));
}

STEP(record) {
  work<<<number, blockThreads, 0, captured>>>();
  HIP(hipGetLastError());
}

STEP(end_capture) {
  hipGraph_t recorded;
  HIP(hipStreamEndCapture(captured, &recorded));
  HIP(hipGraphInstantiate(&graph, recorded, nullptr, nullptr, 0));
}

STEP(launch_graph) {
  HIP(hipGraphLaunch(graph, captured));
  finish();
}

STEP(reset) { HIP(hipDeviceReset()); }
