// Sorting, merging, filtering and binning.
#include "harness.h"

__global__ void bitonic_sort(const int *in, int *out) {
  __shared__ int keys[BLOCK];
  int me = threadIdx.x;
  keys[me] = in[thread_index()];
  __syncthreads();
  for (int size = 2; size <= blockDim.x; size *= 2)
    for (int stride = size / 2; stride > 0; stride /= 2) {
      int other = me ^ stride;
      if (other > me && (keys[me] > keys[other]) == ((me & size) == 0)) {
        int kept = keys[me];
        keys[me] = keys[other];
        keys[other] = kept;
      }
      __syncthreads();
    }
  out[thread_index()] = keys[me];
}

__global__ void merge_runs(const int *left, const int *right, int length, int *out) {
  left += thread_index() * length, right += thread_index() * length;
  out += 2 * thread_index() * length;
  for (int i = 0, j = 0; i + j < 2 * length;) {
    if (j == length || (i < length && left[i] <= right[j])) {
      out[i + j] = left[i];
      i++;
    } else {
      out[i + j] = right[j];
      j++;
    }
  }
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

constexpr int BINS = 256;

__global__ void histogram(const float *values, int n, int *out) {
  __shared__ int bins[BINS];
  for (int bin = threadIdx.x; bin < BINS; bin += blockDim.x)
    bins[bin] = 0;
  __syncthreads();
  for (int i = thread_index(); i < n; i += gridDim.x * blockDim.x)
    if (values[i] < 0.9f)
      atomicAdd(&bins[int(values[i] * BINS)], 1);
  __syncthreads();
  for (int bin = threadIdx.x; bin < BINS; bin += blockDim.x)
    if (bins[bin])
      atomicAdd(&out[bin], bins[bin]);
}

int main() {
  const int n = 1 << 24, few = 1 << 22;
  Buffer<float> x(n, fraction);
  Buffer<int> keys(few, [=](uint32_t i) { return scramble(i) % (2 * few); });
  Buffer<int> left(few, [](uint32_t i) { return 8 * i + scramble(i) % 8; });
  Buffer<int> right(few, [](uint32_t i) { return 8 * i + scramble(~i) % 8; });
  Buffer<float> packed(n);
  Buffer<int> integers(few), merged(2 * few), bins(BINS);

  measure("bitonic_sort", integers, [&] { bitonic_sort<<<few / BLOCK, BLOCK>>>(keys, integers); });
  measure("merge_runs", merged,
          [&] { merge_runs<<<few / 16 / BLOCK, BLOCK>>>(left, right, 16, merged); });
  measure("compaction", packed, [&] { compaction<<<n / BLOCK, BLOCK>>>(x, 0.5f, packed); });
  measure("histogram", bins, [&] { histogram<<<1024, BLOCK>>>(x, n, bins); });
}
