// What ROCr has loaded, which shows whether a drain made a GPU load code.
#pragma once

#include "hip-steps.h"
#include <hsa/hsa.h>
#include <hsa/hsa_ven_amd_loader.h>

static size_t loadedImages() {
  hsa_ven_amd_loader_1_00_pfn_t loader;
  size_t count = 0;
  REQUIRE(hsa_system_get_major_extension_table(HSA_EXTENSION_AMD_LOADER, 1, sizeof loader,
                                               &loader) == HSA_STATUS_SUCCESS);
  REQUIRE(loader.hsa_ven_amd_loader_query_segment_descriptors(nullptr, &count) ==
          HSA_STATUS_SUCCESS);
  return count;
}

// HIP loads its own kernels on any GPU that it is asked to work with.
STEP(collect_without_a_trace) {
  size_t imagesBefore = loadedImages();
  int deviceBefore, deviceAfter;
  HIP(hipGetDevice(&deviceBefore));
  collect();
  HIP(hipGetLastError());
  HIP(hipGetDevice(&deviceAfter));
  expect(deviceAfter == deviceBefore, "the current device has changed");
  expect(loadedImages() == imagesBefore, "the collect loads code on a GPU");
}

STEP(runtime_is_not_started) {
  uint16_t version;
  expect(hsa_system_get_info(HSA_SYSTEM_INFO_VERSION_MAJOR, &version) ==
             HSA_STATUS_ERROR_NOT_INITIALIZED,
         "the GPU runtime has been started");
}
