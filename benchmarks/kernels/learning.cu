// Layers of neural networks, and clustering.
#include "harness.h"

template <typename Join> __device__ float across_block(float value, Join join) {
  __shared__ float partial[BLOCK];
  partial[threadIdx.x] = value;
  __syncthreads();
  for (int half = BLOCK / 2; half > 0; half /= 2) {
    if (threadIdx.x < half)
      partial[threadIdx.x] = join(partial[threadIdx.x], partial[threadIdx.x + half]);
    __syncthreads();
  }
  return partial[0];
}

__global__ void softmax(const float *in, int width, float *out) {
  in += blockIdx.x * width, out += blockIdx.x * width;
  float largest = -1e30f, sum = 0;
  for (int i = threadIdx.x; i < width; i += BLOCK)
    largest = in[i] > largest ? in[i] : largest;
  largest = across_block(largest, [](float a, float b) { return a > b ? a : b; });
  for (int i = threadIdx.x; i < width; i += BLOCK)
    sum += expf(in[i] - largest);
  sum = across_block(sum, [](float a, float b) { return a + b; });
  for (int i = threadIdx.x; i < width; i += BLOCK)
    out[i] = expf(in[i] - largest) / sum;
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

__global__ void max_pool(const float *in, int side, int window, float *out) {
  int x = thread_index() % (side / 2) * 2, y = thread_index() / (side / 2) * 2;
  float most = 0;
  for (int row = y; row < min(y + window, side); row++)
    for (int column = x; column < min(x + window, side); column++)
      most = fmaxf(most, in[row * side + column]);
  out[thread_index()] = most;
}

__global__ void top_four(const float *in, int count, float *out) {
  float best[4] = {};
  for (int i = 0; i < count; i++) {
    float value = in[i * gridDim.x * BLOCK + thread_index()];
    if (value <= best[3])
      continue;
    best[3] = value;
    for (int place = 3; place > 0; place--)
      if (best[place] > best[place - 1]) {
        float lesser = best[place - 1];
        best[place - 1] = best[place];
        best[place] = lesser;
      }
  }
  out[thread_index()] = best[0] + best[3];
}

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

int main() {
  const int n = 1 << 24, few = 1 << 22, rows = 1 << 20, lists = 1 << 18;
  Buffer<float> x(n, fraction);
  Buffer<float> large(n), normal(n), medium(few), small(lists);
  Buffer<int> short_list(rows);

  measure("softmax", large, [&] { softmax<<<4096, BLOCK>>>(x, 4096, large); });
  measure("layer_norm", normal, [&] { layer_norm<<<n / 1024 / 8, BLOCK>>>(x, 1024, normal); });
  measure("max_pool", medium, [&] { max_pool<<<few / BLOCK, BLOCK>>>(x, 4096, 3, medium); });
  measure("top_four", small, [&] { top_four<<<lists / BLOCK, BLOCK>>>(x, 64, small); });
  measure("nearest_centre", short_list,
          [&] { nearest_centre<<<rows / BLOCK, BLOCK>>>(x, x, 64, short_list); });
}
