// One kernel for each kind of work that the interpreter's speed depends on. All take workgroups of 256.
#include "prelude.h"

#define AT (GROUP * 256 + ITEM)

// The loop that the benchmark also runs on the CPU.
KERNEL hash(u32 *data) {
  u32 state = AT;
  for (u32 round = 0; round < 256; round++)
    state = (state ^ state >> 15) * 0x2c1b3c6d + round;
  data[AT] = state;
}

KERNEL collatz(u32 *data) {
  u32 steps = 0;
  for (u64 n = AT + 1; n != 1; steps++)
    n = n % 2 ? 3 * n + 1 : n / 2;
  data[AT] = steps;
}

KERNEL mandelbrot(u32 *data) {
  f32 real = ITEM / 100.0f - 2, imaginary = GROUP % 256 / 128.0f - 1, x = 0, y = 0;
  u32 steps = 0;
  for (; steps < 200 && x * x + y * y < 4; steps++) {
    f32 next = x * x - y * y + real;
    y = 2 * x * y + imaginary;
    x = next;
  }
  data[AT] = steps;
}

KERNEL streaming(f32 *data) { data[AT] = 2 * data[AT + (1 << 20)] + data[AT]; }

KERNEL tiled_product(f32 *data) {
  SHARED f32 a[16][16], b[16][16];
  u32 row = ITEM / 16, column = ITEM % 16;
  f32 sum = 0;
  for (u32 tile = 0; tile < 16; tile++) {
    a[row][column] = data[(GROUP / 16 % 16 * 16 + row) * 256 + tile * 16 + column];
    b[row][column] = data[(tile * 16 + row) * 256 + GROUP % 16 * 16 + column];
    __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "workgroup");
    __builtin_amdgcn_s_barrier();
    for (u32 k = 0; k < 16; k++)
      sum = __builtin_fmaf(a[row][k], b[k][column], sum);
    __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "workgroup");
    __builtin_amdgcn_s_barrier();
  }
  data[AT + (1 << 20)] = sum;
}

KERNEL histogram(u32 *data) {
  __atomic_fetch_add(data + (AT * 0x2c1b3c6d >> 24), 1, __ATOMIC_RELAXED);
}

KERNEL divide(f64 *data) {
  f64 sum = 0;
  for (u32 term = 1; term < 32; term++)
    sum += 1 / (__builtin_sqrt(AT + term) + 1);
  data[AT] = sum;
}
