// Operators of a neural network, for tensors of any shape.
#include "harness.h"

struct Shape {
  int batch, channels, height, width;
  __host__ __device__ int count() const { return batch * channels * height * width; }
};

__global__ void add_bias(const float *in, const float *bias, int count, int inner, int channels,
                         float *out) {
  int i = thread_index();
  if (i < count)
    out[i] = in[i] + bias[i / inner % channels];
}

__global__ void channels_last(const float *in, Shape shape, float *out) {
  int i = thread_index();
  if (i >= shape.count())
    return;
  int c = i % shape.channels, rest = i / shape.channels;
  int x = rest % shape.width, y = rest / shape.width % shape.height;
  int n = rest / shape.width / shape.height;
  out[i] = in[((n * shape.channels + c) * shape.height + y) * shape.width + x];
}

__global__ void average_pool(const float *in, Shape shape, int window, int stride, int padding,
                             int side, float *out) {
  int i = thread_index();
  if (i >= shape.batch * shape.channels * side * side)
    return;
  int left = i % side * stride - padding, top = i / side % side * stride - padding;
  const float *plane = in + i / side / side * shape.height * shape.width;
  float sum = 0;
  for (int y = max(top, 0); y < min(top + window, shape.height); y++)
    for (int x = max(left, 0); x < min(left + window, shape.width); x++)
      sum += plane[y * shape.width + x];
  out[i] = sum / (window * window);
}

__global__ void depthwise(const float *in, const float *filters, Shape shape, int window,
                          float *out) {
  int i = thread_index();
  if (i >= shape.count())
    return;
  int x = i % shape.width, y = i / shape.width % shape.height;
  int plane = i / shape.width / shape.height;
  const float *filter = filters + plane % shape.channels * window * window;
  float sum = 0;
  for (int row = 0; row < window; row++)
    for (int column = 0; column < window; column++) {
      int v = y + row - window / 2, u = x + column - window / 2;
      if (v >= 0 && v < shape.height && u >= 0 && u < shape.width)
        sum += filter[row * window + column] * in[(plane * shape.height + v) * shape.width + u];
    }
  out[i] = sum;
}

__device__ float block_sum(float value, float *shared) {
  shared[threadIdx.x] = value;
  __syncthreads();
  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    if (threadIdx.x < half)
      shared[threadIdx.x] += shared[threadIdx.x + half];
    __syncthreads();
  }
  return shared[0];
}

__global__ void rms_norm(const float *in, const float *gain, int width, float epsilon, float *out) {
  extern __shared__ float shared[];
  const float *row = in + blockIdx.x * width;
  float squares = 0;
  for (int i = threadIdx.x; i < width; i += blockDim.x)
    squares += row[i] * row[i];
  float scale = rsqrtf(block_sum(squares, shared) / width + epsilon);
  for (int i = threadIdx.x; i < width; i += blockDim.x)
    out[blockIdx.x * width + i] = row[i] * scale * gain[i];
}

__global__ void linear(const float *in, const float *weights, int rows, int inputs, int outputs,
                       float *out) {
  int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row >= rows || column >= outputs)
    return;
  float sum = 0;
  for (int k = 0; k < inputs; k++)
    sum += in[row * inputs + k] * weights[k * outputs + column];
  out[row * outputs + column] = sum;
}

__global__ void rotary(const float *in, int pairs, int head_pairs, int heads, float base,
                       float *out) {
  int i = thread_index();
  if (i >= pairs)
    return;
  int position = i / head_pairs / heads % 512;
  float angle = position * powf(base, -float(i % head_pairs) / head_pairs);
  float sine = sinf(angle), cosine = cosf(angle), a = in[2 * i], b = in[2 * i + 1];
  out[2 * i] = a * cosine - b * sine + 2;
  out[2 * i + 1] = a * sine + b * cosine + 2;
}

__global__ void activation(const float *in, int count, int kind, float slope, float *out) {
  int i = thread_index();
  if (i >= count)
    return;
  float x = in[i] - 0.3f;
  switch (kind) {
  case 0:
    out[i] = fmaxf(x, 0);
    break;
  case 1:
    out[i] = x > 0 ? x : slope * x;
    break;
  case 2:
    out[i] = x / (1 + expf(-x));
    break;
  default:
    out[i] = tanhf(x);
  }
}

__global__ void scale(const float *in, int count, float factor, float *out) {
  for (int i = thread_index(); i < count; i += gridDim.x * blockDim.x)
    out[i] = factor * in[i];
}

struct Strided {
  int rank;
  long sizes[4], strides[4];
};

__global__ void contiguous(const float *in, Strided view, long count, float *out) {
  long i = thread_index(), rest = i, offset = 0;
  if (i >= count)
    return;
#pragma unroll
  for (int axis = 0; axis < 4; axis++) {
    if (axis == view.rank)
      break;
    offset += rest % view.sizes[axis] * view.strides[axis];
    rest /= view.sizes[axis];
  }
  out[i] = in[offset];
}

// As Kokkos and Thrust launch everything.
template <typename Body> __global__ void for_each(int count, Body body) {
  if (thread_index() < count)
    body(thread_index());
}

int main() {
  const int side = vary(size(56, 14), size(60, 15));
  const Shape shape{size(32, 1), vary(size(64, 12), size(48, 10)), side, side};
  const int count = shape.count(), grid = blocks_for(count);
  Buffer<float> in(count, fraction), weights(1 << 16, fraction), out(count);
  const float *from = in;
  float *to = out;

  bench("add_bias", out,
        [&] { add_bias<<<grid, BLOCK>>>(in, weights, count, side * side, shape.channels, out); });
  bench("channels_last", out, [&] { channels_last<<<grid, BLOCK>>>(in, shape, out); });
  bench("average_pool", out, [&] {
    average_pool<<<blocks_for(count / 4), BLOCK>>>(in, shape, vary(3, 4), 2, 1, side / 2, out);
  });
  bench("depthwise", out, [&] { depthwise<<<grid, BLOCK>>>(in, weights, shape, vary(3, 5), out); });
  const int width = vary(768, 640), block = vary(256, 128);
  bench("rms_norm", out, [&] {
    rms_norm<<<count / width, block, block * sizeof(float)>>>(in, weights, width, 1e-5f, out);
  });
  const int inputs = vary(48, 40), outputs = 32, rows = count / inputs;
  bench("linear", out, [&] {
    linear<<<dim3(1, blocks_for(rows, 8)), dim3(32, 8)>>>(in, weights, rows, inputs, outputs, out);
  });
  bench("rotary", out, [&] {
    rotary<<<blocks_for(count / 2), BLOCK>>>(in, count / 2, vary(40, 48), 12, 1e4f, out);
  });
  bench("activation", out, [&] { activation<<<grid, BLOCK>>>(in, count, vary(1, 2), 0.1f, out); });
  bench("scale", out, [&] { scale<<<grid / 4, BLOCK>>>(in, count, vary(2.f, 3.f), out); });
  const Strided view{3, {side, count / side / side, side}, {1, side * side, side}};
  bench("contiguous", out, [&] { contiguous<<<grid, BLOCK>>>(in, view, count, out); });
  const int groups = vary(4, 2);
  auto shuffle = [=] __device__(int i) {
    int plane = side * side, channel = i / plane % shape.channels;
    int other = channel % groups * (shape.channels / groups) + channel / groups;
    to[i] = from[i + (other - channel) * plane];
  };
  bench("channel_shuffle", out, [&] { for_each<<<grid, BLOCK>>>(count, shuffle); });
}
