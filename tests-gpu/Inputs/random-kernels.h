// KERNELS random kernels, made from SEED at compile time, whose work depends on their launch values.
// Each result is held to the same code on the CPU.
//
// With no argument the program launches each kernel with its usual values, which trains it. With one
// it also launches each with every value changed in turn, so a copy that lacks a test goes wrong.

#ifdef __CUDA__
#define GPU(name) cuda##name
#define TO_HOST cudaMemcpyDeviceToHost
#else
#define GPU(name) hip##name
#endif

#if defined(__CUDA__) || defined(HIP_VERSION)
#define THREAD (threadIdx.y * blockDim.x + threadIdx.x)
#define BLOCK blockIdx.x
#define SIZES blockDim.x, blockDim.y, gridDim.x
#ifndef TO_HOST
#define TO_HOST hipMemcpyDeviceToHost
#endif
#else
#define COLUMNS __builtin_amdgcn_workgroup_size_x()
#define THREAD (__builtin_amdgcn_workitem_id_y() * COLUMNS + __builtin_amdgcn_workitem_id_x())
#define BLOCK __builtin_amdgcn_workgroup_id_x()
#define SIZES COLUMNS, __builtin_amdgcn_workgroup_size_y(), __builtin_amdgcn_grid_size_x() / COLUMNS
#define TO_HOST device_to_host
__device__ inline void __syncthreads() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
#endif

#define BOTH __attribute__((host, device))

extern "C" int printf(const char *, ...);

constexpr unsigned mostThreads = 512;

struct Inner {
  unsigned char flag;
  short small;
  float factor;
};

struct Fields {
  unsigned *out;
  unsigned size;
  Inner inner;
  unsigned long long wide;
  unsigned pair[2];
};

struct Values {
  Fields fields;
  unsigned divisor;
  int bound;
  bool isOn;
  double scale;
  unsigned columns, rows, blocks;
};

BOTH constexpr unsigned mix(unsigned x) {
  x = (x ^ x >> 15) * 0x2c1b3c6du + 1;
  return x ^ x >> 13;
}

// One of the launch values, which is never 0.
template <unsigned seed> BOTH unsigned number(unsigned x, const Values &values) {
  const Fields &fields = values.fields;
  const unsigned all[] = {fields.size,           fields.inner.flag,  unsigned(-fields.inner.small),
                          fields.pair[1],        fields.pair[x % 2], values.divisor,
                          values.columns,        values.rows,        values.blocks,
                          unsigned(values.bound)};
  return all[mix(seed + 9) % 10];
}

template <unsigned seed, int depth> BOTH unsigned work(unsigned x, const Values &values) {
  constexpr unsigned kind = depth == 0 ? mix(seed) % 5 : 5 + mix(seed) % 9;
  constexpr unsigned left = mix(seed + 1), right = mix(seed + 2);
  const unsigned n = number<seed>(x, values);
  x = mix(x);
  if constexpr (kind == 0) {
    return x / n + x % number<left>(x, values);
  } else if constexpr (kind == 1) {
    return int(x) / 2 / values.fields.inner.small;
  } else if constexpr (kind == 2) {
    return 77777777777ull * x % values.fields.wide;
  } else if constexpr (kind == 3) {
    // Both products are exact.
    return x + unsigned((x & 255) * values.fields.inner.factor + (x >> 24) * values.scale);
  } else if constexpr (kind == 4) {
    unsigned row[8] = {};
    for (int i = 0; i < values.bound; i++)
      row[i] = x >> i;
    return row[x % 8] + row[n % 8];
  } else if constexpr (kind == 5) {
    for (unsigned i = 0; i < n % 11; i++)
      x += work<left, depth - 1>(x + i, values);
  } else if constexpr (kind == 6) {
    const int centre = x >> 8;
    for (int i = centre - values.bound; i <= centre + values.bound; i++)
      x ^= work<left, depth - 1>(x + i, values);
  } else if constexpr (kind == 7) {
    for (unsigned half = values.columns / 8; half > 0; half /= 2)
      x += half * work<left, depth - 1>(x, values);
  } else if constexpr (kind == 8) {
    for (int i = 0; i < values.bound && x % 5; i++)
      x = work<left, depth - 1>(x, values);
  } else if constexpr (kind == 9) {
    for (unsigned i = x % 4; i < n % 13; i += values.rows)
      x += work<left, depth - 1>(x, values);
  } else if constexpr (kind == 10) {
    x = values.isOn ? work<left, depth - 1>(x, values) : work<right, depth - 1>(x, values);
  } else if constexpr (kind == 11) {
    x = x % 3 ? work<left, depth - 1>(x, values) : work<right, depth - 1>(x, values);
  } else if constexpr (kind == 12) {
    switch (n % 4) {
    case 0:
      return work<left, depth - 1>(x, values);
    case 2:
      x = ~x;
      [[fallthrough]];
    case 3:
      x += work<right, depth - 1>(x, values);
    }
  } else {
    x = work<right, depth - 1>(work<left, depth - 1>(x, values), values);
  }
  return x;
}

