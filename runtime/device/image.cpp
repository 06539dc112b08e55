// Tells the runtime where an AMD code object keeps its profile.
//
// Every definition is weak, so that it yields to the compiler's or to a toolchain's own device library.

#define HIDDEN __attribute__((weak, visibility("hidden")))
#define EXPORTED extern __attribute__((weak, used, retain, visibility("protected")))

// The linker defines the bounds of the sections that exist. The others stay null.
#define DECLARE_SECTION(name) extern HIDDEN char __start_##name[], __stop_##name[]
#define BOUNDS(name) {__start_##name, __stop_##name}

using u64 = unsigned long long;

struct Bounds {
  const char *start, *stop;
};

// LLVM's table. It has no size field, so it can never grow.
struct Sections {
  Bounds names, counters, data, uniform_counters;
  const u64 *version;
};

// What LLVM's table lacks. Fields are only ever appended.
struct Image {
  u64 size;
  Bounds bitmaps, spread_counters;
  const char *file_name;
  Bounds launch_values;
};

extern "C" {

DECLARE_SECTION(__llvm_prf_names);
DECLARE_SECTION(__llvm_prf_cnts);
DECLARE_SECTION(__llvm_prf_data);
DECLARE_SECTION(__llvm_prf_ucnts);
DECLARE_SECTION(__llvm_prf_bits);
DECLARE_SECTION(__gpu_pgo_spread);
DECLARE_SECTION(__gpu_pgo_values);

extern HIDDEN const char __llvm_profile_filename[];

// Front-end instrumentation leaves the version word to the library.
#if FOR_OPENMP
// OpenMP's offload library writes a profile of its own if it finds LLVM's table, and from LLVM 21 to 22 it
// fails on a version word that it cannot read. So the table has a name like a unit's. LLVM's name is
// taken and hidden, or the link would get that from a toolchain's device library.
EXPORTED u64 __llvm_profile_raw_version = RAW_VERSION;
HIDDEN char __llvm_profile_sections;
#define TABLE __llvm_profile_sections_openmp
#else
HIDDEN u64 __llvm_profile_raw_version = RAW_VERSION;
#define TABLE __llvm_profile_sections
#endif

EXPORTED const Sections TABLE = {
    .names = BOUNDS(__llvm_prf_names),
    .counters = BOUNDS(__llvm_prf_cnts),
    .data = BOUNDS(__llvm_prf_data),
    .uniform_counters = BOUNDS(__llvm_prf_ucnts),
    .version = &__llvm_profile_raw_version,
};

EXPORTED const Image __gpu_pgo_image = {
    .size = sizeof(Image),
    .bitmaps = BOUNDS(__llvm_prf_bits),
    .spread_counters = BOUNDS(__gpu_pgo_spread),
    .file_name = __llvm_profile_filename,
    .launch_values = BOUNDS(__gpu_pgo_values),
};
}
