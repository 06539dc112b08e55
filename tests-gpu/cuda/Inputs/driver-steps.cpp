// A program on CUDA's driver API alone. Its modules hold the kernel `work`.
#include "../../Inputs/read-file.h"
#include "profile-steps.h"
#include <cuda.h>
#include <dlfcn.h>
#include <pthread.h>

#define CU(call) REQUIRE((call) == CUDA_SUCCESS)

static CUdevice device;
static CUmodule module;
static CUlibrary library;
static CUfunction function;
static CUgreenCtx green;
static CUstream stream;

static void enterPrimaryContext(int ordinal) {
  CUcontext context;
  CU(cuInit(0));
  CU(cuDeviceGet(&device, ordinal));
  CU(cuDevicePrimaryCtxRetain(&context, device));
  CU(cuCtxSetCurrent(context));
}

STEP(device) { enterPrimaryContext(number); }
STEP(release_device) { CU(cuDevicePrimaryCtxRelease(device)); }
STEP(reset_device) { CU(cuDevicePrimaryCtxReset(device)); }

STEP(create_context) {
  CUcontext context;
  CU(cuInit(0));
#if CUDA_VERSION >= 13000
  CU(cuCtxCreate(&context, nullptr, 0, device));
#else
  CU(cuCtxCreate(&context, 0, device));
#endif
}

STEP(destroy_context) {
  CUcontext context;
  CU(cuCtxGetCurrent(&context));
  CU(cuCtxDestroy(context));
}

#pragma clang diagnostic ignored "-Wdeprecated-declarations"

STEP(attach_context) {
  CUcontext context;
  CU(cuCtxAttach(&context, 0));
}

STEP(detach_context) {
  CUcontext context;
  CU(cuCtxGetCurrent(&context));
  CU(cuCtxDetach(context));
}

// Makes a green context current, and launches on a stream of it from now on.
STEP(green) {
  CUdevResource all;
  CUdevResourceDesc description;
  CUcontext context;
  CU(cuInit(0));
  CU(cuDeviceGetDevResource(device, &all, CU_DEV_RESOURCE_TYPE_SM));
  CU(cuDevResourceGenerateDesc(&description, &all, 1));
  CU(cuGreenCtxCreate(&green, description, device, CU_GREEN_CTX_DEFAULT_STREAM));
  CU(cuCtxFromGreenCtx(&context, green));
  CU(cuCtxSetCurrent(context));
  CU(cuGreenCtxStreamCreate(&stream, green, CU_STREAM_NON_BLOCKING, 0));
}

STEP(destroy_green) { CU(cuGreenCtxDestroy(green)); }

// Launches from now on on a stream that does not synchronise with the default one.
STEP(stream) { CU(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING)); }
STEP(destroy_stream) { CU(cuStreamDestroy(stream)); }

STEP(module) {
  CU(cuModuleLoad(&module, text));
  CU(cuModuleGetFunction(&function, module, "work"));
}

static char *terminatedContents(const char *path) {
  Contents contents = readFile(path);
  char *bytes = static_cast<char *>(realloc(contents.bytes, contents.size + 1));
  bytes[contents.size] = 0;
  return bytes;
}

STEP(module_from_memory) {
  char *image = terminatedContents(text);
  CU(cuModuleLoadDataEx(&module, image, 0, nullptr, nullptr));
  free(image);
  CU(cuModuleGetFunction(&function, module, "work"));
}

STEP(library_only) {
  CU(cuLibraryLoadFromFile(&library, text, nullptr, nullptr, 0, nullptr, nullptr, 0));
}

STEP(library_module) {
  CU(cuLibraryGetModule(&module, library));
  CU(cuModuleGetFunction(&function, module, "work"));
}

// A library's kernel is launched in whichever context is current.
STEP(library) {
  library_only_action(text, number);
  CU(cuLibraryGetKernel(reinterpret_cast<CUkernel *>(&function), library, "work"));
}

