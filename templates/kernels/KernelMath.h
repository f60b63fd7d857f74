// Support code of aten-codegen: the math functions of `fastmath=True`. The float versions have no
// branches and no calls, so they vectorise. Each polynomial is a minimax fit over its reduced range.
#pragma once

#include "KernelLoops.h"

namespace aten_codegen::py::fast {

#define ATEN_CODEGEN_FAST ATEN_CODEGEN_INLINE inline float

constexpr float kInfinite = std::numeric_limits<float>::infinity();

// Evaluates a polynomial by Horner's rule. The coefficients start with the constant term.
template <class... Rest>
ATEN_CODEGEN_FAST polynomial([[maybe_unused]] float x, float constant, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return constant;
  } else {
    return constant + x * polynomial(x, rest...);
  }
}

// Splits exp(x) into 2^n * (1 + rest), where n is x / ln(2), rounded. It stores 2^(n - 1) as
// `half_scale`, because 2^n would overflow for the largest results.
struct Exponential {
  ATEN_CODEGEN_INLINE explicit Exponential(float x) {
    x = max(min(x, 89.0f), -86.6f);
    // Adding 1.5 * 2^23, whose bits are 0x4b400000, rounds to an integer in the low bits.
    const uint32_t whole = bits_as<uint32_t>(x * 1.44269504f + 0x1.8p23f) - 0x4b400000;
    const float n = float(int32_t(whole));
    const float r = x - n * 0.693359375f + n * 2.12194440e-4f;
    half_scale = bits_as<float>((whole + 126) << 23);
    rest = r +
        r * r *
            polynomial(
                r, 0.499999981f, 0.166665432f, 0.0416672018f, 0.00836658034f, 0.00138825099f);
  }
  float half_scale, rest;
};

ATEN_CODEGEN_FAST exp(float x) {
  const Exponential parts(x);
  const float result = parts.half_scale * (2 + 2 * parts.rest);
  return x < -86.6f ? 0 : result;
}

ATEN_CODEGEN_FAST expm1(float x) {
  const Exponential parts(x);
  const float result = 2 * (parts.half_scale * parts.rest + (parts.half_scale - 0.5f));
  return std::fabs(x) < 0x1p-25f ? x : result;
}

ATEN_CODEGEN_FAST tanh(float x) {
  const float grown = expm1(2 * min(std::fabs(x), 10.0f));
  return std::copysign(grown / (grown + 2), x);
}

ATEN_CODEGEN_FAST erf(float x) {
  const float size = min(std::fabs(x), 4.0f);
  const float near = size *
      polynomial(size * size, 1.12837917f, -0.376126271f, 0.112836002f, -0.0268544446f,
                 0.00518953545f, -0.000802084227f, 7.88912284e-05f);
  const float far = 1 -
      exp(polynomial(
          size, -0.000354689014f, -1.12703594f, -0.638232766f, -0.10303094f, 0.0218020988f,
          -0.00293876377f, 0.000185483739f));
  return std::copysign(size < 1 ? near : far, x);
}

// The logarithm to any base. `of_two` and `of_e` are the logarithms of 2 and e to that base.
ATEN_CODEGEN_FAST logarithm(float x, float of_two, float of_e) {
  constexpr uint32_t root_of_half = 0x3f3504f3;
  const bool is_tiny = x < 0x1p-126f;
  const uint32_t bits = bits_as<uint32_t>(x * (is_tiny ? 0x1p23f : 1)) - root_of_half;
  const float exponent = float(int32_t(bits) >> 23) - (is_tiny ? 23.0f : 0);
  const float m = bits_as<float>((bits & 0x7fffff) + root_of_half), s = (m - 1) / (m + 1);
  const float rest = 2 * s + s * s * s * polynomial(s * s, 0.666667765f, 0.39977527f, 0.298721536f);
  const float usual = exponent * of_two + rest * of_e;
  const float low = x == 0 ? -kInfinite : float(kNan), high = x < kInfinite ? usual : x;
  return x > 0 ? high : low;
}

ATEN_CODEGEN_FAST log(float x) {
  return logarithm(x, 0.693147181f, 1);
}
ATEN_CODEGEN_FAST log2(float x) {
  return logarithm(x, 1, 1.44269504f);
}
ATEN_CODEGEN_FAST log10(float x) {
  return logarithm(x, 0.301029996f, 0.434294482f);
}
ATEN_CODEGEN_FAST log1p(float x) {
  const float sum = 1 + x, result = log(sum) * (x / (sum - 1)); // Corrects for rounding in 1 + x.
  return (int(sum == 1) | int(x == kInfinite)) ? x : result;
}

// Returns sin(x + turn * pi). The range reduction uses double, because x may be large, as in a
// rotary embedding. Adding 1.5 * 2^52 rounds to a multiple of pi, whose parity gives the sign.
ATEN_CODEGEN_FAST turned_sine(float x, double turn) {
  const double shifted = x * 0.31830988618379067 + turn + 0x1.8p52;
  const float r = float(x - (shifted - 0x1.8p52 - turn) * 3.141592653589793);
  const float s = max(min(r, 1.57079637f), -1.57079637f);
  const float size = s +
      s * s * s *
          polynomial(s * s, -0.166666595f, 0.00833306461f, -0.000198094749f, 2.60548148e-06f);
  const float bounded = max(min(size, 1.0f), -1.0f);
  return bits_as<float>(bits_as<uint32_t>(bounded) ^ uint32_t(bits_as<uint64_t>(shifted)) << 31);
}

ATEN_CODEGEN_FAST sin(float x) {
  return turned_sine(x, 0);
}
ATEN_CODEGEN_FAST cos(float x) {
  return turned_sine(x, 0.5);
}

#undef ATEN_CODEGEN_FAST

// The double versions call the C library, so a kernel with a float64 tensor keeps full precision.
#define ATEN_CODEGEN_AS_IN_C(name) \
  inline double name(double x) {   \
    return std::name(x);           \
  }
ATEN_CODEGEN_AS_IN_C(exp)
ATEN_CODEGEN_AS_IN_C(expm1)
ATEN_CODEGEN_AS_IN_C(tanh)
ATEN_CODEGEN_AS_IN_C(erf)
ATEN_CODEGEN_AS_IN_C(log)
ATEN_CODEGEN_AS_IN_C(log2)
ATEN_CODEGEN_AS_IN_C(log10)
ATEN_CODEGEN_AS_IN_C(log1p)
ATEN_CODEGEN_AS_IN_C(sin)
ATEN_CODEGEN_AS_IN_C(cos)
#undef ATEN_CODEGEN_AS_IN_C

// x ** Exponent, by multiplication.
template <int Exponent, class Real>
constexpr Real power(Real x) {
  if constexpr (Exponent == 1) {
    return x;
  } else if constexpr (Exponent < 0) {
    return 1 / power<-Exponent>(x);
  } else {
    return power<Exponent / 2>(x) * power<Exponent - Exponent / 2>(x);
  }
}

// x ** 0.5. Unlike sqrt, it gives +infinity for -infinity, and +0 for -0.
template <class Real>
ATEN_CODEGEN_INLINE inline Real half_power(Real x) {
  return std::sqrt(x == -Real(kInfinite) ? -x : x + 0);
}

} // namespace aten_codegen::py::fast
