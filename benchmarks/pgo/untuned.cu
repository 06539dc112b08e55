// Kernels that no change to the specialiser has been made for. Once one has led to a change, move it to
// another file and write a new one.
#include "harness.h"

struct Picture {
  const float *pixels;
  int width, height;
  __device__ float at(int x, int y) const {
    return pixels[min(max(y, 0), height - 1) * width + min(max(x, 0), width - 1)];
  }
};

__global__ void resize(Picture in, int width, int height, float *out) {
  int i = thread_index();
  if (i >= width * height)
    return;
  float x = (i % width + 0.5f) * in.width / width, y = (i / width + 0.5f) * in.height / height;
  int left = x, top = y;
  float across = x - left, down = y - top;
  out[i] = (1 - down) * ((1 - across) * in.at(left, top) + across * in.at(left + 1, top)) +
           down * ((1 - across) * in.at(left, top + 1) + across * in.at(left + 1, top + 1));
}

__global__ void bilateral(Picture in, int radius, float spread, float contrast, float *out) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  float centre = in.at(x, y), sum = 0, total = 0;
  for (int down = -radius; down <= radius; down++)
    for (int right = -radius; right <= radius; right++) {
      float value = in.at(x + right, y + down), step = value - centre;
      float weight = expf(-(down * down + right * right) / spread - step * step / contrast);
      sum += weight * value;
      total += weight;
    }
  out[y * in.width + x] = sum / total;
}

__global__ void patches(const float *in, int count, int side, int window, int stride, int across,
                        float *out) {
  for (int i = thread_index(); i < count; i += gridDim.x * blockDim.x) {
    int x = i % across, y = i / across % across, plane = i / across / across;
    const float *corner = in + (plane * side + y * stride) * side + x * stride;
    float *column = out + (plane * window * window * across + y) * across + x;
    for (int row = 0; row < window; row++)
      for (int k = 0; k < window; k++, column += across * across)
        *column = corner[row * side + k];
  }
}

__global__ void filter(const float *signal, const float *taps, int count, int length, float *out) {
  int i = thread_index();
  if (i + length > count)
    return;
  float sum = 0;
  for (int k = 0; k < length; k++)
    sum += taps[k] * signal[i + k];
  out[i] = sum;
}

__global__ void small_products(const float *left, const float *right, int count, int side,
                               float *out) {
  int i = thread_index();
  if (i >= count)
    return;
  int matrix = i / (side * side) * side * side, row = i / side % side, column = i % side;
  float sum = 0;
  for (int k = 0; k < side; k++)
    sum += left[matrix + row * side + k] * right[matrix + k * side + column];
  out[i] = sum;
}

__global__ void bin_values(const float *in, int count, int bins, float low, float high, int *out) {
  extern __shared__ int own[];
  for (int bin = threadIdx.x; bin < bins; bin += blockDim.x)
    own[bin] = 0;
  __syncthreads();
  for (int i = thread_index(); i < count; i += gridDim.x * blockDim.x)
    atomicAdd(&own[min(int((in[i] - low) / (high - low) * bins), bins - 1)], 1);
  __syncthreads();
  for (int bin = threadIdx.x; bin < bins; bin += blockDim.x)
    atomicAdd(&out[bin], own[bin]);
}

__global__ void modular_power(const uint32_t *bases, int count, uint32_t exponent, uint64_t modulus,
                              int *out) {
  int i = thread_index();
  if (i >= count)
    return;
  uint64_t result = 1, square = bases[i] % modulus;
  for (uint32_t rest = exponent; rest; rest /= 2) {
    if (rest & 1)
      result = result * square % modulus;
    square = square * square % modulus;
  }
  out[i] = result;
}

__global__ void row_maxima(const float *in, int width, float *out) {
  extern __shared__ float most[];
  float own = 0;
  for (int i = threadIdx.x; i < width; i += blockDim.x)
    own = fmaxf(own, in[blockIdx.x * width + i]);
  most[threadIdx.x] = own;
  for (int step = 1; step < blockDim.x; step *= 2) {
    __syncthreads();
    if (threadIdx.x % (2 * step) == 0)
      most[threadIdx.x] = fmaxf(most[threadIdx.x], most[threadIdx.x + step]);
  }
  if (threadIdx.x == 0)
    out[blockIdx.x] = most[0];
}

