// Physics and finance.
#include "harness.h"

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

int main() {
  const int n = 1 << 24, few = 1 << 22, rows = 1 << 20, bodies = 1 << 15, molecules = 1 << 18;
  Buffer<float> x(n, fraction), y(n, [](uint32_t i) { return fraction(~i); });
  Buffer<int> neighbours(n, [=](uint32_t i) { return (i + scramble(i) % 512) % molecules; });
  Buffer<float> large(n), pulls(bodies), energies(molecules), medium(few);
  Buffer<int> short_list(rows);
  const float4 *atoms = reinterpret_cast<float4 *>(x.data);

  measure("n_body", pulls, [&] { n_body<<<bodies / BLOCK, BLOCK>>>(x, bodies, pulls); });
  measure("pair_forces", energies,
          [&] { pair_forces<<<molecules / BLOCK, BLOCK>>>(atoms, neighbours, 64, energies); });
  measure("kepler", medium, [&] { kepler<<<few / BLOCK, BLOCK>>>(x, medium); });
  measure("option_price", large, [&] { option_price<<<n / BLOCK, BLOCK>>>(x, y, n, large); });
  measure("monte_carlo", short_list,
          [&] { monte_carlo<<<rows / BLOCK, BLOCK>>>(256, short_list); });
}
