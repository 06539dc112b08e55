// Operations for generated programs, with every case defined so that the CPU and the GPU must agree.
#pragma once
#include "prelude.h"

using u8x4 = u8 __attribute__((ext_vector_type(4)));
using u16x2 = u16 __attribute__((ext_vector_type(2)));
using i16x2 = i16 __attribute__((ext_vector_type(2)));
using f16x2 = f16 __attribute__((ext_vector_type(2)));
using f32x2 = f32 __attribute__((ext_vector_type(2)));

// A NaN's sign and payload are not defined.
template <class T> INLINE T tidy(T value) { return value == value ? value : T(3); }
INLINE f16x2 tidy(f16x2 value) { return {tidy<f16>(value.x), tidy<f16>(value.y)}; }
INLINE f32x2 tidy(f32x2 value) { return {tidy<f32>(value.x), tidy<f32>(value.y)}; }
INLINE u8x4 tidy(u8x4 value) { return value; }
INLINE u16x2 tidy(u16x2 value) { return value; }
INLINE i16x2 tidy(i16x2 value) { return value; }

template <int Size> struct Unsigned;
template <> struct Unsigned<1> {
  using Type = u8;
};
template <> struct Unsigned<2> {
  using Type = u16;
};
template <> struct Unsigned<4> {
  using Type = u32;
};
template <> struct Unsigned<8> {
  using Type = u64;
};
template <class T> using Bits = typename Unsigned<sizeof(T)>::Type;

template <class T> INLINE T from(u64 bits) { return tidy(__builtin_bit_cast(T, Bits<T>(bits))); }
template <class T> INLINE u64 bits(T value) { return __builtin_bit_cast(Bits<T>, tidy(value)); }

template <class T> INLINE T divisor(T value) { return value == 0 || value == T(-1) ? T(7) : value; }
template <class T> INLINE u32 shift(u32 count) { return count & (8 * sizeof(T) - 1); }
template <class T> INLINE T least(T a, T b) { return __builtin_elementwise_min(a, b); }
template <class T> INLINE T most(T a, T b) { return __builtin_elementwise_max(a, b); }

template <class T, class F> INLINE T truncate(F value) {
  f64 limit = f64(u64(1) << (8 * sizeof(T) - 1));
  return value > (T(-1) < 0 ? -limit : 0) && value < (T(-1) < 0 ? limit : 2 * limit) ? T(value)
                                                                                     : T(1);
}

template <class T> INLINE u32 overflows(T a, T b) {
  T unused;
  return __builtin_add_overflow(a, b, &unused) + 2 * __builtin_sub_overflow(a, b, &unused) +
         4 * __builtin_mul_overflow(a, b, &unused);
}

template <class T> INLINE T mantissa(T value) {
  int exponent;
  return sizeof(T) == 8 ? __builtin_frexp(value, &exponent) : __builtin_frexpf(value, &exponent);
}

template <class T> INLINE i32 exponent(T value) {
  int exponent;
  sizeof(T) == 8 ? __builtin_frexp(value, &exponent) : __builtin_frexpf(value, &exponent);
  return __builtin_isfinite(value) ? exponent : 0;
}

template <class T> INLINE T in_memory(T a, T b, u32 put, u32 get) {
  volatile T array[5] = {a, b, b, a, b};
  array[put % 5] = a;
  return array[get % 5];
}

INLINE u32 in_registers(u32 a, u32 b, u32 put, u32 get) {
  using u32x16 = u32 __attribute__((ext_vector_type(16)));
  u32x16 vector = {a,  b,  a + b, a - b, a ^ b, 5,      a * 3,  b * 5,
                   ~a, ~b, a | b, a & b, 12,    a >> 1, b >> 1, 15};
  vector[put % 16] = a + 1;
  return vector[get % 16];
}

template <class T> NOINLINE T called(T a, T b, bool first) { return first ? a : b; }
