// Runs functions of three words on the GPU or on the CPU. Define FUNCTIONS(X) as their list first.
#pragma once
#include "prelude.h"

#ifdef __HIP__
// Operands that differ by lane give vector code, and those that differ by workgroup mostly scalar code.
#define KERNELS(name)                                                                              \
  KERNEL vector_##name(const u64 *in, u64 *out) {                                                  \
    u32 at = GROUP * 128 + ITEM;                                                                   \
    out[at] = name(in[3 * at], in[3 * at + 1], in[3 * at + 2]);                                    \
  }                                                                                                \
  KERNEL scalar_##name(const u64 *__restrict in, u64 *__restrict out) {                            \
    out[GROUP] = name(in[3 * GROUP], in[3 * GROUP + 1], in[3 * GROUP + 2]);                        \
  }
FUNCTIONS(KERNELS)
#else
#include <stdio.h>

// Reads operands, and writes each function's results for all of them.
int main() {
  static u64 in[1 << 16][3];
  size_t count = fread(in, sizeof in[0], 1 << 16, stdin);
#define ADDRESS(name) name,
  u64 (*functions[])(u64, u64, u64) = {FUNCTIONS(ADDRESS)};
  for (auto function : functions)
    for (size_t at = 0; at < count; at++) {
      u64 result = function(in[at][0], in[at][1], in[at][2]);
      fwrite(&result, sizeof result, 1, stdout);
    }
}
#endif
