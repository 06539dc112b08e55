// Searches of arrays, tables, graphs, trees and text.
#include "harness.h"

__global__ void search(const int *sorted, int size, const int *keys, int *out) {
  int i = thread_index(), key = keys[i], low = 0, high = size - 1;
  while (low <= high) {
    int middle = (low + high) / 2;
    if (sorted[middle] == key) {
      out[i] = middle;
      return;
    }
    if (sorted[middle] < key)
      low = middle + 1;
    else
      high = middle - 1;
  }
  out[i] = -1;
}

__global__ void hash_lookup(const uint32_t *table, uint32_t mask, int *out) {
  uint32_t key = scramble(thread_index()) % 64 + 1, slot = scramble(~thread_index());
  for (int probes = 0;; probes++, slot++) {
    uint32_t found = table[slot & mask];
    if (found == key || found == 0) {
      out[thread_index()] = found ? probes : -1;
      break;
    }
  }
}

__global__ void graph_step(const int *starts, const int *edges, const int *levels, int level,
                           int *out) {
  int vertex = thread_index();
  if (levels[vertex] != level)
    return;
  for (int edge = starts[vertex]; edge < starts[vertex + 1]; edge++)
    if (levels[edges[edge]] > level)
      out[edges[edge]] = level + 1;
}

// Node N of a binary tree has the children 2N and 2N + 1.
__global__ void tree_walk(const float *nodes, int leaves, const float *queries, int *out) {
  int stack[32], depth = 0, found = 0;
  float query = queries[thread_index()];
  stack[depth++] = 1;
  while (depth > 0) {
    int node = stack[--depth];
    if (node >= leaves) {
      found++;
      continue;
    }
    if (query < nodes[node] + 0.1f)
      stack[depth++] = 2 * node;
    if (query > nodes[node] - 0.1f)
      stack[depth++] = 2 * node + 1;
  }
  out[thread_index()] = found;
}

__device__ int tree_sum(uint32_t node, int depth) {
  if (depth == 0 || node % 8 == 0)
    return node % 5;
  return tree_sum(scramble(node), depth - 1) ^ (2 * tree_sum(scramble(node + 1), depth - 1));
}

__global__ void recursion(int *out, int depth) {
  out[thread_index()] = tree_sum(scramble(thread_index()), depth);
}

__global__ void find_text(const char *text, const char *word, int length, int *out) {
  int at = thread_index(), matched = 0;
  while (matched < length && text[at + matched] == word[matched])
    matched++;
  out[at] = matched;
}

constexpr int WORD = 16;

__global__ void edit_distance(const uint32_t *letters, int length, int *out) {
  const uint32_t *text = letters + thread_index();
  int costs[WORD + 1];
  for (int i = 0; i <= WORD; i++)
    costs[i] = i;
  for (int at = 0; at < length; at++) {
    int diagonal = costs[0]++;
    for (int i = 1; i <= WORD; i++) {
      int best = diagonal + (text[at] % 4 != i % 4);
      if (costs[i] + 1 < best)
        best = costs[i] + 1;
      if (costs[i - 1] + 1 < best)
        best = costs[i - 1] + 1;
      diagonal = costs[i];
      costs[i] = best;
    }
  }
  out[thread_index()] = costs[WORD];
}

int main() {
  const int n = 1 << 24, few = 1 << 22, rows = 1 << 20, queries = 1 << 18;
  Buffer<float> x(n, fraction);
  Buffer<int> sorted(few, [](uint32_t i) { return 2 * i; });
  Buffer<int> keys(few, [=](uint32_t i) { return scramble(i) % (2 * few); });
  Buffer<uint32_t> table(few,
                         [](uint32_t i) { return scramble(i) % 4 ? scramble(~i) % 64 + 1 : 0; });
  Buffer<int> starts(few + 1, [](uint32_t i) { return i * 4 + scramble(i) % 4; });
  Buffer<int> edges(n + 4, [=](uint32_t i) { return (i / 4 + scramble(i) % 4096) % few; });
  Buffer<int> levels(few, [](uint32_t i) { return scramble(i) % 3; });
  Buffer<char> text(n + 64, [](uint32_t i) { return "acgt"[scramble(i) % 4]; });
  Buffer<int> large(n), integers(few), reached(few), short_list(rows), found(queries);

  measure("search", integers, [&] { search<<<few / BLOCK, BLOCK>>>(sorted, few, keys, integers); });
  measure("hash_lookup", integers,
          [&] { hash_lookup<<<few / BLOCK, BLOCK>>>(table, few - 1, integers); });
  measure("graph_step", reached,
          [&] { graph_step<<<few / BLOCK, BLOCK>>>(starts, edges, levels, 1, reached); });
  measure("tree_walk", found, [&] { tree_walk<<<queries / BLOCK, BLOCK>>>(x, 1 << 16, x, found); });
  measure("recursion", integers, [&] { recursion<<<rows / BLOCK, BLOCK>>>(integers, 5); });
  measure("find_text", large, [&] { find_text<<<n / BLOCK, BLOCK>>>(text, text, 16, large); });
  measure("edit_distance", short_list,
          [&] { edit_distance<<<rows / BLOCK, BLOCK>>>(table, 32, short_list); });
}
