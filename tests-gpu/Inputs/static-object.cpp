// A unit's kernels are registered after its own static objects are built, and
// dropped before they are destroyed. So this object is in a unit linked later.
#include <stdlib.h>

void launchOutsideMain(int blocks);

static void launchIfSet(const char *variable) {
  if (const char *blocks = getenv(variable))
    launchOutsideMain(atoi(blocks));
}

static struct Launcher {
  Launcher() { launchIfSet("BLOCKS_IN_CONSTRUCTOR"); }
  ~Launcher() { launchIfSet("BLOCKS_IN_DESTRUCTOR"); }
} launcher;
