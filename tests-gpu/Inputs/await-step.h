#pragma once

#include "read-file.h"
#include <glob.h>
#include <stdint.h>

static bool aDeviceFileHolds(uint64_t counter) {
  glob_t files;
  if (glob("gfx*.profraw", 0, nullptr, &files))
    return false;
  for (size_t index = 0; index < files.gl_pathc; ++index) {
    Contents profile = readFile(files.gl_pathv[index]);
    if (memmem(profile.bytes, profile.size, &counter, sizeof counter))
      return true;
  }
  return false;
}

// Waits, for 10 seconds at most, until a drain has written the count.
STEP(await) {
  for (int tries = 0; tries < 200 && !aDeviceFileHolds(number); ++tries)
    usleep(50000);
}
