// Kernels of every linkage, lambdas, virtual and indirect calls, and a copy of
// unknown size, with either kind of instrumentation.
//
// REQUIRES: cuda, nvptx, cuda-counters
// DEFINE: %{scenario} = bash %S/../Inputs/scenario.sh
// DEFINE: %{build} = %clangxx --offload-arch=%cuda_arch %s -L%cuda_lib_path -lcudart_static
// RUN: %{build} -O2 -fprofile-generate -o %t.ir
// RUN: %{build} -O0 -fprofile-generate -o %t.unoptimised
// RUN: %{build} -O2 -g -fprofile-instr-generate -o %t.front-end

// DEFINE: %{counts} = _Z9templatedIiEvT_=100 _Z8ordinaryv=200 _Z5twicei=25 _ZN4Even4callEi=50 _ZN3Odd4callEi=50
// RUN: %{scenario} "IR counters" level=IR %{counts} -- %run %t.ir
// RUN: %{scenario} "IR counters at -O0" level=IR %{counts} -- %run %t.unoptimised
// RUN: %{scenario} "Front-end counters" level=Front-end %{counts} _ZL5localv=300 -- %run %t.front-end

#include <new>

__device__ int results[100];
__device__ char bytes[100][8];

template <class Number> __global__ void templated(Number number) { results[threadIdx.x] = number; }
__global__ void ordinary() { atomicAdd(&results[threadIdx.x], 1); }
static __global__ void local() { atomicAdd(&results[threadIdx.x], 1); }

inline __device__ __noinline__ int twice(int number) { return 2 * number; }
__device__ int (*volatile indirect)(int) = twice;

struct Base {
  __device__ virtual int call(int number) { return number; }
};
struct Even : Base {
  __device__ __noinline__ int call(int number) override { return number + 2; }
};
struct Odd : Base {
  __device__ __noinline__ int call(int number) override { return number + 1; }
};

template <class Function> __global__ void apply(Function function) {
  results[threadIdx.x] = function(results[threadIdx.x]);
}

int main() {
  templated<<<1, 100>>>(5);
  ordinary<<<2, 100>>>();
  local<<<3, 100>>>();
  apply<<<1, 100>>>([] __device__(int number) {
    Even even;
    Odd odd;
    Base *volatile either = threadIdx.x % 2 ? static_cast<Base *>(&odd) : &even;
    __builtin_memcpy(bytes[threadIdx.x], "1234567", threadIdx.x % 8);
    return either->call(threadIdx.x < 25 ? indirect(number) : number);
  });
  int found[100];
  return cudaMemcpyFromSymbol(found, results, sizeof found) || found[0] != 22 || found[99] != 11;
}
