// ROCm's compiler reads this ahead of each OpenCL or HIP source that a program builds while it runs.
// It stands in for the device library, which cannot be added to those links.
#pragma clang system_header

#if __clang_major__ >= 23
#define GPU_PGO_RAW_VERSION "11"
#else
#define GPU_PGO_RAW_VERSION "10"
#endif

// In assembly, the table is the same in both languages, and ROCm's passes cannot drop or hide it.
// The section's name tells the runtime that no file holds this code object.
__asm__(".ifndef __llvm_profile_sections\n"
        ".pushsection __gpu_pgo_jit, \"awR\"\n"
        ".p2align 3\n"
        ".weak __llvm_profile_sections\n"
        ".protected __llvm_profile_sections\n"
        ".type __llvm_profile_sections, @object\n"
        ".size __llvm_profile_sections, 72\n"
        "__llvm_profile_sections:\n"
        ".irp name, names, cnts, data, ucnts\n"
        ".weak __start___llvm_prf_\\name, __stop___llvm_prf_\\name\n"
        ".hidden __start___llvm_prf_\\name, __stop___llvm_prf_\\name\n"
        ".quad __start___llvm_prf_\\name, __stop___llvm_prf_\\name\n"
        ".endr\n"
        ".quad . + 8\n"
        ".quad " GPU_PGO_RAW_VERSION "\n"
        ".popsection\n"
        ".endif\n");
#undef GPU_PGO_RAW_VERSION

#if __clang_major__ >= 23
#ifdef __HIP__
#define GPU_PGO_ENTRY extern "C" __attribute__((device, weak, used, no_profile_instrument_function))
#else
#define GPU_PGO_ENTRY __attribute__((weak, used, no_profile_instrument_function))
#endif
typedef __attribute__((address_space(0))) unsigned long __gpu_pgo_counter;

GPU_PGO_ENTRY void __llvm_profile_instrument_gpu(__gpu_pgo_counter *__count,
                                                 __gpu_pgo_counter *__uniform,
                                                 unsigned long __step) {
  __atomic_fetch_add(__count, __step, __ATOMIC_RELAXED);
  if (__uniform &&
      __builtin_popcountl(__builtin_amdgcn_read_exec()) == __builtin_amdgcn_wavefrontsize())
    __atomic_fetch_add(__uniform, __step, __ATOMIC_RELAXED);
}

GPU_PGO_ENTRY int __llvm_profile_sampling_gpu(unsigned __bits) { return 1; }
#undef GPU_PGO_ENTRY
#endif
