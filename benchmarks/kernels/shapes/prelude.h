// What the kernels of the costly shapes need to build as CUDA, and as HIP with no header.
//
// Each is launched in blocks of 256 threads. `in` has twice `count` random words, `out` has room for
// `count`, and `size` is 3, which the compiler cannot know.
#pragma once

#ifdef __HIP__
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define THREAD int(__builtin_amdgcn_workitem_id_x())
#define GROUP int(__builtin_amdgcn_workgroup_id_x())
#define BARRIER()                                                                                  \
  (__builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"), __builtin_amdgcn_s_barrier(),            \
   __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"))
#else
#define THREAD int(threadIdx.x)
#define GROUP int(blockIdx.x)
#define BARRIER() __syncthreads()
#endif

constexpr int THREADS = 256;

#define INDEX (GROUP * THREADS + THREAD)
#define KERNEL(name)                                                                               \
  extern "C" __global__ void name(const unsigned *__restrict in, unsigned *__restrict out,         \
                                  int count, int size)
