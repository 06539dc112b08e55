// Kernels that depend on how waves and workgroups are started and scheduled.
#include "prelude.h"

#define LOAD(pointer) __hip_atomic_load(pointer, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_SYSTEM)
#define STORE(pointer, value)                                                                      \
  __hip_atomic_store(pointer, value, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_SYSTEM)
#define ADD(pointer, value)                                                                        \
  __hip_atomic_fetch_add(pointer, value, __ATOMIC_ACQ_REL, __HIP_MEMORY_SCOPE_SYSTEM)

INLINE void barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

// For workgroups of 4 x 5 x 6.
KERNEL coordinates(u64 *out, u64 width, u64 height) {
  u64 x = 4 * GROUP + ITEM;
  u64 y = 5 * __builtin_amdgcn_workgroup_id_y() + __builtin_amdgcn_workitem_id_y();
  u64 z = 6 * __builtin_amdgcn_workgroup_id_z() + __builtin_amdgcn_workitem_id_z();
  out[(z * height + y) * width + x] += 1 + x + 100 * y + 10000 * z;
}

// The waves that have nothing left to add end while the others still meet at barriers.
KERNEL tree_sum(u64 *out) {
  SHARED u64 partial[1024];
  partial[ITEM] = GROUP * 1024 + ITEM;
  for (u32 half = 512; half; half /= 2) {
    barrier();
    if (ITEM >= half && ITEM >= 64)
      return;
    if (ITEM < half)
      partial[ITEM] += partial[ITEM + half];
  }
  if (ITEM == 0)
    out[GROUP] = partial[0];
}

NOINLINE u64 fibonacci(u32 n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
NOINLINE u64 square(u32 n) { return n * n; }
NOINLINE void fill(u32 *array, u32 count) {
  for (u32 at = 0; at < count; at++)
    array[at] = 3 * at;
}
NOINLINE u64 thrice(u32 n) {
  u32 array[16];
  fill(array, 16);
  return array[n];
}
DEVICE u64 (*functions[])(u32) = {fibonacci, square, thrice};

KERNEL calls(u64 *out) { out[ITEM] = functions[ITEM % 3](ITEM % 13); }

KERNEL count(u64 *total) {
  for (u32 round = 0; round < 100; round++)
    ADD(total, u64(ITEM));
}

// No workgroup can finish before the last one has started.
KERNEL meet(u64 *arrived, u64 *out, u64 groups) {
  if (ITEM == 0) {
    ADD(arrived, 1ul);
    while (LOAD(arrived) < groups)
      __builtin_amdgcn_s_sleep(1);
  }
  barrier();
  ADD(out + GROUP, LOAD(arrived));
}

// The same, for workgroups of two waves, with the hardware's barrier.
KERNEL meet_in_hardware(u64 *arrived, u64 *out, u64 groups) {
  ADD(arrived, 1ul);
  barrier();
  if (ITEM == 0)
    __builtin_amdgcn_ds_gws_barrier(groups - 1, 0);
  barrier();
  out[GROUP] = LOAD(arrived);
}

// Each workgroup spins, without sleeping, until the next one has its result.
KERNEL look_ahead(u64 *sums, u64 groups) {
  u64 later = 1;
  if (GROUP + 1 < groups)
    while (!(later = LOAD(sums + GROUP + 1))) {
    }
  STORE(sums + GROUP, later + GROUP);
}

// Doubles each number that the host puts in the first word into the second, until the host asks for 1.
KERNEL serve(u64 *mailbox) {
  for (u64 request; (request = LOAD(mailbox)) != 1; __builtin_amdgcn_s_sleep(1))
    STORE(mailbox + 1, 2 * request);
  __builtin_amdgcn_s_sendmsg(1, 42);
}

KERNEL store_to(u64 *pointer) { pointer[ITEM] = 1; }

KERNEL trap_in(u64 group) {
  if (GROUP == group)
    __builtin_trap();
}

NOINLINE void descend(volatile u32 *above) {
  volatile u32 frame[256];
  frame[*above] = 0;
  if (*above == 0)
    descend(frame);
  *above = frame[1];
}

KERNEL bottomless(u32 *zero) { descend(zero); }
