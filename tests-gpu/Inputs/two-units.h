// The steps of a program that is linked with other-unit.hip.
#pragma once

#include "hip-steps.h"
#include "shared-template.h"

STEP(other_unit) {
  launchFromOtherUnit(number);
  finish();
}

STEP(template_here) {
  every<5><<<number, blockThreads>>>();
  finish();
}
