#define KERNEL in_other_unit
#include "kernel.h"
#include "shared-template.h"

void launchFromOtherUnit(int blocks) {
  in_other_unit<<<blocks, blockThreads>>>();
  every<5><<<blocks, blockThreads>>>();
}
