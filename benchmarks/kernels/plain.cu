// Kernels as people write them, of many shapes.
#include "harness.h"

constexpr int BLOCK = 256;

__global__ void stream(const float *x, const float *y, float *out, int n) {
  int i = thread_index();
  if (i < n)
    out[i] = 2.5f * x[i] + y[i];
}

__global__ void dot(const float *x, const float *y, float *out, int n) {
  float sum = 0;
  for (int i = thread_index(); i < n; i += gridDim.x * blockDim.x)
    sum += x[i] * y[i];
  for (int offset = 16; offset > 0; offset /= 2)
    sum += __shfl_down_sync(~0u, sum, offset);
  if (threadIdx.x % 32 == 0)
    out[thread_index() / 32] = sum;
}

__global__ void collatz(int *out, int n) {
  int i = thread_index();
  if (i >= n)
    return;
  uint64_t value = i + 1;
  int steps = 0;
  while (value != 1) {
    if (value % 2)
      value = 3 * value + 1;
    else
      value /= 2;
    steps++;
  }
  out[i] = steps;
}

__global__ void mandelbrot(int *out, int side, int limit) {
  int i = thread_index();
  float cx = 3.0f * (i % side) / side - 2, cy = 3.0f * (i / side) / side - 1.5f;
  float x = 0, y = 0;
  int steps = 0;
  // Fused by hand, so that every build rounds alike and takes the same branches.
  while (steps < limit && fmaf(x, x, y * y) < 4) {
    float next = fmaf(x, x, fmaf(-y, y, cx));
    y = fmaf(2 * x, y, cy);
    x = next;
    steps++;
  }
  out[i] = steps;
}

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

constexpr int TILE = 16;

__global__ void matrix_product(const float *a, const float *b, float *out, int n) {
  __shared__ float left[TILE][TILE], right[TILE][TILE];
  int x = threadIdx.x, y = threadIdx.y;
  int row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;
  float sum = 0;
  for (int start = 0; start < n; start += TILE) {
    left[y][x] = start + x < n ? a[row * n + start + x] : 0;
    right[y][x] = start + y < n ? b[(start + y) * n + column] : 0;
    __syncthreads();
    for (int k = 0; k < TILE; k++)
      sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  out[row * n + column] = sum;
}

__global__ void stencil(const float *in, float *out, int side) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= side || y >= side)
    return;
  float sum = 4 * in[y * side + x];
  if (x > 0)
    sum += in[y * side + x - 1];
  if (x < side - 1)
    sum += in[y * side + x + 1];
  if (y > 0)
    sum += in[(y - 1) * side + x];
  if (y < side - 1)
    sum += in[(y + 1) * side + x];
  out[y * side + x] = sum / 8;
}

constexpr int BINS = 256;

__global__ void histogram(const float *values, int n, int *out) {
  __shared__ int bins[BINS];
  for (int bin = threadIdx.x; bin < BINS; bin += blockDim.x)
    bins[bin] = 0;
  __syncthreads();
  for (int i = thread_index(); i < n; i += gridDim.x * blockDim.x)
    if (values[i] < 0.9f)
      atomicAdd(&bins[int(values[i] * BINS)], 1);
  __syncthreads();
  for (int bin = threadIdx.x; bin < BINS; bin += blockDim.x)
    if (bins[bin])
      atomicAdd(&out[bin], bins[bin]);
}

constexpr int PROGRAM = 1024;

__global__ void interpreter(const int *program, int steps, uint32_t *out) {
  uint32_t a = scramble(thread_index()), b = 1;
  int at = blockIdx.x;
  for (int step = 0; step < steps; step++) {
    int word = program[at++ % PROGRAM], operand = word >> 3;
    switch (word & 7) {
    case 0:
      a += operand;
      break;
    case 1:
      a = a * 33 + b;
      break;
    case 2:
      b ^= a >> (operand & 15);
      break;
    case 3:
      if (a % 64 == 0)
        at += operand;
      break;
    case 4:
      a = scramble(a);
      break;
    case 5:
      b = a < b ? a : b + 1;
      break;
    case 6:
      if (a % 1024 == 1)
        step = steps;
      break;
    default:
      b += a / (operand + 1);
    }
  }
  out[thread_index()] = a ^ b;
}

struct Vector {
  float x, y, z;
  __device__ Vector operator+(Vector o) const { return {x + o.x, y + o.y, z + o.z}; }
  __device__ Vector operator*(float k) const { return {x * k, y * k, z * k}; }
  __device__ float operator*(Vector o) const { return x * o.x + y * o.y + z * o.z; }
};

struct Sphere {
  Vector centre;
  float radius;

  __device__ float distance(Vector from, Vector along) const {
    Vector offset = from + centre * -1;
    float half = offset * along, square = half * half - offset * offset + radius * radius;
    if (square < 0)
      return -1;
    return -half - sqrtf(square);
  }
};

