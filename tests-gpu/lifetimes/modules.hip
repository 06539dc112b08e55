// Code objects that the program loads and unloads itself.
//
// REQUIRES: hip, amdgpu
// DEFINE: %{scenario} = bash %S/../Inputs/scenario.sh
// DEFINE: %{module} = %clangxx -x hip --offload-arch=%amdgpu_arch -O1 -fprofile-instr-generate \
// DEFINE:   --offload-device-only %S/../Inputs/module.hip
// RUN: %{module} -o %t.plain
// HIP 6 cannot read version 3, which is clang's default.
// RUN: env COMPRESSED_BUNDLE_FORMAT_VERSION=2 %{module} --offload-compress -o %t.compressed
// RUN: test $(head -c 4 %t.compressed) = CCOB
// RUN: %clangxx -x hip --offload-arch=%amdgpu_arch -O1 -fprofile-instr-generate \
// RUN:   %s -o %t -L%hip_lib_path -lamdhip64
// DEFINE: %{file} =
// DEFINE: %{every_way} = load=%{file} launch_module=1 unload \
// DEFINE:   load_data=%{file} launch_module=2 unload load_data_ex=%{file} launch_module=4 unload
// REDEFINE: %{file} = %t.plain
// RUN: %{scenario} "hipModuleLoad, LoadData and LoadDataEx" \
// RUN:   in_module=700,175 -- %run %t %{every_way}
// REDEFINE: %{file} = %t.compressed
// HIP 6.3 aborts on version 1 of the format, which is all that clang 18 writes.
// RUN: test $(od -An -j4 -N1 -tu1 %t.compressed) = 1 || \
// RUN:   %{scenario} "The same with a compressed bundle" \
// RUN:   in_module=700,175 -- %run %t %{every_way}
// RUN: %{scenario} "Unload and reload at the same address, 40 times" \
// RUN:   in_module=6000,1500 files=1 -- \
// RUN:   %run %t repeat=20 load_data=%t.plain launch_module=1 unload load_data=%t.plain launch_module=2 unload end
// RUN: %{scenario} "Collect, unload and reload" \
// RUN:   in_module=300,75 -- %run %t repeat=3 load_data=%t.plain launch_module=1 collect unload end
// RUN: %{scenario} "One code object loaded twice at once" \
// RUN:   in_module=300,75 -- \
// RUN:   %run %t load_data=%t.plain launch_module=1 load_data=%t.plain launch_module=2 unload
// RUN: %{scenario} "A module that is never unloaded, beside a static kernel" \
// RUN:   in_module=100,25 work=200,50 files=2 -- %run %t load=%t.plain launch_module=1 launch=2
// RUN: %{scenario} "A module is unloaded while an event keeps it alive" \
// RUN:   in_module=100,25 -- %run %t load=%t.plain launch_with_event unload
// RUN: %{scenario} "Threads collect while others load and unload" \
// RUN:   in_module=3000,750 work=3000,750 -- %run %t race=%t.plain

#include "../Inputs/module-steps.h"
#include <hip/hip_ext.h>
#include <pthread.h>

STEP(launch_with_event) {
  hipFunction_t function;
  hipEvent_t done;
  HIP(hipModuleGetFunction(&function, module, "in_module"));
  HIP(hipEventCreate(&done));
  HIP(hipExtModuleLaunchKernel(function, blockThreads, 1, 1, blockThreads, 1, 1, 0, nullptr,
                               nullptr, nullptr, nullptr, done));
  finish();
}

constexpr int loaders = 2, collectors = 2, rounds = 15;
static int loadersAtWork = loaders;

static void *loadAndUnload(void *image) {
  for (int round = 0; round < rounds; ++round) {
    hipModule_t own;
    HIP(hipModuleLoadData(&own, image));
    launchIn(own, 1, nullptr);
    launch(1);
    HIP(hipModuleUnload(own));
  }
  __atomic_sub_fetch(&loadersAtWork, 1, __ATOMIC_RELAXED);
  return nullptr;
}

static void *keepCollecting(void *) {
  while (__atomic_load_n(&loadersAtWork, __ATOMIC_RELAXED)) {
    collect();
    usleep(1000);
  }
  return nullptr;
}

STEP(race) {
  pthread_t threads[loaders + collectors];
  void *image = readFile(text).bytes;
  for (int index = 0; index < loaders + collectors; ++index)
    REQUIRE(!pthread_create(&threads[index], nullptr,
                            index < loaders ? loadAndUnload : keepCollecting, image));
  for (pthread_t thread : threads)
    pthread_join(thread, nullptr);
}
