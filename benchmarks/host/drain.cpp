// `drain IMAGE COUNT` loads COUNT different copies of a code object, runs each, and times a collect.
// It prints microseconds in all, microseconds of the emulator's copying, and extra KiB at the peak.
#define __HIP_PLATFORM_AMD__
#include <chrono>
#include <cstdio>
#include <cstring>
#include <dlfcn.h>
#include <fstream>
#include <hip/hip_runtime_api.h>
#include <iterator>
#include <malloc.h>
#include <string>
#include <unistd.h>

#define HIP(call) ((call) == hipSuccess ? (void)0 : abort())

extern "C" int __llvm_profile_hip_collect_device_data(void);

static long statusKiB(const std::string &field) {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);)
    if (line.rfind(field, 0) == 0)
      return std::stol(line.substr(field.size()));
  abort();
}

static long copyingMicroseconds() {
  auto count = (uint64_t (*)(const char *))dlsym(RTLD_DEFAULT, "gpu_pgo_emulator_count");
  return count ? count("copy_ns") / 1000 : 0;
}

int main(int, char **argv) {
  std::ifstream file(argv[1], std::ios::binary);
  const std::string original(std::istreambuf_iterator<char>(file), {});
  const uint64_t firstName = 0x1122334400000000;
  size_t name = original.find(std::string((const char *)&firstName, 8));
  for (int index = 0; index < atoi(argv[2]); ++index) {
    auto *image = new std::string(original);
    memcpy(image->data() + name, &index, sizeof index);
    hipModule_t module;
    hipFunction_t kernel;
    HIP(hipModuleLoadData(&module, image->data()));
    HIP(hipModuleGetFunction(&kernel, module, "kernel"));
    HIP(hipModuleLaunchKernel(kernel, 1, 1, 1, 64, 1, 1, 0, nullptr, nullptr, nullptr));
  }
  HIP(hipDeviceSynchronize());

  malloc_trim(0);
  std::ofstream("/proc/self/clear_refs") << "5"; // Resets the peak.
  long memory = statusKiB("VmRSS:"), copying = copyingMicroseconds();
  auto start = std::chrono::steady_clock::now();
  int status = __llvm_profile_hip_collect_device_data();
  std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
  printf("%.0f %ld %ld\n", time.count(), copyingMicroseconds() - copying,
         statusKiB("VmHWM:") - memory);
  fflush(stdout);
  _exit(status);
}
