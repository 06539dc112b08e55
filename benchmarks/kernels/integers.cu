// Number theory, hashing, and an interpreter: integer arithmetic with little memory traffic.
#include "harness.h"

__global__ void collatz(int *out, int n) {
  int i = thread_index();
  if (i >= n)
    return;
  uint64_t value = i + 1;
  int steps = 0;
  while (value != 1) {
    if (value % 2)
      value = 3 * value + 1;
    else
      value /= 2;
    steps++;
  }
  out[i] = steps;
}

__global__ void primes(int *out) {
  uint32_t number = 2 * thread_index() + 3;
  bool is_prime = true;
  for (uint32_t divisor = 3; is_prime && divisor * divisor <= number; divisor += 2)
    if (number % divisor == 0)
      is_prime = false;
  out[thread_index()] = is_prime;
}

__global__ void checksum(const uint32_t *words, int count, uint32_t *out) {
  __shared__ uint32_t table[BLOCK];
  uint32_t entry = threadIdx.x;
  for (int bit = 0; bit < 8; bit++)
    entry = entry & 1 ? entry >> 1 ^ 0xedb88320 : entry >> 1;
  table[threadIdx.x] = entry;
  __syncthreads();
  uint32_t sum = ~0u;
  for (int i = 0; i < count; i++) {
    sum ^= words[i * gridDim.x * BLOCK + thread_index()];
    for (int byte = 0; byte < 4; byte++)
      sum = table[sum & 255] ^ sum >> 8;
  }
  out[thread_index()] = ~sum;
}

__device__ uint32_t rotate(uint32_t word, int bits) { return word << bits | word >> (32 - bits); }

__global__ void cipher(const uint32_t *in, int rounds, uint32_t *out) {
  uint32_t a = in[thread_index()], b = ~a, c = thread_index(), d = 1;
  for (int round = 0; round < rounds; round++) {
    a += b, d = rotate(d ^ a, 16);
    c += d, b = rotate(b ^ c, 12);
    a += b, d = rotate(d ^ a, 8);
    c += d, b = rotate(b ^ c, 7);
    if (round % 4 == 3)
      a ^= round;
  }
  out[thread_index()] = a ^ b ^ c ^ d;
}

constexpr int PROGRAM = 1024;

__global__ void interpreter(const int *program, int steps, uint32_t *out) {
  uint32_t a = scramble(thread_index()), b = 1;
  int at = blockIdx.x;
  for (int step = 0; step < steps; step++) {
    int word = program[at++ % PROGRAM], operand = word >> 3;
    switch (word & 7) {
    case 0:
      a += operand;
      break;
    case 1:
      a = a * 33 + b;
      break;
    case 2:
      b ^= a >> (operand & 15);
      break;
    case 3:
      if (a % 64 == 0)
        at += operand;
      break;
    case 4:
      a = scramble(a);
      break;
    case 5:
      b = a < b ? a : b + 1;
      break;
    case 6:
      if (a % 1024 == 1)
        step = steps;
      break;
    default:
      b += a / (operand + 1);
    }
  }
  out[thread_index()] = a ^ b;
}

int main() {
  const int n = 1 << 24, few = 1 << 22, rows = 1 << 20;
  Buffer<uint32_t> words(n, scramble);
  Buffer<int> program(PROGRAM, [](uint32_t i) { return scramble(i) % 512; });
  Buffer<int> integers(few), short_list(rows);
  Buffer<uint32_t> sums(rows / 4), hidden(few), states(rows);

  measure("collatz", integers, [&] { collatz<<<few / BLOCK, BLOCK>>>(integers, few); });
  measure("primes", short_list, [&] { primes<<<rows / BLOCK, BLOCK>>>(short_list); });
  measure("checksum", sums, [&] { checksum<<<rows / 4 / BLOCK, BLOCK>>>(words, 64, sums); });
  measure("cipher", hidden, [&] { cipher<<<few / BLOCK, BLOCK>>>(words, 80, hidden); });
  measure("interpreter", states,
          [&] { interpreter<<<rows / BLOCK, BLOCK>>>(program, 64, states); });
}
