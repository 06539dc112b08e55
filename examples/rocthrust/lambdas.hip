// Device lambdas in rocThrust's algorithms, written as Kokkos and RAJA programs write theirs.
#include <thrust/device_vector.h>
#include <thrust/sequence.h>
#include <thrust/transform.h>

#include <cstdio>
#include <vector>

#define LAMBDA [=] __host__ __device__

constexpr int size = 1000;

// One step of Collatz's sequence for each number. Those over `limit` are then cut down to it.
void step(thrust::device_vector<int> &numbers, int limit) {
  auto next = LAMBDA(int number) {
    if (number % 2 == 0) {
      return number / 2;
    }
    return 3 * number + 1;
  };
  thrust::transform(numbers.begin(), numbers.end(), numbers.begin(), next);

  // The host passes through this lambda, but no number is large enough for the GPU to run it.
  auto cut_down = LAMBDA(int number) {
    int surplus = number - limit;
    return number - surplus;
  };
  auto is_large = [=] __device__(int number) { return number > limit; };
  thrust::transform_if(numbers.begin(), numbers.end(), numbers.begin(), cut_down, is_large);
}

int main() {
  thrust::device_vector<int> numbers(size);
  thrust::sequence(numbers.begin(), numbers.end(), 1);
  step(numbers, 4 * size);

  std::vector<int> results(size);
  thrust::copy(numbers.begin(), numbers.end(), results.begin());
  for (int number = 1; number <= size; ++number) {
    if (results[number - 1] != (number % 2 == 0 ? number / 2 : 3 * number + 1)) {
      return 1;
    }
  }
  std::puts("as on the CPU");
}
