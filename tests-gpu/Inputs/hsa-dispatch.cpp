// Runs the kernel `work` of a code object on the first GPU, through HSA alone.
#include "read-file.h"
#include <dlfcn.h>
#include <hsa/hsa.h>

#define HSA(call) REQUIRE((call) == HSA_STATUS_SUCCESS)

static hsa_agent_t gpu;
static hsa_region_t argumentRegion;
static hsa_executable_t executable;

static hsa_status_t takeGpu(hsa_agent_t agent, void *) {
  hsa_device_type_t type;
  HSA(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
  gpu = agent;
  return type == HSA_DEVICE_TYPE_GPU ? HSA_STATUS_INFO_BREAK : HSA_STATUS_SUCCESS;
}

static hsa_status_t takeArgumentRegion(hsa_region_t region, void *) {
  uint32_t flags = 0;
  hsa_region_get_info(region, HSA_REGION_INFO_GLOBAL_FLAGS, &flags);
  argumentRegion = region;
  return flags & HSA_REGION_GLOBAL_FLAG_KERNARG ? HSA_STATUS_INFO_BREAK : HSA_STATUS_SUCCESS;
}

STEP(init) {
  HSA(hsa_init());
  REQUIRE(hsa_iterate_agents(takeGpu, nullptr) == HSA_STATUS_INFO_BREAK);
  REQUIRE(hsa_agent_iterate_regions(gpu, takeArgumentRegion, nullptr) == HSA_STATUS_INFO_BREAK);
}

STEP(load) {
  Contents image = readFile(text);
  hsa_code_object_reader_t reader;
  HSA(hsa_code_object_reader_create_from_memory(image.bytes, image.size, &reader));
  HSA(hsa_executable_create_alt(HSA_PROFILE_FULL, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, nullptr,
                                &executable));
  HSA(hsa_executable_load_agent_code_object(executable, gpu, reader, nullptr, nullptr));
  HSA(hsa_executable_freeze(executable, nullptr));
}

static hsa_kernel_dispatch_packet_t describe(int blocks) {
  hsa_executable_symbol_t kernel;
  HSA(hsa_executable_get_symbol_by_name(executable, "work.kd", &gpu, &kernel));
  auto ask = [&](hsa_executable_symbol_info_t question, void *answer) {
    HSA(hsa_executable_symbol_get_info(kernel, question, answer));
  };
  hsa_kernel_dispatch_packet_t packet = {};
  ask(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &packet.kernel_object);
  ask(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE, &packet.group_segment_size);
  ask(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE, &packet.private_segment_size);
  packet.header = HSA_PACKET_TYPE_INVALID;
  packet.setup = 1;
  packet.workgroup_size_x = 100;
  packet.grid_size_x = 100 * blocks;
  packet.workgroup_size_y = packet.workgroup_size_z = 1;
  packet.grid_size_y = packet.grid_size_z = 1;
  HSA(hsa_memory_allocate(argumentRegion, 4096, &packet.kernarg_address));
  memset(packet.kernarg_address, 0, 4096);
  HSA(hsa_signal_create(1, 0, nullptr, &packet.completion_signal));
  return packet;
}

STEP(dispatch) {
  hsa_queue_t *queue;
  HSA(hsa_queue_create(gpu, 64, HSA_QUEUE_TYPE_SINGLE, nullptr, nullptr, UINT32_MAX, UINT32_MAX,
                       &queue));
  auto *slot = static_cast<hsa_kernel_dispatch_packet_t *>(queue->base_address);
  *slot = describe(number);
  hsa_signal_t done = slot->completion_signal;
  uint16_t header = HSA_PACKET_TYPE_KERNEL_DISPATCH |
                    HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE |
                    HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;
  __atomic_store_n(&slot->header, header, __ATOMIC_RELEASE);
  hsa_signal_store_screlease(queue->doorbell_signal, hsa_queue_add_write_index_screlease(queue, 1));
  while (hsa_signal_wait_scacquire(done, HSA_SIGNAL_CONDITION_EQ, 0, UINT64_MAX,
                                   HSA_WAIT_STATE_BLOCKED))
    continue;
  HSA(hsa_signal_destroy(done));
  HSA(hsa_queue_destroy(queue));
}

STEP(destroy) { HSA(hsa_executable_destroy(executable)); }
STEP(shut_down) { HSA(hsa_shut_down()); }
STEP(has_no_hip) { REQUIRE(!dlsym(RTLD_DEFAULT, "hipInit")); }
