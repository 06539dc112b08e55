// Kernels with a thread for each pixel of a picture, or each cell of a grid.
#include "harness.h"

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

__global__ void convolution(const float *in, int side, int radius, float *out) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  float sum = 0;
  for (int row = y - radius; row <= y + radius; row++)
    for (int column = x - radius; column <= x + radius; column++)
      if (row >= 0 && row < side && column >= 0 && column < side)
        sum += in[row * side + column];
  out[y * side + x] = sum;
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

int main() {
  const int n = 1 << 24, few = 1 << 22, side = 2048;
  Buffer<float> x(n, fraction);
  Buffer<int> cells(n, [](uint32_t i) { return scramble(i) % 3 == 0; });
  Buffer<Sphere> spheres(32, [](uint32_t i) {
    auto place = [=](int axis) { return 3 * fraction(4 * i + axis) - 1.5f; };
    return Sphere{{place(0), place(1), place(2) + 1}, 0.15f + 0.25f * fraction(4 * i + 3)};
  });
  Buffer<float> large(n), floats(few);
  Buffer<int> integers(few), next_cells(n);

  measure("stencil", large, [&] { stencil<<<dim3(128, 512), dim3(32, 8)>>>(x, large, 4096); });
  measure("convolution", floats,
          [&] { convolution<<<dim3(64, 256), dim3(32, 8)>>>(x, 2048, 3, floats); });
  measure("life", next_cells,
          [&] { life<<<dim3(128, 512), dim3(32, 8)>>>(cells, 4096, next_cells); });
  measure("mandelbrot", integers, [&] { mandelbrot<<<few / BLOCK, BLOCK>>>(integers, side, 256); });
  measure("ray_tracer", floats,
          [&] { ray_tracer<<<few / BLOCK, BLOCK>>>(spheres, 32, side, floats); });
}
