// Counts kept in registers are exact past 2^32, in whole and in partial warps.
//
// REQUIRES: cuda, nvptx, cuda-counters
// DEFINE: %{build} = %clangxx --offload-arch=%cuda_arch -O3 -fprofile-instr-generate %s -L%cuda_lib_path -lcudart_static
// RUN: %{build} -o %t
// RUN: env GPU_PGO_COUNTERS=hit %{build} -o %t.hit

// 100,000 threads make 50,000 rounds of 8 steps. 2 of the steps take the first branch, and 1 round
// in 5 the second.
// DEFINE: %{counts} = bash %S/../Inputs/scenario.sh "Long loops" \
// DEFINE:   rounds=100000,5000000000,40000000000,10000000000,1000000000
// RUN: %{counts} -- %run %t
// RUN: %{counts} -- %run %t.hit

__device__ unsigned results[100];

extern "C" __global__ void rounds(unsigned count) {
  unsigned state = threadIdx.x;
  for (unsigned round = 0; round < count; ++round) {
    for (unsigned step = 0; step < 8; ++step)
      if ((round + step + threadIdx.x / 48) % 8 < 2)
        state = state * 5 + step;
    if ((round + threadIdx.x) % 5 == 0)
      state ^= state >> 3;
  }
  results[threadIdx.x] = state;
}

int main() {
  rounds<<<1000, 100>>>(50000);
  return cudaGetLastError() || cudaDeviceSynchronize();
}
