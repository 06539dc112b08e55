// The functions that clang 23 calls from instrumented AMD code.
//
// One build serves every architecture and both wave sizes.

// Inlined by LTO, the code takes on the caller's wave size. It must not count itself.
#define INLINED __attribute__((always_inline, no_profile_instrument_function))

// Weak, to yield to a toolchain's own device library. `used` and `retain` keep a copy for callers outside LTO.
#define ENTRY extern "C" INLINED __attribute__((weak, used, retain, visibility("hidden")))

using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;

// The builtin for this is tied to one wave size; the intrinsic is not.
u64 lanes_where(bool condition) __asm__("llvm.amdgcn.ballot.i64");

INLINED static bool is_same_in_all_lanes(u64 value) {
  u32 low = __builtin_amdgcn_readfirstlane((u32)value);
  u32 high = __builtin_amdgcn_readfirstlane((u32)(value >> 32));
  return lanes_where(value != ((u64)high << 32 | low)) == 0;
}

INLINED static bool is_first_of(u64 lanes) {
  return __builtin_amdgcn_mbcnt_hi(lanes >> 32, __builtin_amdgcn_mbcnt_lo(lanes, 0)) == 0;
}

INLINED static void add(u64 *counter, u64 amount) {
  using GlobalU64 = __attribute__((address_space(1))) u64;
  // LLVM may take a choice between counters for uniform, and let one lane add for all. It never
  // takes the result of assembly for that.
  __asm__ volatile("" : "+v"(counter));
  __scoped_atomic_fetch_add((GlobalU64 *)counter, amount, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
}

// Adds each active lane's step to its counter, and to `uniform` if the whole wave is at that counter.
ENTRY void __llvm_profile_instrument_gpu(u64 *counter, u64 *uniform, u64 step) {
  u64 active = lanes_where(true);
  u32 lanes = __builtin_popcountll(active);
  // The optimiser may merge two calls, so even the counter can differ between lanes.
  bool one_counter = is_same_in_all_lanes((u64)counter);
  bool one_step = is_same_in_all_lanes(step);
  u64 amount = step;
  if (one_counter && one_step)
    amount = is_first_of(active) ? step * lanes : 0;
  if (amount == 0)
    return;
  add(counter, amount);
  if (uniform && one_counter && lanes == __builtin_amdgcn_wavefrontsize())
    add(uniform, amount);
}

// The start of an HSA dispatch packet, which is the same in every code object version.
struct Dispatch {
  u16 header, setup, block_size[3], reserved;
  u32 grid_size[3];
};

INLINED static u32 blocks_along(int axis) {
  using ConstantDispatch = __attribute__((address_space(4))) const Dispatch;
  auto *packet = (ConstantDispatch *)__builtin_amdgcn_dispatch_ptr();
  return (packet->grid_size[axis] - 1) / packet->block_size[axis] + 1;
}

// Whether this block is counted: one in 2^bits is.
ENTRY int __llvm_profile_sampling_gpu(u32 bits) {
  u32 row = __builtin_amdgcn_workgroup_id_y() + blocks_along(1) * __builtin_amdgcn_workgroup_id_z();
  u32 block = __builtin_amdgcn_workgroup_id_x() + blocks_along(0) * row;
  return (bits < 32 ? block & ((1u << bits) - 1) : block) == 0;
}
