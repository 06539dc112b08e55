// Kernels that fill an array from each of rocRAND's generators, as its library's own do. They are
// only compiled, by `cargo xtask bench spills`.
#include <hip/hip_runtime.h>
#include <rocrand/rocrand_kernel.h>

enum Distribution { UNIFORM, NORMAL, LOG_NORMAL, POISSON };

template <typename State, Distribution distribution>
__global__ __launch_bounds__(256) void fill(State *states, double *out, size_t count, double mean) {
  const size_t thread = blockIdx.x * blockDim.x + threadIdx.x;
  State state = states[thread];
  for (size_t i = thread; i < count; i += gridDim.x * blockDim.x) {
    if constexpr (distribution == UNIFORM)
      out[i] = rocrand_uniform(&state);
    else if constexpr (distribution == NORMAL)
      out[i] = rocrand_normal(&state);
    else if constexpr (distribution == LOG_NORMAL)
      out[i] = rocrand_log_normal_double(&state, mean, 1);
    else
      out[i] = rocrand_poisson(&state, mean);
  }
  states[thread] = state;
}

#define FILL(generator, distribution)                                                              \
  template __global__ void fill<rocrand_state_##generator, distribution>(                          \
      rocrand_state_##generator *, double *, size_t, double);
#define KERNELS(generator)                                                                         \
  FILL(generator, UNIFORM)                                                                         \
  FILL(generator, NORMAL) FILL(generator, LOG_NORMAL) FILL(generator, POISSON)

KERNELS(xorwow)
KERNELS(mrg31k3p)
KERNELS(mrg32k3a)
KERNELS(philox4x32_10)
KERNELS(lfsr113)
KERNELS(threefry2x32_20)
KERNELS(threefry4x64_20)
