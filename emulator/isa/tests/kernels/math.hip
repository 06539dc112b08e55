// The device library's mathematical functions, beside the CPU's in extended precision.
#include "defined.h"

#ifdef __HIP__
#define CALL(name, type, ...) __ocml_##name##_##type(__VA_ARGS__)
#else
#define CALL(name, type, ...) type(__builtin_##name##l(__VA_ARGS__))
#endif

#define UNARY(name, type)                                                                          \
  extern "C" DEVICE type __ocml_##name##_##type(type);                                             \
  INLINE u64 name##_##type(u64 a, u64, u64) { return bits(CALL(name, type, from<type>(a))); }
#define BINARY(name, type)                                                                         \
  extern "C" DEVICE type __ocml_##name##_##type(type, type);                                       \
  INLINE u64 name##_##type(u64 a, u64 b, u64) {                                                    \
    return bits(CALL(name, type, from<type>(a), from<type>(b)));                                   \
  }
#define EACH_TYPE(define, name) define(name, f32) define(name, f64)

// clang-format off
EACH_TYPE(UNARY, sin) EACH_TYPE(UNARY, cos) EACH_TYPE(UNARY, tan) EACH_TYPE(UNARY, asin) EACH_TYPE(UNARY, exp)
EACH_TYPE(UNARY, log) EACH_TYPE(UNARY, log1p) EACH_TYPE(UNARY, cbrt) EACH_TYPE(UNARY, tanh) EACH_TYPE(UNARY, erf)
EACH_TYPE(BINARY, pow) EACH_TYPE(BINARY, atan2) EACH_TYPE(BINARY, hypot) EACH_TYPE(BINARY, fmod)
UNARY(sin, f16) UNARY(exp, f16) UNARY(log, f16)

INLINE u64 divide_f32(u64 a, u64 b, u64) { return bits(from<f32>(a) / from<f32>(b)); }
INLINE u64 divide_f64(u64 a, u64 b, u64) { return bits(from<f64>(a) / from<f64>(b)); }

#define BOTH(X, name) X(name##_f32) X(name##_f64)
#define FUNCTIONS(X)                                                                                         \
  BOTH(X, sin) BOTH(X, cos) BOTH(X, tan) BOTH(X, asin) BOTH(X, exp) BOTH(X, log) BOTH(X, log1p) BOTH(X, cbrt) \
  BOTH(X, tanh) BOTH(X, erf) BOTH(X, pow) BOTH(X, atan2) BOTH(X, hypot) BOTH(X, fmod) BOTH(X, divide)        \
  X(sin_f16) X(exp_f16) X(log_f16)
// clang-format on
#include "functions.h"
