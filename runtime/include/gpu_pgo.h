/* The C API of the gpu-pgo runtime. A program needs none of it: device profiles are written when
 * an image is unloaded, and at exit.
 *
 * LLVM's __llvm_profile_write_file, __llvm_profile_dump, __llvm_profile_reset_counters and
 * __llvm_profile_set_filename, from <profile/instr_prof_interface.h>, reach device counts too.
 * The first two also return -1 if some of those could not be written. */
#ifndef GPU_PGO_H
#define GPU_PGO_H

#ifdef __cplusplus
extern "C" {
#endif

/* Waits for running kernels, then adds the counts that are new since the last call to the device
 * profiles, for HIP, OpenCL and CUDA alike. Any thread may call it, at any time and often.
 * Returns 0, or -1 if some counts could not be written; a line on stderr then says why. */
int __llvm_profile_hip_collect_device_data(void);

/* Code that clang generates calls these two, with the host variables that stand for a unit's
 * table of sections and for each kernel's part of them. */
void __llvm_profile_offload_register_shadow_variable(void *shadow);
void __llvm_profile_offload_register_section_shadow_variable(void *shadow);

/* For programs written against LLVM's profile_rocm. Modules are found without the first. The
 * second collects, as __llvm_profile_hip_collect_device_data does. */
void __llvm_profile_offload_register_dynamic_module(int load_status, void **module,
                                                    const void *image);
void __llvm_profile_offload_unregister_dynamic_module(void *module);

#ifdef __cplusplus
}
#endif

#endif
