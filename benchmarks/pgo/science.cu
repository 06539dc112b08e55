// Solvers and searches, for problems of any size.
#include "harness.h"

__global__ void heat(const float *in, int side, float rate, float *out) {
  int i = thread_index();
  int x = i % side, y = i / side % side, z = i / (side * side), layer = side * side;
  if (x < 1 || y < 1 || z < 1 || x >= side - 1 || y >= side - 1 || z >= side - 1)
    return;
  float around =
      in[i - 1] + in[i + 1] + in[i - side] + in[i + side] + in[i - layer] + in[i + layer];
  out[i] = in[i] + rate * (around - 6 * in[i]);
}

__global__ void wave(const float *in, const float *weights, int width, int height, int order,
                     float *out) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < order || y < order || x >= width - order || y >= height - order)
    return;
  const float *centre = in + y * width + x;
  float sum = weights[0] * *centre;
  for (int r = 1; r <= order; r++)
    sum += weights[r] * (centre[-r] + centre[r] + centre[-r * width] + centre[r * width]);
  out[y * width + x] = sum;
}

__global__ void assign_clusters(const float *points, const float *centres, int count, int features,
                                int clusters, float *out) {
  int i = thread_index();
  if (i >= count)
    return;
  float least = 1e30f;
  for (int c = 0; c < clusters; c++) {
    float distance = 0;
    for (int f = 0; f < features; f++) {
      float step = points[f * count + i] - centres[c * features + f];
      distance += step * step;
    }
    least = fminf(least, distance);
  }
  out[i] = least;
}

__global__ void padded_product(const float *values, const uint32_t *columns, const float *x,
                               int rows, int per_row, float *out) {
  int row = thread_index();
  if (row >= rows)
    return;
  float sum = 0;
  for (int k = 0; k < per_row; k++)
    sum += values[k * rows + row] * x[row + columns[k * rows + row] % 64];
  out[row] = sum;
}

__global__ void bloom_lookup(const uint32_t *keys, const uint32_t *bits, int count, uint32_t size,
                             int hashes, float *out) {
  int i = thread_index(), found = 0;
  if (i >= count)
    return;
  for (int h = 0; h < hashes; h++) {
    uint32_t place = scramble(keys[i] + h) % size;
    found += bits[place / 32] >> place % 32 & 1;
  }
  out[i] = found;
}

__global__ void scan_blocks(const float *in, float *out) {
  extern __shared__ float sums[];
  sums[threadIdx.x] = in[thread_index()];
  for (int step = 1; step < blockDim.x; step *= 2) {
    __syncthreads();
    float before = threadIdx.x >= step ? sums[threadIdx.x - step] : 0;
    __syncthreads();
    sums[threadIdx.x] += before;
  }
  out[thread_index()] = sums[threadIdx.x];
}

__global__ void orbit(const float *in, int count, int steps, float time, float *out) {
  int i = thread_index();
  if (i >= count)
    return;
  float x = 1 + in[i], y = 0, vx = 0, vy = 0.8f, dt = time / steps;
  for (int step = 0; step < steps; step++) {
    float inverse = rsqrtf(x * x + y * y), pull = -dt * inverse * inverse * inverse;
    vx += pull * x, vy += pull * y;
    x += dt * vx, y += dt * vy;
  }
  out[i] = x + y;
}

__global__ void potential(const float4 *atoms, int atom_count, int side, float spacing,
                          float *out) {
  int i = thread_index();
  float x = i % side * spacing, y = i / side * spacing, energy = 0;
  for (int a = 0; a < atom_count; a++) {
    float dx = x - atoms[a].x, dy = y - atoms[a].y;
    energy += atoms[a].w * rsqrtf(dx * dx + dy * dy + atoms[a].z + 1);
  }
  out[i] = energy;
}

// The stride changes with each launch.
__global__ void butterfly(const float *in, int count, int stride, float *out) {
  int i = thread_index(), first = i / stride * 2 * stride + i % stride;
  if (first + stride < count) {
    out[first] = in[first] + in[first + stride];
    out[first + stride] = in[first] - in[first + stride];
  }
}

// Too large for the inliner while it does not know that the calls are hot.
__device__ void mix_state(uint32_t *state, uint32_t key) {
#pragma unroll
  for (int round = 0; round < 14; round++)
#pragma unroll
    for (int i = 0; i < 8; i++) {
      state[i] += state[(i + 1) % 8] ^ (key + round);
      state[(i + 3) % 8] ^= state[i] << 7 | state[i] >> 25;
      state[(i + 5) % 8] += scramble(state[i]) >> 3;
    }
}

__global__ void sponge(const uint32_t *keys, int count, float *out) {
  int i = thread_index();
  if (i >= count)
    return;
  uint32_t state[8] = {1, 2, 3, 4, 5, 6, 7, keys[i]};
  mix_state(state, keys[i]);
  mix_state(state, state[0]);
  out[i] = state[3] >> 16;
}

int main() {
  const int count = size(1 << 23, 1 << 13), few = count / 16;
  Buffer<float> in(count, fraction), out(count);
  Buffer<uint32_t> keys(count, scramble);

  const int cube = vary(size(200, 20), size(190, 18));
  bench("heat", out, [&] { heat<<<blocks_for(cube * cube * cube), BLOCK>>>(in, cube, 0.1f, out); });
  const int side = vary(size(2560, 64), size(2048, 80));
  bench("wave", out, [&] {
    wave<<<dim3(side / 16, side / 16), dim3(16, 16)>>>(in, in, side, side, vary(4, 3), out);
  });
  bench("assign_clusters", out, [&] {
    assign_clusters<<<blocks_for(few), BLOCK>>>(in, in, few, vary(6, 7), vary(20, 24), out);
  });
  bench("padded_product", out,
        [&] { padded_product<<<blocks_for(few), BLOCK>>>(in, keys, in, few, vary(14, 11), out); });
  bench("bloom_lookup", out, [&] {
    bloom_lookup<<<blocks_for(count / 4), BLOCK>>>(keys, keys, count / 4, vary(100003, 120011),
                                                   vary(5, 6), out);
  });
  const int block = vary(256, 128);
  bench("scan_blocks", out,
        [&] { scan_blocks<<<count / block, block, block * sizeof(float)>>>(in, out); });
  bench("orbit", out, [&] { orbit<<<blocks_for(few), BLOCK>>>(in, few, vary(300, 250), 2, out); });
  bench("potential", out, [&] {
    potential<<<few / BLOCK, BLOCK>>>((float4 *)in.data, vary(200, 180), vary(700, 600), 0.01f,
                                      out);
  });
  bench("butterfly", out, [&] {
    for (int stride = 32; stride <= 512; stride *= 2)
      butterfly<<<blocks_for(count / 2), BLOCK>>>(in, count, stride, out);
  });
  bench("sponge", out, [&] { sponge<<<blocks_for(few), BLOCK>>>(keys, few, out); });
}
