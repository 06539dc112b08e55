// Two or three kernels of each shape that is costly to count.
#include "prelude.h"

// ---- A short loop with barriers and a chain of conditions, some of which never change

KERNEL(cheapest_path) {
  __shared__ unsigned before[THREADS], after[THREADS];
  int me = THREAD, rounds = 4 * size;
  bool is_inside = INDEX >= size && INDEX < count - size;
  before[me] = after[me] = in[INDEX] & 1023;
  BARRIER();
  for (int round = 0; round < rounds; round++) {
    bool has_changed = false;
    if (me >= round + 1 && me <= THREADS - round - 2 && is_inside) {
      unsigned least = before[me - 1] < before[me] ? before[me - 1] : before[me];
      after[me] = (before[me + 1] < least ? before[me + 1] : least) + round;
      has_changed = true;
    }
    BARRIER();
    if (has_changed)
      before[me] = after[me];
    BARRIER();
  }
  out[INDEX] = after[me];
}

KERNEL(smooth_tile) {
  __shared__ unsigned tile[THREADS];
  int x = THREAD % 16, y = THREAD / 16;
  unsigned value = in[INDEX] & 0xffff;
  for (int step = 0; step < 3 * size; step++) {
    tile[THREAD] = value;
    BARRIER();
    if (x > 0 && x < 15 && y > 0 && y < 15 && value > 4096)
      value = (tile[THREAD - 1] + tile[THREAD + 1] + tile[THREAD - 16] + tile[THREAD + 16]) / 4;
    BARRIER();
  }
  out[INDEX] = value;
}

KERNEL(spread_heat) {
  __shared__ unsigned heat[THREADS];
  int me = THREAD;
  bool is_source = in[count + INDEX] % 16 == 0;
  heat[me] = in[INDEX] >> 20;
  BARRIER();
  for (int step = 1; step <= 2 * size; step++) {
    unsigned next = heat[me];
    if (!is_source && INDEX < count && me >= step && me < THREADS - step)
      next = (heat[me - step] + 2 * next + heat[me + step]) / 4;
    BARRIER();
    heat[me] = next;
    BARRIER();
  }
  out[INDEX] = heat[me];
}

// ---- A tree or a network in shared memory

KERNEL(tree_sum) {
  __shared__ unsigned sums[THREADS];
  sums[THREAD] = INDEX < count ? in[INDEX] : 0;
  BARRIER();
  for (int half = 16 << size; half > 0; half >>= 1) {
    if (THREAD < half)
      sums[THREAD] += sums[THREAD + half];
    BARRIER();
  }
  if (THREAD == 0)
    out[GROUP] = sums[0];
}

KERNEL(odd_even_sort) {
  __shared__ unsigned keys[THREADS];
  keys[THREAD] = in[INDEX];
  BARRIER();
  for (int pass = 0; pass < 8 * size; pass++) {
    if ((THREAD + pass) % 2 == 0 && THREAD + 1 < THREADS) {
      unsigned left = keys[THREAD], right = keys[THREAD + 1];
      if (left > right)
        keys[THREAD] = right, keys[THREAD + 1] = left;
    }
    BARRIER();
  }
  out[INDEX] = keys[THREAD];
}

// ---- A cascade of early returns

__device__ inline unsigned lowest_class(unsigned word) {
  if (word & 0x1)
    return 3;
  if (word & 0x4)
    return 1;
  if (word & 0x10)
    return 4;
  if (word & 0x40)
    return 15;
  if (word & 0x100)
    return 9;
  if (word & 0x400)
    return 2;
  if (word & 0x1000)
    return 6;
  if (word & 0x4000)
    return 5;
  return 0;
}

KERNEL(classify_bits) {
  if (INDEX < count)
    out[INDEX] = lowest_class(in[INDEX]);
}

KERNEL(filter_packets) {
  unsigned header = in[INDEX];
  if ((header & 15) == 0)
    return;
  if (header >> 28 == 7)
    return;
  if (header & 0x100 && header & 0x200)
    return;
  unsigned body = in[count + INDEX];
  if (body % 8 == header % 8)
    return;
  if ((body & 0xff00) == 0)
    return;
  out[INDEX] = body ^ header;
}

// ---- Almost no work, so that the flush is most of it

KERNEL(guarded_scale) {
  if (INDEX < count)
    out[INDEX] = size * in[INDEX];
}

KERNEL(clamp_words) {
  if (INDEX >= count)
    return;
  unsigned word = in[INDEX] >> size;
  if (word < 1000000)
    word = 1000000;
  else if (word > 500000000)
    word = 500000000;
  out[INDEX] = word;
}

// ---- One long function

#define MIX(n)                                                                                     \
  if (a >> (n) % 29 & 1)                                                                           \
    b = b * (2 * (n) + 3) + (a >> 3);                                                              \
  else                                                                                             \
    a ^= b << (n) % 7;                                                                             \
  a = a * 33 + b;
#define EIGHT(F, n) F(n) F(n + 1) F(n + 2) F(n + 3) F(n + 4) F(n + 5) F(n + 6) F(n + 7)

KERNEL(long_mixer) {
  unsigned a = in[INDEX], b = size;
  EIGHT(MIX, 0) EIGHT(MIX, 8) EIGHT(MIX, 16) EIGHT(MIX, 24) EIGHT(MIX, 32) EIGHT(MIX, 40);
  out[INDEX] = a ^ b;
}

__device__ inline unsigned add_modulo(unsigned a, unsigned b, unsigned modulus) {
  unsigned sum = a + b;
  if (sum >= modulus)
    sum -= modulus;
  return sum;
}

#define RECUR(n) a = add_modulo(a, b, modulus), b = add_modulo(b, (a * (n + 3)) >> 3, modulus);

KERNEL(long_recurrence) {
  unsigned modulus = (1 << 30) + size, a = in[INDEX] >> 2, b = 1;
  EIGHT(RECUR, 0) EIGHT(RECUR, 8) EIGHT(RECUR, 16);
  out[INDEX] = a ^ b;
}

// ---- Nested short loops with bounds that are known at run time

KERNEL(window_sum) {
  unsigned sum = 0;
  for (int plane = 0; plane < size; plane++)
    for (int row = 0; row < size; row++)
      for (int column = 0; column < size; column++)
        sum += in[INDEX + plane * 1024 + row * 32 + column] * (row + column + 1);
  out[INDEX] = sum;
}

KERNEL(padded_window) {
  int x = THREAD % 32, y = THREAD / 32;
  unsigned sum = 0;
  for (int channel = 0; channel < size; channel++)
    for (int down = 0; down < size; down++)
      for (int right = 0; right < size; right++)
        if (y + down >= 1 && y + down <= 8 && x + right >= 1 && x + right <= 32)
          sum += in[INDEX + channel * THREADS + down * 32 + right];
  out[INDEX] = sum;
}
