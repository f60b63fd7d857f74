// Support code of the C target. A model's .c file gets the first two paragraphs after this one, and
// each other paragraph that defines something that it uses.

#include <limits.h>
#include <math.h>
#include <stddef.h>
#include <string.h>
#if INT_MAX < 2147483647
#error "This code needs an int of at least 32 bits."
#endif
#if defined(__GNUC__) && __GNUC__ < 8 && !defined(__clang__)
#pragma GCC diagnostic ignored "-Wunknown-pragmas"  // It lacks `#pragma GCC unroll`.
#endif

// A layer is never inlined: layers reuse the arena with different types, and the stack stays small.
#ifdef __GNUC__
#if defined(__AVX__) && !defined(__clang__)
// GCC 12 loads wrong values if it turns several conditional loads of a loop into masked ones.
#define PY_LAYER static __attribute__((noinline, optimize("no-tree-loop-if-convert")))
#else
#define PY_LAYER static __attribute__((noinline))
#endif
#define PY_HELPER static inline __attribute__((always_inline, unused))
#define PY_SHARED static __attribute__((unused))
#define PY_RESTRICT __restrict
#else
#define PY_LAYER static
#define PY_HELPER static inline
#define PY_SHARED static
#define PY_RESTRICT
#endif
#define PY_AT(type, offset) ((type*)(void*)((unsigned char*)arena + offset))

// The floats in a vector register. Define it as 1 to keep the code for vectors out of a build.
#ifndef ATEN_CODEGEN_LANES
#if defined(__GNUC__) && defined(__AVX__)
#define ATEN_CODEGEN_LANES 8
#elif defined(__GNUC__) && (defined(__SSE2__) || (defined(__aarch64__) && defined(__ARM_NEON)))
#define ATEN_CODEGEN_LANES 4
#else
#define ATEN_CODEGEN_LANES 1
#endif
#endif
#if ATEN_CODEGEN_LANES >= 4
typedef float float4 __attribute__((vector_size(16), aligned(4), may_alias));
typedef int int4 __attribute__((vector_size(16)));
PY_HELPER float4 py_splat4(float v) {
  float4 all = {v, v, v, v};
  return all;
}
PY_HELPER float4 py_load4(const float* from) { return *(const float4*)from; }
PY_HELPER void py_store4(float* to, float4 v) { *(float4*)to = v; }
PY_HELPER float4 py_gather4(const float* from, ptrdiff_t step) {
  float4 all = {from[0], from[step], from[2 * step], from[3 * step]};
  return all;
}
PY_HELPER void py_scatter4(float* to, ptrdiff_t step, float4 v) {
  to[0] = v[0], to[step] = v[1], to[2 * step] = v[2], to[3 * step] = v[3];
}
PY_HELPER float4 py_select4(int4 mask, float4 a, float4 b) {
  return (float4)((mask & (int4)a) | (~mask & (int4)b));
}
PY_HELPER float4 py_multiply_add4(float4 a, float4 b, float4 c) { return a * b + c; }
#endif
#if ATEN_CODEGEN_LANES >= 8
typedef float float8 __attribute__((vector_size(32), aligned(4), may_alias));
typedef int int8 __attribute__((vector_size(32)));
PY_HELPER float8 py_splat8(float v) {
  float8 all = {v, v, v, v, v, v, v, v};
  return all;
}
PY_HELPER float8 py_load8(const float* from) {
#if defined(__AVX__) && !defined(__clang__)
  // When it tunes for AMD, GCC would repeat a plain load for each use.
  return (float8)__builtin_ia32_lddqu256((const char*)from);
#else
  return *(const float8*)from;
#endif
}
PY_HELPER void py_store8(float* to, float8 v) { *(float8*)to = v; }
PY_HELPER float8 py_gather8(const float* from, ptrdiff_t step) {
  float8 all = {from[0],        from[step],     from[2 * step], from[3 * step],
                from[4 * step], from[5 * step], from[6 * step], from[7 * step]};
  return all;
}
PY_HELPER void py_scatter8(float* to, ptrdiff_t step, float8 v) {
  for (int lane = 0; lane < 8; ++lane) to[lane * step] = v[lane];
}
PY_HELPER float8 py_select8(int8 mask, float8 a, float8 b) {
  return (float8)((mask & (int8)a) | (~mask & (int8)b));
}
PY_HELPER float8 py_multiply_add8(float8 a, float8 b, float8 c) {
#if defined(__FMA__) && !defined(__clang__)
  return __builtin_ia32_vfmaddps256(a, b, c);
#else
  return a * b + c;
#endif
}
#endif

// With -std=c99, GCC would not fuse a * b + c by itself.
PY_HELPER float py_multiply_addf(float a, float b, float c) {
#if defined(__GNUC__) && defined(__FP_FAST_FMAF)
  return __builtin_fmaf(a, b, c);
#else
  return a * b + c;
#endif
}

PY_HELPER double py_multiply_add(double a, double b, double c) { return a * b + c; }

// Whether a pointer is in the arena, but is not the tensor's own place.
PY_SHARED bool py_is_misplaced(const void* data, const void* place, const void* arena, size_t size) {
  return data != place && (uintptr_t)data - (uintptr_t)arena < size;
}

PY_SHARED void py_copy(void* to, const void* from, size_t size) {
  if (to != from) memmove(to, from, size);
}

