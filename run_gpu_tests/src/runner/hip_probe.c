// Asks HIP for its GPUs, and answers as probe.rs does, which also defines the
// macros. It needs no header of HIP's.
#include <stdio.h>
#include <string.h>

int hipGetDeviceCount(int *count);
int GET_PROPERTIES(void *properties, int device);

static int failed(const char *function, int status) {
  if (status)
    printf("%s %s returned %d\n", status == NO_DEVICE ? "absent" : "failed", function, status);
  return status;
}

int main(void) {
  static _Alignas(16) char properties[PROPERTIES_SIZE];
  int count = 0;
  if (failed("hipGetDeviceCount", hipGetDeviceCount(&count)))
    return 0;
  printf("count %d\n", count);
  fflush(stdout);
  for (int device = 0; device < count; ++device) {
    if (failed("hipGetDeviceProperties", GET_PROPERTIES(properties, device)))
      return 0;
    const char *target = properties + TARGET_OFFSET;
    printf("gpu %.*s\n", (int)strcspn(target, ":"), target);
  }
}
