// A check on the others: the counting code has never been changed to suit these.
#include "harness.h"

constexpr int BLOCK = 256;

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

__global__ void compaction(const float *in, float least, float *out) {
  __shared__ int kept[BLOCK];
  float value = in[thread_index()];
  kept[threadIdx.x] = value >= least;
  for (int gap = 1; gap < blockDim.x; gap *= 2) {
    __syncthreads();
    int earlier = threadIdx.x >= gap ? kept[threadIdx.x - gap] : 0;
    __syncthreads();
    kept[threadIdx.x] += earlier;
  }
  if (value >= least)
    out[blockIdx.x * BLOCK + kept[threadIdx.x] - 1] = value;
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

__global__ void pair_forces(const float4 *atoms, const int *neighbours, int count, float *out) {
  float4 own = atoms[thread_index()];
  float energy = 0;
  for (int i = 0; i < count; i++) {
    float4 other = atoms[neighbours[i * gridDim.x * BLOCK + thread_index()]];
    float x = own.x - other.x, y = own.y - other.y, z = own.z - other.z;
    float square = x * x + y * y + z * z;
    if (square > 0.01f && square < 0.5f) {
      float inverse = 0.01f / square, sixth = inverse * inverse * inverse;
      energy += sixth * (1 - sixth);
    }
  }
  out[thread_index()] = energy;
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

__global__ void max_pool(const float *in, int side, int window, float *out) {
  int x = thread_index() % (side / 2) * 2, y = thread_index() / (side / 2) * 2;
  float most = 0;
  for (int row = y; row < min(y + window, side); row++)
    for (int column = x; column < min(x + window, side); column++)
      most = fmaxf(most, in[row * side + column]);
  out[thread_index()] = most;
}

__global__ void kepler(const float *in, float *out) {
  double mean = 6.28 * in[2 * thread_index()], eccentricity = 0.9 * in[2 * thread_index() + 1];
  double angle = eccentricity < 0.8 ? mean : 3.14;
  for (int round = 0; round < 50; round++) {
    double step = (angle - eccentricity * sin(angle) - mean) / (1 - eccentricity * cos(angle));
    angle -= step;
    if (fabs(step) < 1e-9)
      break;
  }
  out[thread_index()] = angle;
}

__device__ uint32_t rotate(uint32_t word, int bits) { return word << bits | word >> (32 - bits); }

__global__ void cipher(const uint32_t *in, int rounds, uint32_t *out) {
  uint32_t a = in[thread_index()], b = ~a, c = thread_index(), d = 1;
  for (int round = 0; round < rounds; round++) {
    a += b, d = rotate(d ^ a, 16);
    c += d, b = rotate(b ^ c, 12);
    a += b, d = rotate(d ^ a, 8);
    c += d, b = rotate(b ^ c, 7);
    if (round % 4 == 3)
      a ^= round;
  }
  out[thread_index()] = a ^ b ^ c ^ d;
}

int main() {
  const int n = 1 << 24, few = 1 << 22, rows = 1 << 18;
  Buffer<float> x(n, fraction);
  Buffer<uint32_t> words(few, scramble), hidden(few);
  Buffer<int> neighbours(n, [=](uint32_t i) { return (i + scramble(i) % 512) % rows; });
  Buffer<float> large(n), packed(n), medium(few), small(rows);
  Buffer<int> found(rows);
  const float4 *atoms = reinterpret_cast<float4 *>(x.data);

  measure("fourier", large, [&] { fourier<<<n / 512, BLOCK>>>(x, 512, 9, large); });
  measure("compaction", packed, [&] { compaction<<<n / BLOCK, BLOCK>>>(x, 0.5f, packed); });
  measure("tree_walk", found, [&] { tree_walk<<<rows / BLOCK, BLOCK>>>(x, 1 << 16, x, found); });
  measure("pair_forces", small,
          [&] { pair_forces<<<rows / BLOCK, BLOCK>>>(atoms, neighbours, 64, small); });
  measure("top_four", small, [&] { top_four<<<rows / BLOCK, BLOCK>>>(x, 64, small); });
  measure("max_pool", medium, [&] { max_pool<<<few / BLOCK, BLOCK>>>(x, 4096, 3, medium); });
  measure("kepler", medium, [&] { kepler<<<few / BLOCK, BLOCK>>>(x, medium); });
  measure("cipher", hidden, [&] { cipher<<<few / BLOCK, BLOCK>>>(words, 80, hidden); });
}
