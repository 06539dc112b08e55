#pragma once

#include "steps.h"

struct Contents {
  char *bytes;
  size_t size;
};

static Contents readFile(const char *path) {
  FILE *file = fopen(path, "rb");
  REQUIRE(file && fseek(file, 0, SEEK_END) == 0);
  size_t size = ftell(file);
  char *bytes = static_cast<char *>(malloc(size));
  rewind(file);
  REQUIRE(fread(bytes, 1, size, file) == size);
  fclose(file);
  return {bytes, size};
}