__global__ void shortest_paths(const float *in, int nodes, int through, float *out) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  out[y * nodes + x] = fminf(in[y * nodes + x], in[y * nodes + through] + in[through * nodes + x]);
}

__global__ void matches(const uint32_t *text, const uint32_t *pattern, int count, int length,
                        int allowed, int *out) {
  int i = thread_index(), wrong = 0;
  if (i + length > count)
    return;
  for (int k = 0; k < length && wrong <= allowed; k++)
    wrong += (text[i + k] & 3) != (pattern[k] & 3);
  out[i] = wrong <= allowed;
}

__global__ void spins(const uint32_t *in, int width, int height, int colour, float heat, int *out) {
  int i = thread_index(), x = i % width, y = i / width;
  if (y >= height || (x + y) % 2 != colour)
    return;
  auto spin = [=](int u, int v) { return int(in[v % height * width + u % width] & 2) - 1; };
  int around = spin(x + 1, y) + spin(x + width - 1, y) + spin(x, y + 1) + spin(x, y + height - 1);
  out[i] = spin(x, y) * around < heat;
}

__global__ void tree_price(const float *spots, int count, int steps, float up, float *out) {
  int i = thread_index();
  if (i >= count)
    return;
  float values[17];
  for (int k = 0; k <= steps; k++)
    values[k] = fmaxf(spots[i] * (1 + up * (2 * k - steps)) - 0.5f, 0);
  for (int level = steps; level > 0; level--)
    for (int k = 0; k < level; k++)
      values[k] = 0.49f * values[k] + 0.5f * values[k + 1];
  out[i] = values[0];
}

int main() {
  const int count = size(1 << 23, 1 << 13), few = count / 8, grid = blocks_for(count);
  Buffer<float> in(count, fraction), out(count);
  Buffer<uint32_t> keys(count, scramble);
  Buffer<int> integers(count);
  const int side = vary(size(1920, 48), size(1760, 64));
  const Picture picture{in, side, side};
  const dim3 tiles(side / 16, side / 16), tile(16, 16);

  const int larger = side * 4 / 3;
  bench("resize", out,
        [&] { resize<<<blocks_for(larger * larger), BLOCK>>>(picture, larger, larger, out); });
  bench("bilateral", out, [&] { bilateral<<<tiles, tile>>>(picture, vary(2, 3), 8, 0.3f, out); });
  const int plane = vary(31, 35), across = plane / 2,
            corners = few / across / across * across * across;
  bench("patches", out, [&] {
    patches<<<blocks_for(corners / 2), BLOCK>>>(in, corners / 2, plane, 3, 2, across, out);
  });
  bench("filter", out, [&] { filter<<<grid, BLOCK>>>(in, in, count, vary(21, 17), out); });
  const int order = vary(6, 5), entries = count / (order * order) * order * order;
  bench("small_products", out,
        [&] { small_products<<<grid, BLOCK>>>(in, in, entries, order, out); });
  const int bins = vary(200, 300);
  bench("bin_values", integers, [&] {
    bin_values<<<grid / 16, BLOCK, bins * sizeof(int)>>>(in, count, bins, 0, vary(1.f, 2.f),
                                                         integers);
  });
  bench("modular_power", integers, [&] {
    modular_power<<<blocks_for(few), BLOCK>>>(keys, few, vary(65537, 40961),
                                              vary(998244353, 754974721), integers);
  });
  const int width = vary(1000, 900), block = vary(256, 128);
  bench("row_maxima", out,
        [&] { row_maxima<<<count / width, block, block * sizeof(float)>>>(in, width, out); });
  bench("shortest_paths", out, [&] {
    for (int through = 0; through < 4; through++)
      shortest_paths<<<tiles, tile>>>(in, side, through, out);
  });
  bench("matches", integers,
        [&] { matches<<<grid, BLOCK>>>(keys, keys, count, vary(24, 20), vary(3, 4), integers); });
  bench("spins", integers, [&] {
    for (int colour = 0; colour < 2; colour++)
      spins<<<blocks_for(side * side), BLOCK>>>(keys, side, side, colour, 1.5f, integers);
  });
  bench("tree_price", out,
        [&] { tree_price<<<blocks_for(few), BLOCK>>>(in, few, vary(12, 14), 0.02f, out); });
}
