// A program that knows nothing of GPUs and calls libraries that do.
#include "await-step.h"
#include <dlfcn.h>

static struct {
  const char *path;
  void *handle;
} libraries[8];
static int libraryCount;

static void open(const char *path, int scope) {
  void *handle = dlopen(path, RTLD_NOW | scope);
  if (!handle)
    fprintf(stderr, "%s\n", dlerror());
  REQUIRE(handle && libraryCount < 8);
  libraries[libraryCount++] = {path, handle};
}

STEP(open) { open(text, RTLD_LOCAL); }
STEP(open_global) { open(text, RTLD_GLOBAL); }
STEP(open_deep) { open(text, RTLD_DEEPBIND); }

STEP(close) {
  int index = 0;
  while (strcmp(libraries[index].path, text))
    ++index;
  REQUIRE(dlclose(libraries[index].handle) == 0);
  libraries[index] = libraries[--libraryCount];
}

// Profiling must not keep a library loaded that would have gone without it.
STEP(is_unloaded) { expect(!dlopen(text, RTLD_NOW | RTLD_NOLOAD), "the library stays loaded"); }

static void launch(const char *name, int blocks) {
  void *launcher = dlsym(RTLD_DEFAULT, name);
  for (int index = 0; !launcher && index < libraryCount; ++index)
    launcher = dlsym(libraries[index].handle, name);
  REQUIRE(launcher && reinterpret_cast<int (*)(int)>(launcher)(blocks) == 0);
}

STEP(first) { launch("launch_first", number); }
STEP(second) { launch("launch_second", number); }
