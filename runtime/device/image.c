// Tells the runtime where an AMD code object keeps its profile.
//
// Every definition is weak, so that it yields to the compiler's or to a toolchain's own device library.

#define HIDDEN __attribute__((weak, visibility("hidden")))
#define EXPORTED __attribute__((weak, used, retain, visibility("protected")))

// The linker defines the bounds of the sections that exist. The others stay null.
#define DECLARE_SECTION(name) extern HIDDEN char __start_##name[], __stop_##name[]
#define BOUNDS(name) {__start_##name, __stop_##name}

typedef unsigned long long u64;

struct bounds {
  const char *start, *stop;
};

DECLARE_SECTION(__llvm_prf_names);
DECLARE_SECTION(__llvm_prf_cnts);
DECLARE_SECTION(__llvm_prf_data);
DECLARE_SECTION(__llvm_prf_ucnts);
DECLARE_SECTION(__llvm_prf_bits);
DECLARE_SECTION(__gpu_pgo_spread);

extern HIDDEN const char __llvm_profile_filename[];

// Front-end instrumentation leaves the version word to the library.
HIDDEN u64 __llvm_profile_raw_version = RAW_VERSION;

// LLVM's table. It has no size field, so it can never grow.
EXPORTED const struct {
  struct bounds names, counters, data, uniform_counters;
  const u64 *version;
} __llvm_profile_sections = {
    .names = BOUNDS(__llvm_prf_names),
    .counters = BOUNDS(__llvm_prf_cnts),
    .data = BOUNDS(__llvm_prf_data),
    .uniform_counters = BOUNDS(__llvm_prf_ucnts),
    .version = &__llvm_profile_raw_version,
};

// What LLVM's table lacks. Fields are only ever appended.
EXPORTED const struct image {
  u64 size;
  struct bounds bitmaps, spread_counters;
  const char *file_name;
} __gpu_pgo_image = {
    .size = sizeof(struct image),
    .bitmaps = BOUNDS(__llvm_prf_bits),
    .spread_counters = BOUNDS(__gpu_pgo_spread),
    .file_name = __llvm_profile_filename,
};