// Some kernels write to the structure that they were given, and some swap results through a barrier.
template <unsigned seed> constexpr bool writesFields = mix(seed + 3) % 4 == 0;
template <unsigned seed> constexpr bool swaps = mix(seed + 4) % 3 == 0;

template <unsigned seed> BOTH unsigned result(unsigned index, const Values &values) {
  return work<seed, 2>(index, values) + index / values.divisor;
}

template <unsigned seed>
__global__ void kernel(Fields fields, unsigned divisor, int bound, bool isOn, double scale) {
  __attribute__((shared)) static unsigned results[mostThreads];
  if constexpr (writesFields<seed>)
    fields.pair[THREAD % 2] += 2;
  const Values values{fields, divisor, bound, isOn, scale, SIZES};
  const unsigned index = BLOCK * values.columns * values.rows + THREAD;
  unsigned own = result<seed>(index, values);
  if constexpr (swaps<seed>) {
    results[THREAD] = own;
    __syncthreads();
    own = results[THREAD ^ 1];
  }
  fields.out[index] = own;
}

template <unsigned seed> bool isRight(const Values &values) {
  dim3 block(values.columns);
  block.y = values.rows;
  kernel<seed><<<values.blocks, block>>>(values.fields, values.divisor, values.bound, values.isOn,
                                         values.scale);
  unsigned found[mostThreads];
  bool isRight = !GPU(Memcpy)(found, values.fields.out, sizeof found, TO_HOST);
  for (unsigned index = 0; index < values.columns * values.rows * values.blocks; index++) {
    const unsigned source = index ^ swaps<seed>;
    Values own = values;
    own.fields.pair[source % 2] += 2 * writesFields<seed>;
    isRight &= found[index] == result<seed>(source, own);
  }
  return isRight;
}

constexpr int changes = 14;

// The usual values, with the one of this number changed.
template <unsigned seed> Values valuesOf(unsigned *out, int changed) {
  int place = 0;
  auto next = [&](unsigned range) {
    place++;
    return (mix(seed + place) % range + (place == changed)) % range + 1;
  };
  Values values{{out, next(1000), {}, next(100000), {next(30), next(30)}}};
  values.fields.inner = {(unsigned char)next(200), short(-next(300)), next(8) / 4.f};
  values.divisor = next(50), values.bound = next(4), values.isOn = next(2) == 1;
  values.scale = next(6) / 2., values.columns = 16 * next(4), values.rows = next(2);
  values.blocks = next(3);
  return values;
}

template <int count> int wrongLaunches(unsigned *out, bool triesOthers) {
  constexpr unsigned seed = mix(1000 * SEED + count);
  int wrong = 0;
  for (int changed = 0; changed <= (triesOthers ? changes : 0); changed++)
    if (!isRight<seed>(valuesOf<seed>(out, changed))) {
      printf("kernel<%u> is wrong with change %d\n", seed, changed);
      wrong++;
    }
  if constexpr (count > 1)
    wrong += wrongLaunches<count - 1>(out, triesOthers);
  return wrong;
}

int main(int count, char **) {
  unsigned *out;
  if (GPU(Malloc)(&out, mostThreads * sizeof *out))
    return 2;
  return wrongLaunches<KERNELS>(out, count > 1) != 0;
}
