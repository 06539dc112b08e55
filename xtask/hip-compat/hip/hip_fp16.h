// clang 23 no longer declares the half-precision library functions, and the HIP 6.4 headers
// declare them only when they see no sign of clang's own declarations.
#pragma once

#if defined(__HIP__) && __clang_major__ >= 23
#include <hip/hip_common.h>
#pragma push_macro("__CLANG_HIP_RUNTIME_WRAPPER_INCLUDED__")
#undef __CLANG_HIP_RUNTIME_WRAPPER_INCLUDED__
#include <hip/amd_detail/hip_fp16_math_fwd.h>
#pragma pop_macro("__CLANG_HIP_RUNTIME_WRAPPER_INCLUDED__")
#endif

#include_next <hip/hip_fp16.h>
