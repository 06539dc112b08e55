// Steps that load a code object whose kernel is named `in_module`.
#pragma once

#include "hip-steps.h"
#include "read-file.h"

static hipModule_t module;

static void launchIn(hipModule_t module, int blocks, hipStream_t stream) {
  hipFunction_t function;
  HIP(hipModuleGetFunction(&function, module, "in_module"));
  HIP(hipModuleLaunchKernel(function, blocks, 1, 1, blockThreads, 1, 1, 0, stream, nullptr,
                            nullptr));
}

STEP(load) { HIP(hipModuleLoad(&module, text)); }
STEP(load_data) { HIP(hipModuleLoadData(&module, readFile(text).bytes)); }
STEP(load_data_ex) { HIP(hipModuleLoadDataEx(&module, readFile(text).bytes, 0, nullptr, nullptr)); }
STEP(unload) { HIP(hipModuleUnload(module)); }
STEP(start_module) { launchIn(module, number, nonBlockingStream()); }

STEP(launch_module) {
  launchIn(module, number, nullptr);
  finish();
}
