// A unit with no kernel, which only relocatable code can call.
extern "C" __device__ void elsewhere(int number) {
  if (number % 2 == 0)
    asm volatile("");
}
