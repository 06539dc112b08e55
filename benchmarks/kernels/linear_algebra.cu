// Vectors, matrices and a Fourier transform.
#include "harness.h"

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

__global__ void sparse_product(const int *starts, const int *columns, const float *values,
                               const float *x, float *out) {
  int row = thread_index();
  float sum = 0;
  for (int i = starts[row]; i < starts[row + 1]; i++)
    sum += values[i] * x[columns[i]];
  out[row] = sum;
}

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

__global__ void fourier(const float *in, int points, int stages, float *out) {
  __shared__ float real[2 * BLOCK], imaginary[2 * BLOCK];
  for (int i = threadIdx.x; i < points; i += BLOCK) {
    int place = __brev(i) >> (32 - stages);
    real[place] = in[blockIdx.x * points + i];
    imaginary[place] = 0;
  }
  for (int half = 1; half < points; half *= 2) {
    __syncthreads();
    int turn = threadIdx.x & (half - 1), even = 2 * threadIdx.x - turn, odd = even + half;
    float sine, cosine;
    __sincosf(-3.14159265f * turn / half, &sine, &cosine);
    float x = cosine * real[odd] - sine * imaginary[odd];
    float y = sine * real[odd] + cosine * imaginary[odd];
    real[odd] = real[even] - x, imaginary[odd] = imaginary[even] - y;
    real[even] += x, imaginary[even] += y;
  }
  __syncthreads();
  for (int i = threadIdx.x; i < points; i += BLOCK)
    out[blockIdx.x * points + i] = hypotf(real[i], imaginary[i]);
}

int main() {
  const int n = 1 << 24, rows = 1 << 20;
  Buffer<float> x(n, fraction), y(n, [](uint32_t i) { return fraction(~i); });
  Buffer<int> starts(rows + 1, [](uint32_t i) { return i * 12 + scramble(i) % 12; });
  Buffer<int> columns(n, [](uint32_t i) { return i / 12 + scramble(i) % 256; });
  Buffer<float> large(n), sums(8192), products(rows);

  measure("stream", large, [&] { stream<<<n / BLOCK, BLOCK>>>(x, y, large, n); });
  measure("dot", sums, [&] { dot<<<1024, BLOCK>>>(x, y, sums, n); });
  measure("matrix_product", products,
          [&] { matrix_product<<<dim3(64, 64), dim3(TILE, TILE)>>>(x, y, products, 1024); });
  measure("sparse_product", products,
          [&] { sparse_product<<<rows / BLOCK, BLOCK>>>(starts, columns, x, y, products); });
  measure("transpose", large, [&] { transpose<<<dim3(128, 128), dim3(32, 8)>>>(x, large, 4096); });
  measure("fourier", large, [&] { fourier<<<n / 512, BLOCK>>>(x, 512, 9, large); });
}