STEP(module_only) { CU(cuModuleLoad(&module, text)); }

STEP(unload_module) { CU(cuModuleUnload(module)); }
STEP(unload_library) { CU(cuLibraryUnload(library)); }

// As programs do that ask the driver for its entry points.
STEP(unload_module_by_name) {
  CUresult (*unload)(CUmodule);
  CU(cuGetProcAddress("cuModuleUnload", reinterpret_cast<void **>(&unload), CUDA_VERSION, 0,
                      nullptr));
  CU(unload(module));
}

// Does not wait.
STEP(launch) {
  CU(cuLaunchKernel(function, number, 1, 1, blockThreads, 1, 1, 0, stream, nullptr, nullptr));
}

STEP(launch_configured) {
  CUlaunchConfig configuration = {unsigned(number), 1, 1, blockThreads, 1, 1, 0, stream};
  CU(cuLaunchKernelEx(&configuration, function, nullptr, nullptr));
}

// A graph with one node, which no launch has put there.
STEP(launch_node) {
  CUgraph graph;
  CUgraphNode node;
  CUgraphExec runnable;
  CUDA_KERNEL_NODE_PARAMS launch = {nullptr, unsigned(number), 1, 1, blockThreads, 1, 1};
  launch.kern = reinterpret_cast<CUkernel>(function);
  CU(cuCtxGetCurrent(&launch.ctx));
  CU(cuGraphCreate(&graph, 0));
  CU(cuGraphAddKernelNode(&node, graph, nullptr, 0, &launch));
  CU(cuGraphInstantiate(&runnable, graph, 0));
  CU(cuGraphLaunch(runnable, stream));
}

// Holds up the stream for a while, so that a drain which does not wait misses the next launch.
STEP(linger) {
  CUfunction linger;
  CU(cuModuleGetFunction(&linger, module, "linger"));
  CU(cuLaunchKernel(linger, 1, 1, 1, 1, 1, 1, 0, stream, nullptr, nullptr));
}

// Another thread takes the next `number` steps, a little later.
STEP(meanwhile) {
  static char **steps = remainingSteps;
  static int count = number;
  auto take = [](void *) -> void * {
    usleep(100000);
    for (int step = 0; step < count; ++step)
      takeStep(steps[step]);
    return nullptr;
  };
  pthread_t thread;
  REQUIRE(pthread_create(&thread, nullptr, take, nullptr) == 0);
  remainingSteps += number;
}

STEP(collect_changes_nothing) {
  size_t before, after, total;
  CUcontext current, stillCurrent;
  CU(cuCtxGetCurrent(&current));
  CU(cuMemGetInfo(&before, &total));
  collect();
  CU(cuMemGetInfo(&after, &total));
  CU(cuCtxGetCurrent(&stillCurrent));
  REQUIRE(after + (128 << 20) > before && current == stillCurrent);
}

STEP(no_context) {
  unsigned flags;
  int isActive;
  CU(cuDevicePrimaryCtxGetState(number, &flags, &isActive));
  REQUIRE(!isActive);
}

STEP(capture) { CU(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL)); }

STEP(capture_to_graph) {
  CUgraph graph;
  CU(cuGraphCreate(&graph, 0));
  CU(cuStreamBeginCaptureToGraph(stream, graph, nullptr, nullptr, 0,
                                 CU_STREAM_CAPTURE_MODE_GLOBAL));
}

// Fails if the capture was spoilt.
STEP(end_capture) {
  CUgraph graph;
  CU(cuStreamEndCapture(stream, &graph));
}

// For the functions that are newer than our toolkits: passes the stream, and zeros for the rest.
STEP(call) {
  using Function = CUresult(CUstream, long, long, long, long);
  void *found = dlsym(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD), text);
  CU(reinterpret_cast<Function *>(found)(stream, 0, 0, 0, 0));
}
