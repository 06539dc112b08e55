// A loop that the warp goes round together ends, though it starts with one that
// divides the warp. Its counts are those of the CPU.
//
// REQUIRES: cuda, nvptx, cuda-counters
// DEFINE: %{build} = %clangxx -O2 -fprofile-generate -mllvm -disable-preinline %s
// DEFINE: %{counts} = llvm-profdata merge --text --function='^_Z6nested' -o -
// RUN: env GPU_PGO_COUNTERS=wave %{build} --offload-arch=%cuda_arch -o %t -L%cuda_lib_path -lcudart_static
// RUN: env LLVM_PROFILE_FILE=profiles/host.profraw %run timeout 20 %t
// RUN: %{counts} profiles/sm_*.profraw > device.txt
// RUN: grep -qx 450 device.txt
// RUN: %{counts} profiles/host.profraw | diff - device.txt

constexpr unsigned blocks = 3, blockThreads = 150;

__host__ __device__ inline unsigned mix(unsigned state) {
  state *= 0x9e3779b1u;
  return state ^ (state >> 15);
}

__host__ __device__ unsigned nested(unsigned state, unsigned block) {
  for (int round = 0, rounds = 1 + mix(block + 7) % 4; round < rounds; round++) {
    do {
      state = state & 1 ? state >> 1 ^ 542 : state >> 1;
      state = mix(state + 263);
    } while ((state = mix(state + 1)) % 3 == 0);
  }
  return state;
}

__device__ unsigned results[blocks * blockThreads];

__global__ void everyIndex() {
  unsigned index = blockIdx.x * blockThreads + threadIdx.x;
  results[index] = nested(mix(index + 1), blockIdx.x);
}

int main() {
  unsigned found[blocks * blockThreads];
  everyIndex<<<blocks, blockThreads>>>();
  bool isWrong = cudaMemcpyFromSymbol(found, results, sizeof found);
  for (unsigned index = 0; index < blocks * blockThreads; ++index)
    isWrong |= found[index] != nested(mix(index + 1), index / blockThreads);
  return isWrong;
}
