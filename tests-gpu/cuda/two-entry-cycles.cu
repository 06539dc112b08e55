// Loops that a goto enters in the middle count as they do on the CPU.
//
// REQUIRES: cuda, nvptx, cuda-counters
// DEFINE: %{build} = %clangxx -O3 -fprofile-instr-generate %s
// DEFINE: %{counts} = llvm-profdata merge --text --function=tangled -o -
// RUN: %{build} --offload-arch=%cuda_arch -o %t -L%cuda_lib_path -lcudart_static
// RUN: env LLVM_PROFILE_FILE=profiles/host.profraw %run %t
// RUN: %{counts} profiles/sm_*.profraw > device.txt
// RUN: grep -qx 450 device.txt
// RUN: %{counts} profiles/host.profraw | diff - device.txt

constexpr unsigned blocks = 3, blockThreads = 150;

__host__ __device__ inline unsigned mix(unsigned state) {
  state *= 0x9e3779b1u;
  return state ^ (state >> 15);
}

__host__ __device__ unsigned tangled(unsigned state) {
  for (int round = 0, rounds = 2 + (state >> 8) % 3; round < rounds; round++) {
    if ((state >> 3) % 199 != 0)
      goto first;
    do {
      state ^= state >> 5;
    first:
      state = mix(state + 67);
    } while (state % 2);
  }
  if ((state >> 13) % 199 == 0 && state % 5 == 0)
    goto second;
  do {
    state ^= state >> 5;
  second:
    state = mix(state + 136);
  } while (state % 2);
  return state;
}

__device__ unsigned results[blocks * blockThreads];

__global__ void everyIndex() {
  unsigned index = blockIdx.x * blockThreads + threadIdx.x;
  results[index] = tangled(mix(index + 1));
}

int main() {
  unsigned found[blocks * blockThreads];
  everyIndex<<<blocks, blockThreads>>>();
  bool isWrong = cudaMemcpyFromSymbol(found, results, sizeof found);
  for (unsigned index = 0; index < blocks * blockThreads; ++index)
    isWrong |= found[index] != tangled(mix(index + 1));
  return isWrong;
}
