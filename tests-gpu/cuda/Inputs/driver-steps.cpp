// A program on CUDA's driver API alone. Its modules hold the kernel `work`.
#include "../../Inputs/read-file.h"
#include "profile-steps.h"
#include <cuda.h>

#define CU(call) REQUIRE((call) == CUDA_SUCCESS)

static CUdevice device;
static CUmodule module;
static CUlibrary library;
static CUfunction function;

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
  CU(cuLaunchKernel(function, number, 1, 1, blockThreads, 1, 1, 0, nullptr, nullptr, nullptr));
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

STEP(collect_in_capture) {
  CUstream stream;
  CUgraph graph;
  CU(cuStreamCreate(&stream, CU_STREAM_DEFAULT));
  CU(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  collect();
  CU(cuStreamEndCapture(stream, &graph));
}
