#include "collatz.h"

#include <cstdio>

int main() {
  unsigned steps[100];
  if (!collatz_steps(steps, 100))
    return 1;
  std::printf("27 takes %u steps\n", steps[26]);
  return steps[26] == 111 ? 0 : 1;
}
