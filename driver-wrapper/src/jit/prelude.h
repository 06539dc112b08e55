// ROCm's compiler reads this ahead of each OpenCL or HIP source that a program builds while it runs.
// It stands in for the device library, which cannot be added to those links.
#pragma clang system_header

// With a `musttail` call behind a divergent branch, LLVM 21 mostly stops at "failed to annotate
// CFG", and counters bring that about. Without the promise it makes the tail calls that it can.
#define musttail nomerge

#ifdef __HIP__
#define GPU_PGO_KEPT __attribute__((device, used, no_profile_instrument_function))
#else
#define GPU_PGO_KEPT __attribute__((used, no_profile_instrument_function))
#endif

// In assembly, the table is the same in both languages, and ROCm's passes cannot drop or hide it.
// Its second name tells the runtime that no file holds this code object.
// No macro gives the compiler's raw version. The table says 10, whose records without bitmaps are
// also those of 9, and the runtime knows 11 by its uniform counters.
// It is in a function because clang 19 drops file-scope assembly from HIP device code.
GPU_PGO_KEPT static void __gpu_pgo_define_table(void) {
  __asm__(".ifndef __llvm_profile_sections\n"
          ".pushsection .data.rel.ro.gpu_pgo, \"awR\"\n"
          ".p2align 3\n"
          ".irp name, __llvm_profile_sections, __gpu_pgo_jit\n"
          ".weak \\name\n"
          ".protected \\name\n"
          ".type \\name, @object\n"
          ".size \\name, 72\n"
          "\\name:\n"
          ".endr\n"
          ".irp name, names, cnts, data, ucnts\n"
          ".weak __start___llvm_prf_\\name, __stop___llvm_prf_\\name\n"
          ".hidden __start___llvm_prf_\\name, __stop___llvm_prf_\\name\n"
          ".quad __start___llvm_prf_\\name, __stop___llvm_prf_\\name\n"
          ".endr\n"
          ".quad . + 8\n"
          ".quad 10\n"
          ".popsection\n"
          ".endif\n");
}

// The rest is for compilers that count through calls. The others leave it unused.
#ifdef __cplusplus
extern "C" {
#endif
#ifdef __HIP__
__attribute__((device, weak, used)) unsigned long __llvm_profile_raw_version = 10;
#define GPU_PGO_DEVICE __attribute__((device))
#else
#define GPU_PGO_DEVICE
#endif

// LLVM 18 has no builtin for it.
GPU_PGO_DEVICE unsigned __gpu_pgo_wave_size(void) __asm__("llvm.amdgcn.wavefrontsize");

typedef __attribute__((address_space(0))) unsigned long __gpu_pgo_counter;

// ROCm 10.0 has no uniform counters, and passes null.
GPU_PGO_KEPT __attribute__((weak)) void __llvm_profile_instrument_gpu(__gpu_pgo_counter *__count,
                                                                      __gpu_pgo_counter *__uniform,
                                                                      unsigned long __step) {
  __atomic_fetch_add(__count, __step, __ATOMIC_RELAXED);
  if (__uniform && __builtin_popcountl(__builtin_amdgcn_read_exec()) == __gpu_pgo_wave_size())
    __atomic_fetch_add(__uniform, __step, __ATOMIC_RELAXED);
}

GPU_PGO_KEPT __attribute__((weak)) int __llvm_profile_sampling_gpu(unsigned __bits) { return 1; }
#ifdef __cplusplus
}
#endif

#undef GPU_PGO_DEVICE
#undef GPU_PGO_KEPT
