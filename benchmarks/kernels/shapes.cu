// Kernels of the shapes that are costliest to count. `cargo xtask bench amd` runs them too.
#include "harness.h"

#include "shapes/tuned.h"
#include "shapes/untuned.h"

int main() {
  const int many = 1 << 22, few = 1 << 19;
  Buffer<uint32_t> in(2 * many, scramble), out(many);
  auto launch = [&](auto kernel, int count) {
    return [&, kernel, count] { kernel<<<count / THREADS, THREADS>>>(in, out, count, 3); };
  };

  measure("cheapest_path", out, launch(cheapest_path, many));
  measure("smooth_tile", out, launch(smooth_tile, many));
  measure("spread_heat", out, launch(spread_heat, many));
  measure("flood_labels", out, launch(flood_labels, many));
  measure("tree_sum", out, launch(tree_sum, many));
  measure("odd_even_sort", out, launch(odd_even_sort, many));
  measure("tree_maximum", out, launch(tree_maximum, many));
  measure("classify_bits", out, launch(classify_bits, many));
  measure("filter_packets", out, launch(filter_packets, many));
  measure("decode_lengths", out, launch(decode_lengths, many));
  measure("guarded_scale", out, launch(guarded_scale, many));
  measure("clamp_words", out, launch(clamp_words, many));
  measure("difference", out, launch(difference, many));
  measure("long_mixer", out, launch(long_mixer, few));
  measure("long_recurrence", out, launch(long_recurrence, many));
  measure("long_rules", out, launch(long_rules, few));
  measure("window_sum", out, launch(window_sum, many));
  measure("padded_window", out, launch(padded_window, many));
  measure("small_contraction", out, launch(small_contraction, many));
}
