// Support code of aten-codegen: Python's arithmetic and indexing, for kernels written in Python.
// It needs no runtime, heap or exceptions. Integers have 64 bits and wrap around.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

namespace aten_codegen::py {

using std::int32_t;
using std::int64_t;
using std::uint32_t;
using std::uint64_t;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

constexpr int64_t add(int64_t a, int64_t b) {
  return int64_t(uint64_t(a) + uint64_t(b));
}
constexpr int64_t subtract(int64_t a, int64_t b) {
  return int64_t(uint64_t(a) - uint64_t(b));
}
constexpr int64_t multiply(int64_t a, int64_t b) {
  return int64_t(uint64_t(a) * uint64_t(b));
}
constexpr int64_t negate(int64_t a) {
  return subtract(0, a);
}
constexpr int64_t absolute(int64_t a) {
  return a < 0 ? negate(a) : a;
}

// The next five functions rely on the kernel to check for a zero divisor, or a negative exponent
// or shift count.
constexpr int64_t floor_divide(int64_t a, int64_t b) {
  return b == -1 ? negate(a) : a / b - (a % b != 0 && (a < 0) != (b < 0));
}
constexpr int64_t modulo(int64_t a, int64_t b) {
  return subtract(a, multiply(floor_divide(a, b), b));
}
constexpr int64_t power(int64_t base, int64_t exponent) {
  int64_t result = 1;
  for (; exponent > 0; exponent /= 2, base = multiply(base, base)) {
    result = exponent % 2 ? multiply(result, base) : result;
  }
  return result;
}
constexpr int64_t shift_left(int64_t a, int64_t count) {
  return count < 64 ? int64_t(uint64_t(a) << count) : 0;
}
constexpr int64_t shift_right(int64_t a, int64_t count) {
  return a >> (count < 64 ? count : 63);
}

inline double float_modulo(double a, double b) {
  const double rest = std::fmod(a, b);
  if (rest == 0) {
    return std::copysign(0.0, b);
  }
  return (rest < 0) != (b < 0) ? rest + b : rest;
}

// Not floor(a / b): the quotient may round up to a whole number, as 1 / 0.1 does.
inline double float_floor_divide(double a, double b) {
  if (b == 0) {
    return a / b;
  }
  const double rest = std::fmod(a, b);
  const double whole = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0));
  if (whole == 0) {
    return std::copysign(0.0, a / b);
  }
  const double below = std::floor(whole);
  return whole - below > 0.5 ? below + 1 : below;
}

// As in Python, these return the first operand on a tie, and if either operand is NaN.
template <class T>
constexpr T min(T a, T b) {
  return b < a ? b : a;
}
template <class T>
constexpr T max(T a, T b) {
  return b > a ? b : a;
}

constexpr bool fits_int(double value) {
  return value >= -0x1p63 && value < 0x1p63;
}
constexpr int64_t from_end(int64_t index, int64_t size) {
  return index < 0 ? index + size : index;
}
constexpr bool is_index(int64_t index, int64_t size) {
  return uint64_t(from_end(index, size)) < uint64_t(size);
}

// The next value of a range, or `stop`. It never overflows.
constexpr int64_t advance(int64_t value, int64_t stop, int64_t step) {
  const uint64_t left = step > 0 ? subtract(stop, value) : subtract(value, stop);
  return left > uint64_t(absolute(step)) ? value + step : stop;
}

// The generator uses these two only where it has proved that the result fits 32 bits.
constexpr int32_t narrow(int64_t value) {
  return int32_t(value);
}
constexpr int32_t add_narrow(int32_t total, int64_t addend) {
  return total + int32_t(addend);
}

// Floor division for the sizes in annotations, which may be symbolic. Division by zero gives zero.
template <class Size>
Size divide(const Size& a, const Size& b) {
  if (b <= 0) {
    return Size(0);
  }
  return a >= 0 ? a / b : (a - b + 1) / b;
}

// Returns an error message if a size is 2^40 or more. The generator removes index and
// overflow checks on the assumption that all sizes are smaller.
template <class... Sizes>
constexpr const char* check_sizes(Sizes... sizes) {
  return ((sizes < int64_t(1) << 40) && ...) ? nullptr : "a size is too large";
}

template <class To, class From>
To bits_as(From value) {
  To result;
  std::memcpy(&result, &value, sizeof result);
  return result;
}

} // namespace aten_codegen::py
