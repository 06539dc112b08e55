// More shapes.
#include "harness.h"

constexpr int BLOCK = 256;

__global__ void transpose(const float *in, float *out, int side) {
  __shared__ float tile[32][33];
  int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y;
  for (int row = 0; row < 32; row += 8)
    if (x < side && y + row < side)
      tile[threadIdx.y + row][threadIdx.x] = in[(y + row) * side + x];
  __syncthreads();
  x = blockIdx.y * 32 + threadIdx.x, y = blockIdx.x * 32 + threadIdx.y;
  for (int row = 0; row < 32; row += 8)
    if (x < side && y + row < side)
      out[(y + row) * side + x] = tile[threadIdx.x][threadIdx.y + row];
}

__global__ void n_body(const float *places, int n, float *out) {
  __shared__ float3 others[BLOCK];
  auto place = [&](int i) {
    return make_float3(places[3 * i], places[3 * i + 1], places[3 * i + 2]);
  };
  float3 me = place(thread_index());
  float pull = 0;
  for (int start = 0; start < n; start += BLOCK) {
    others[threadIdx.x] = place(start + threadIdx.x);
    __syncthreads();
    for (float3 other : others) {
      float x = other.x - me.x, y = other.y - me.y, z = other.z - me.z;
      float inverse = rsqrtf(x * x + y * y + z * z + 1e-3f);
      pull += fabsf(x) * inverse * inverse * inverse;
    }
    __syncthreads();
  }
  out[thread_index()] = pull;
}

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

__global__ void convolution(const float *in, int side, int radius, float *out) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  float sum = 0;
  for (int row = y - radius; row <= y + radius; row++)
    for (int column = x - radius; column <= x + radius; column++)
      if (row >= 0 && row < side && column >= 0 && column < side)
        sum += in[row * side + column];
  out[y * side + x] = sum;
}

__device__ float normal_below(float x) {
  float k = 1 / (1 + 0.2316419f * fabsf(x));
  float series =
      k * (0.3193815f + k * (-0.3565638f + k * (1.781478f + k * (-1.821256f + k * 1.330274f))));
  float tail = 0.3989423f * expf(-0.5f * x * x) * series;
  if (x > 0)
    return 1 - tail;
  return tail;
}

__global__ void option_price(const float *prices, const float *strikes, int n, float *out) {
  int i = thread_index();
  if (i >= n)
    return;
  float price = 5 + 25 * prices[i], strike = 1 + 40 * strikes[i], spread = 0.3f;
  float upper = (logf(price / strike) + 0.02f + 0.5f * spread * spread) / spread;
  out[i] = price * normal_below(upper) - strike * 0.98f * normal_below(upper - spread);
}

__global__ void monte_carlo(int samples, int *out) {
  uint32_t state = thread_index();
  int inside = 0;
  for (int i = 0; i < samples; i++) {
    state = scramble(state + i);
    uint32_t x = state & 0x7fff, y = state >> 17;
    if (x * x + y * y < 1u << 30)
      inside++;
  }
  out[thread_index()] = inside;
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
  const int n = 1 << 24, few = 1 << 22, rows = 1 << 20, bodies = 1 << 15;
  Buffer<float> x(n, fraction), y(n, [](uint32_t i) { return fraction(~i); });
  Buffer<uint32_t> table(few,
                         [](uint32_t i) { return scramble(i) % 4 ? scramble(~i) % 64 + 1 : 0; });
  Buffer<float> large(n), pulls(bodies), floats(few);
  Buffer<int> integers(few), short_list(rows);

  measure("transpose", large, [&] { transpose<<<dim3(128, 128), dim3(32, 8)>>>(x, large, 4096); });
  measure("n_body", pulls, [&] { n_body<<<bodies / BLOCK, BLOCK>>>(x, bodies, pulls); });
  measure("softmax", large, [&] { softmax<<<4096, BLOCK>>>(x, 4096, large); });
  measure("convolution", floats,
          [&] { convolution<<<dim3(64, 256), dim3(32, 8)>>>(x, 2048, 3, floats); });
  measure("option_price", large, [&] { option_price<<<n / BLOCK, BLOCK>>>(x, y, n, large); });
  measure("monte_carlo", short_list,
          [&] { monte_carlo<<<rows / BLOCK, BLOCK>>>(256, short_list); });
  measure("hash_lookup", integers,
          [&] { hash_lookup<<<few / BLOCK, BLOCK>>>(table, few - 1, integers); });
  measure("edit_distance", short_list,
          [&] { edit_distance<<<rows / BLOCK, BLOCK>>>(table, 32, short_list); });
}
