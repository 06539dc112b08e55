// Linked into every program that `instrument` builds.
#include <string.h>
#include <sys/random.h>

// Makes a run repeatable. Rust's hash maps take their keys from here, and the
// keys change which edges an input reaches.
ssize_t getrandom(void *buffer, size_t size, unsigned flags) {
  memset(buffer, 0, size);
  return size;
}

// Instrumented code registers its counters with libFuzzer, whose definitions
// replace these. They are for build scripts, which use our crates without it.
__attribute__((weak)) void __sanitizer_cov_8bit_counters_init() {}
__attribute__((weak)) void __sanitizer_cov_pcs_init() {}
