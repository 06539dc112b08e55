// One more kernel of each costly shape, in the order of `tuned.h`. The counting code has never been
// changed to suit these.
#include "prelude.h"

KERNEL(flood_labels) {
  __shared__ unsigned labels[THREADS];
  int column = THREAD % 32, row = THREAD / 32;
  bool is_open = in[count + INDEX] % 8 != 0;
  unsigned label = is_open ? in[INDEX] >> 8 : ~0u;
  for (int sweep = 0; sweep < 3 * size; sweep++) {
    labels[THREAD] = label;
    BARRIER();
    if (is_open && column > 0 && labels[THREAD - 1] < label)
      label = labels[THREAD - 1];
    if (is_open && row > 0 && labels[THREAD - 32] < label)
      label = labels[THREAD - 32];
    BARRIER();
  }
  out[INDEX] = label;
}

KERNEL(tree_maximum) {
  __shared__ unsigned values[THREADS], places[THREADS];
  values[THREAD] = in[INDEX], places[THREAD] = INDEX;
  for (int gap = 1; gap < 32 << size; gap *= 2) {
    BARRIER();
    int left = 2 * gap * THREAD;
    if (left < THREADS && values[left + gap] > values[left])
      values[left] = values[left + gap], places[left] = places[left + gap];
  }
  if (THREAD == 0)
    out[GROUP] = places[0];
}

__device__ inline unsigned sequence_length(unsigned word) {
  if (!(word & 0x80))
    return 1;
  if (!(word & 0x40))
    return 0;
  if ((word & 0xc000) != 0x8000)
    return 7;
  if (!(word & 0x20))
    return 2;
  if (!(word & 0x10))
    return 3;
  if (!(word & 0x8))
    return 4;
  return 8;
}

KERNEL(decode_lengths) {
  if (INDEX >= count)
    return;
  out[INDEX] = sequence_length(in[INDEX]);
}

KERNEL(difference) {
  int i = INDEX;
  if (i > 0 && i < count)
    out[i] = in[i] - in[i - 1];
}

#define RULE(n)                                                                                    \
  if ((state & 0xff) > 5 * (n) && state >> 8 & 1 << (n) % 16)                                      \
    score += state >> (n) % 11;                                                                    \
  state = (state ^ state >> 13) * 0x5bd1e995 + score;
#define FIVE_RULES(n) RULE(n) RULE(n + 1) RULE(n + 2) RULE(n + 3) RULE(n + 4)

KERNEL(long_rules) {
  unsigned state = in[INDEX], score = size;
  FIVE_RULES(0) FIVE_RULES(5) FIVE_RULES(10) FIVE_RULES(15) FIVE_RULES(20) FIVE_RULES(25);
  out[INDEX] = score;
}

KERNEL(small_contraction) {
  unsigned total = 0;
  for (int i = 0; i < size; i++)
    for (int j = 0; j <= i; j++) {
      unsigned product = in[INDEX + THREADS * j];
      for (int k = 0; k < size - 1; k++)
        for (int l = 0; l < size; l++)
          product = product * in[count + (i * size + k) * size + l] + j;
      total += product;
    }
  out[INDEX] = total;
}
