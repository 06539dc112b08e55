// Functions that call themselves, and divide the warp afterwards, count as they do on the CPU. That
// holds in relocatable code too.
//
// REQUIRES: cuda, nvptx, cuda-counters
// DEFINE: %{build} = %clangxx --offload-arch=%cuda_arch -O2 -fprofile-instr-generate %s \
// DEFINE:   -o %t -L%cuda_lib_path -lcudart_static
// DEFINE: %{counts} = llvm-profdata merge --text --function=descend -o -
// DEFINE: %{check} = rm -rf profiles && env LLVM_PROFILE_FILE=profiles/host.profraw %run %t && \
// DEFINE:   %{counts} profiles/sm_*.profraw > device.txt && grep -qx 1350 device.txt && \
// DEFINE:   %{counts} profiles/host.profraw | diff - device.txt
// RUN: %{build}
// RUN: %{check}
// RUN: %{build} -fgpu-rdc
// RUN: %{check}
// RUN: env GPU_PGO_COUNTERS=hit %{build} -fgpu-rdc
// RUN: %{check}

// Each thread makes three calls of each recursive function.
constexpr unsigned blocks = 3, blockThreads = 150, depth = 2;

__host__ __device__ inline unsigned mix(unsigned state) {
  state *= 0x9e3779b1u;
  return state ^ (state >> 15);
}

// With its counters first, `ptxas` 13.0 keeps the address of those of `descend` in a register that the
// warp shares.
__host__ __device__ __attribute__((noinline)) unsigned settle(unsigned state) {
  while (state % 3)
    state = mix(state + 1);
  return state;
}

__host__ __device__ __attribute__((noinline)) unsigned descend(unsigned state, unsigned common,
                                                               int left) {
  if (left > 0)
    state += descend(state, common, left - 1);
  for (int round = 0, rounds = 1 + common % 4; round < rounds; round++)
    state = mix(state + 710);
  unsigned reason;
  for (int tries = 3; state++, (reason = 11, !((common >> 16) % 2 || (state >> 3) % 4 == 0)) &&
                                   (reason = 4, tries-- > 0);)
    state = state * 69069 + 1;
  for (unsigned rest = reason % 3; rest; rest--)
    state = mix(state);
  return state;
}

struct Path {
  unsigned steps[6];
};

template <typename T> __host__ __device__ __attribute__((noinline)) T descendBy(T path, int left) {
  if (left > 0)
    path.steps[left] += descendBy(path, left - 1).steps[0];
  while (path.steps[0] % 3)
    path.steps[0] = mix(path.steps[0] + path.steps[left]);
  return path;
}

__host__ __device__ unsigned both(unsigned index) {
  unsigned state = descend(settle(index + 1), mix(index / blockThreads + 7), depth);
  return descendBy(Path{{state, 1, 2}}, depth).steps[0];
}

__device__ unsigned results[blocks * blockThreads];

__global__ void everyIndex() {
  unsigned index = blockIdx.x * blockThreads + threadIdx.x;
  results[index] = both(index);
}

int main() {
  unsigned found[blocks * blockThreads];
  everyIndex<<<blocks, blockThreads>>>();
  bool isWrong = cudaMemcpyFromSymbol(found, results, sizeof found);
  for (unsigned index = 0; index < blocks * blockThreads; ++index)
    isWrong |= found[index] != both(index);
  return isWrong;
}
