// Rust's hash maps take their keys from getrandom, and the keys change which
// edges an input reaches. With this one linked in, a run can be repeated.
#include <string.h>
#include <sys/random.h>

ssize_t getrandom(void *buffer, size_t size, unsigned flags) {
  memset(buffer, 0, size);
  return size;
}