// The rest gives Python's result where C has another, or none. Ints wrap at 64 bits.
PY_HELPER int64_t py_add(int64_t a, int64_t b) { return (int64_t)((uint64_t)a + (uint64_t)b); }

PY_HELPER int64_t py_subtract(int64_t a, int64_t b) { return (int64_t)((uint64_t)a - (uint64_t)b); }

PY_HELPER int64_t py_multiply(int64_t a, int64_t b) { return (int64_t)((uint64_t)a * (uint64_t)b); }

PY_HELPER int64_t py_negate(int64_t a) { return (int64_t)(0 - (uint64_t)a); }

PY_HELPER int64_t py_absolute(int64_t a) { return a < 0 ? (int64_t)(0 - (uint64_t)a) : a; }

PY_SHARED int64_t py_floor_divide(int64_t a, int64_t b) {
  if (b == -1) return (int64_t)(0 - (uint64_t)a);
  return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

PY_SHARED int64_t py_modulo(int64_t a, int64_t b) {
  const int64_t rest = b == -1 ? 0 : a % b;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

PY_SHARED int64_t py_power(int64_t base, int64_t exponent) {
  uint64_t result = 1, square = (uint64_t)base;
  for (; exponent > 0; exponent >>= 1, square *= square) {
    if (exponent & 1) result *= square;
  }
  return (int64_t)result;
}

PY_HELPER int64_t py_shift_left(int64_t a, int64_t n) {
  return (uint64_t)n < 64 ? (int64_t)((uint64_t)a << n) : 0;
}

PY_HELPER int64_t py_shift_right(int64_t a, int64_t n) { return a >> ((uint64_t)n < 63 ? n : 63); }

// The next value of a loop's counter, or `stop` if the step would pass it.
PY_HELPER int64_t py_advance(int64_t i, int64_t stop, int64_t step) {
  const uint64_t left = step > 0 ? (uint64_t)stop - (uint64_t)i : (uint64_t)i - (uint64_t)stop;
  return left <= (step > 0 ? (uint64_t)step : 0 - (uint64_t)step) ? stop : i + step;
}

PY_HELPER bool py_is_index(int64_t i, int64_t size) { return -size <= i && i < size; }

PY_HELPER int64_t py_from_end(int64_t i, int64_t size) { return i < 0 ? i + size : i; }

PY_HELPER int32_t py_min32(int32_t a, int32_t b) { return b < a ? b : a; }

PY_HELPER int32_t py_max32(int32_t a, int32_t b) { return b > a ? b : a; }

PY_HELPER int64_t py_min64(int64_t a, int64_t b) { return b < a ? b : a; }

PY_HELPER int64_t py_max64(int64_t a, int64_t b) { return b > a ? b : a; }

PY_HELPER float py_fminf(float a, float b) { return b < a ? b : a; }

PY_HELPER float py_fmaxf(float a, float b) { return b > a ? b : a; }

PY_HELPER double py_fmin(double a, double b) { return b < a ? b : a; }

PY_HELPER double py_fmax(double a, double b) { return b > a ? b : a; }

PY_HELPER bool py_fits_intf(float v) { return v >= -9223372036854775808.0f && v < 9223372036854775808.0f; }

PY_HELPER bool py_fits_int(double v) { return v >= -9223372036854775808.0 && v < 9223372036854775808.0; }

PY_HELPER int32_t py_truncate32f(float v) { return fabsf(v) < 2147483648.0f ? (int32_t)v : INT32_MIN; }

PY_HELPER int32_t py_truncate32(double v) { return fabs(v) < 2147483648.0 ? (int32_t)v : INT32_MIN; }

PY_HELPER int64_t py_truncate64f(float v) {
  return fabsf(v) < 9223372036854775808.0f ? (int64_t)v : INT64_MIN;
}

PY_HELPER int64_t py_truncate64(double v) {
  return fabs(v) < 9223372036854775808.0 ? (int64_t)v : INT64_MIN;
}

// With newlib, -1 to the power of NaN is 1.
PY_HELPER float py_powf(float a, float b) { return a == -1 && isnan(b) ? b : powf(a, b); }

// With newlib, -1 to the power of NaN is 1.
PY_HELPER double py_pow(double a, double b) { return a == -1 && isnan(b) ? b : pow(a, b); }

PY_SHARED float py_float_modulof(float a, float b) {
  const float rest = fmodf(a, b);
  return rest == 0 ? copysignf(0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

PY_SHARED double py_float_modulo(double a, double b) {
  const double rest = fmod(a, b);
  return rest == 0 ? copysign(0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

PY_SHARED float py_float_floor_dividef(float a, float b) {
  if (b == 0) return a / b;
  const float rest = fmodf(a, b);
  const float quotient = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0) ? 1.0f : 0.0f);
  const float whole = floorf(quotient);
  return quotient == 0 ? copysignf(0, a / b) : quotient - whole > 0.5f ? whole + 1 : whole;
}

PY_SHARED double py_float_floor_divide(double a, double b) {
  if (b == 0) return a / b;
  const double rest = fmod(a, b);
  const double quotient = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0) ? 1.0 : 0.0);
  const double whole = floor(quotient);
  return quotient == 0 ? copysign(0, a / b) : quotient - whole > 0.5 ? whole + 1 : whole;
}
