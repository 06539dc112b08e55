// Kernels from graph, text and learning code.
#include "harness.h"

constexpr int BLOCK = 256;

constexpr int DIMENSIONS = 8;

__global__ void nearest_centre(const float *points, const float *centres, int count, int *out) {
  const float *point = points + thread_index() * DIMENSIONS;
  float least = 1e30f;
  int nearest = 0;
  for (int centre = 0; centre < count; centre++) {
    float distance = 0;
    for (int axis = 0; axis < DIMENSIONS; axis++) {
      float gap = point[axis] - centres[centre * DIMENSIONS + axis];
      distance = fmaf(gap, gap, distance);
    }
    if (distance < least) {
      least = distance;
      nearest = centre;
    }
  }
  out[thread_index()] = nearest;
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

__global__ void find_text(const char *text, const char *word, int length, int *out) {
  int at = thread_index(), matched = 0;
  while (matched < length && text[at + matched] == word[matched])
    matched++;
  out[at] = matched;
}

__device__ float across_warp(float value) {
  for (int offset = 16; offset > 0; offset /= 2)
    value += __shfl_xor_sync(~0u, value, offset);
  return value;
}

__global__ void layer_norm(const float *in, int width, float *out) {
  int row = thread_index() / 32, lane = threadIdx.x % 32;
  in += row * width, out += row * width;
  float sum = 0, squares = 0;
  for (int i = lane; i < width; i += 32) {
    sum += in[i];
    squares += in[i] * in[i];
  }
  float mean = across_warp(sum) / width;
  float scale = rsqrtf(across_warp(squares) / width - mean * mean + 1e-5f);
  for (int i = lane; i < width; i += 32)
    out[i] = 2 + (in[i] - mean) * scale;
}

__global__ void primes(int *out) {
  uint32_t number = 2 * thread_index() + 3;
  bool is_prime = true;
  for (uint32_t divisor = 3; is_prime && divisor * divisor <= number; divisor += 2)
    if (number % divisor == 0)
      is_prime = false;
  out[thread_index()] = is_prime;
}

__global__ void checksum(const uint32_t *words, int count, uint32_t *out) {
  __shared__ uint32_t table[BLOCK];
  uint32_t entry = threadIdx.x;
  for (int bit = 0; bit < 8; bit++)
    entry = entry & 1 ? entry >> 1 ^ 0xedb88320 : entry >> 1;
  table[threadIdx.x] = entry;
  __syncthreads();
  uint32_t sum = ~0u;
  for (int i = 0; i < count; i++) {
    sum ^= words[i * gridDim.x * BLOCK + thread_index()];
    for (int byte = 0; byte < 4; byte++)
      sum = table[sum & 255] ^ sum >> 8;
  }
  out[thread_index()] = ~sum;
}

__global__ void life(const int *cells, int side, int *out) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  int neighbours = 0;
  for (int down = -1; down <= 1; down++)
    for (int right = -1; right <= 1; right++)
      if (down || right)
        neighbours += cells[((y + down) & (side - 1)) * side + ((x + right) & (side - 1))];
  out[y * side + x] = neighbours == 3 || (neighbours == 2 && cells[y * side + x]);
}

__global__ void merge_runs(const int *left, const int *right, int length, int *out) {
  left += thread_index() * length, right += thread_index() * length;
  out += 2 * thread_index() * length;
  for (int i = 0, j = 0; i + j < 2 * length;) {
    if (j == length || (i < length && left[i] <= right[j])) {
      out[i + j] = left[i];
      i++;
    } else {
      out[i + j] = right[j];
      j++;
    }
  }
}

int main() {
  const int n = 1 << 24, few = 1 << 22, rows = 1 << 20;
  Buffer<float> x(n, fraction);
  Buffer<int> starts(few + 1, [](uint32_t i) { return i * 4 + scramble(i) % 4; });
  Buffer<int> edges(n + 4, [=](uint32_t i) { return (i / 4 + scramble(i) % 4096) % few; });
  Buffer<int> levels(few, [](uint32_t i) { return scramble(i) % 3; });
  Buffer<char> text(n + 64, [](uint32_t i) { return "acgt"[scramble(i) % 4]; });
  Buffer<uint32_t> words(n, scramble), sums(rows / 4);
  Buffer<int> cells(n, [](uint32_t i) { return scramble(i) % 3 == 0; });
  Buffer<int> left(few, [](uint32_t i) { return 8 * i + scramble(i) % 8; });
  Buffer<int> right(few, [](uint32_t i) { return 8 * i + scramble(~i) % 8; });
  Buffer<float> normal(n);
  Buffer<int> large(n), reached(few), short_list(rows), merged(2 * few);

  measure("nearest_centre", short_list,
          [&] { nearest_centre<<<rows / BLOCK, BLOCK>>>(x, x, 64, short_list); });
  measure("graph_step", reached,
          [&] { graph_step<<<few / BLOCK, BLOCK>>>(starts, edges, levels, 1, reached); });
  measure("find_text", large, [&] { find_text<<<n / BLOCK, BLOCK>>>(text, text, 16, large); });
  measure("layer_norm", normal, [&] { layer_norm<<<n / 1024 / 8, BLOCK>>>(x, 1024, normal); });
  measure("primes", short_list, [&] { primes<<<rows / BLOCK, BLOCK>>>(short_list); });
  measure("checksum", sums, [&] { checksum<<<rows / 4 / BLOCK, BLOCK>>>(words, 64, sums); });
  measure("life", large, [&] { life<<<dim3(128, 512), dim3(32, 8)>>>(cells, 4096, large); });
  measure("merge_runs", merged,
          [&] { merge_runs<<<few / 16 / BLOCK, BLOCK>>>(left, right, 16, merged); });
}