__global__ void ray_tracer(const Sphere *spheres, int count, int side, float *out) {
  int i = thread_index();
  Vector from{0, 0, -3}, along{float(i % side) / side - 0.5f, float(i / side) / side - 0.5f, 1};
  along = along * rsqrtf(along * along);
  float light = 0, strength = 1;
  for (int bounce = 0; bounce < 4; bounce++) {
    int nearest = -1;
    float least = 1e9f;
    for (int s = 0; s < count; s++) {
      float distance = spheres[s].distance(from, along);
      if (distance > 1e-3f && distance < least) {
        least = distance;
        nearest = s;
      }
    }
    if (nearest < 0)
      break;
    from = from + along * least;
    Vector normal = (from + spheres[nearest].centre * -1) * (1 / spheres[nearest].radius);
    if (normal.y > 0)
      light += strength * normal.y;
    along = along + normal * (-2 * (along * normal));
    strength /= 2;
  }
  out[i] = light;
}

__global__ void sparse_product(const int *starts, const int *columns, const float *values,
                               const float *x, float *out) {
  int row = thread_index();
  float sum = 0;
  for (int i = starts[row]; i < starts[row + 1]; i++)
    sum += values[i] * x[columns[i]];
  out[row] = sum;
}

__global__ void bitonic_sort(const int *in, int *out) {
  __shared__ int keys[BLOCK];
  int me = threadIdx.x;
  keys[me] = in[thread_index()];
  __syncthreads();
  for (int size = 2; size <= blockDim.x; size *= 2)
    for (int stride = size / 2; stride > 0; stride /= 2) {
      int other = me ^ stride;
      if (other > me && (keys[me] > keys[other]) == ((me & size) == 0)) {
        int kept = keys[me];
        keys[me] = keys[other];
        keys[other] = kept;
      }
      __syncthreads();
    }
  out[thread_index()] = keys[me];
}

__device__ int tree_sum(uint32_t node, int depth) {
  if (depth == 0 || node % 8 == 0)
    return node % 5;
  return tree_sum(scramble(node), depth - 1) ^ (2 * tree_sum(scramble(node + 1), depth - 1));
}

__global__ void recursion(int *out, int depth) {
  out[thread_index()] = tree_sum(scramble(thread_index()), depth);
}

int main() {
  const int n = 1 << 24, few = 1 << 22, side = 2048, rows = 1 << 20;
  Buffer<float> x(n, fraction), y(n, [](uint32_t i) { return fraction(~i); });
  Buffer<int> sorted(few, [](uint32_t i) { return 2 * i; });
  Buffer<int> keys(few, [=](uint32_t i) { return scramble(i) % (2 * few); });
  Buffer<int> program(PROGRAM, [](uint32_t i) { return scramble(i) % 512; });
  Buffer<Sphere> spheres(32, [](uint32_t i) {
    auto place = [=](int axis) { return 3 * fraction(4 * i + axis) - 1.5f; };
    return Sphere{{place(0), place(1), place(2) + 1}, 0.15f + 0.25f * fraction(4 * i + 3)};
  });
  Buffer<int> starts(rows + 1, [](uint32_t i) { return i * 12 + scramble(i) % 12; });
  Buffer<int> columns(n, [](uint32_t i) { return i / 12 + scramble(i) % 256; });
  Buffer<float> large(n), floats(few), sums(8192), products(rows);
  Buffer<int> integers(few), bins(BINS);
  Buffer<uint32_t> states(rows);

  measure("stream", large, [&] { stream<<<n / BLOCK, BLOCK>>>(x, y, large, n); });
  measure("dot", sums, [&] { dot<<<1024, BLOCK>>>(x, y, sums, n); });
  measure("collatz", integers, [&] { collatz<<<few / BLOCK, BLOCK>>>(integers, few); });
  measure("mandelbrot", integers, [&] { mandelbrot<<<few / BLOCK, BLOCK>>>(integers, side, 256); });
  measure("search", integers, [&] { search<<<few / BLOCK, BLOCK>>>(sorted, few, keys, integers); });
  measure("matrix_product", products,
          [&] { matrix_product<<<dim3(64, 64), dim3(TILE, TILE)>>>(x, y, products, 1024); });
  measure("stencil", large, [&] { stencil<<<dim3(128, 512), dim3(32, 8)>>>(x, large, 4096); });
  measure("histogram", bins, [&] { histogram<<<1024, BLOCK>>>(x, n, bins); });
  measure("interpreter", states,
          [&] { interpreter<<<rows / BLOCK, BLOCK>>>(program, 64, states); });
  measure("ray_tracer", floats,
          [&] { ray_tracer<<<few / BLOCK, BLOCK>>>(spheres, 32, side, floats); });
  measure("sparse_product", products,
          [&] { sparse_product<<<rows / BLOCK, BLOCK>>>(starts, columns, x, y, products); });
  measure("bitonic_sort", integers, [&] { bitonic_sort<<<few / BLOCK, BLOCK>>>(keys, integers); });
  measure("recursion", integers, [&] { recursion<<<rows / BLOCK, BLOCK>>>(integers, 5); });
}
