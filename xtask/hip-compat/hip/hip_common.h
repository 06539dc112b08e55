// The HIP 6.4 headers predate clang 22 and 23. This adds what they expect of the compiler.
#pragma once

#if defined(__HIP__) && !defined(__AMDGCN_WAVEFRONT_SIZE)
#if defined(__GFX10__) || defined(__GFX11__) || defined(__GFX12__)
#define __AMDGCN_WAVEFRONT_SIZE 32
#else
#define __AMDGCN_WAVEFRONT_SIZE 64
#endif
#endif

#if defined(__HIP__) && __clang_major__ >= 23
#define __ocml_floor_f64 __builtin_floor
#define __ocml_rint_f64 __builtin_rint
#define __ocml_ceil_f64 __builtin_ceil
#define __ocml_fma_f32 __builtin_fmaf
#define __ocml_exp_f32 __builtin_expf
#define __ocml_exp2_f32 __builtin_exp2f
#define __ocml_exp10_f32 __builtin_exp10f
#define __ocml_log_f32 __builtin_logf
#define __ocml_log2_f32 __builtin_log2f
#define __ocml_log10_f32 __builtin_log10f
#endif

#include_next <hip/hip_common.h>

// clang 23 no longer declares the half-precision library functions, and the headers declare them
// only when they see no sign of clang's own declarations.
#if defined(__HIP__) && __clang_major__ >= 23
#pragma push_macro("__CLANG_HIP_RUNTIME_WRAPPER_INCLUDED__")
#undef __CLANG_HIP_RUNTIME_WRAPPER_INCLUDED__
#include <hip/amd_detail/hip_fp16_math_fwd.h>
#pragma pop_macro("__CLANG_HIP_RUNTIME_WRAPPER_INCLUDED__")
#endif
