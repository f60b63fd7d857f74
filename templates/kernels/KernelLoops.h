// Support code of aten-codegen: what lets the loops of a kernel written in Python vectorise.
#pragma once

#include "KernelSupport.h"

// A loop's body must be compiled with the instructions of the function around it.
#if defined(__GNUC__) && !defined(__OPTIMIZE_SIZE__)
#define ATEN_CODEGEN_INLINE __attribute__((always_inline))
#else
#define ATEN_CODEGEN_INLINE
#endif

namespace aten_codegen::py {

// The least and the greatest value that an integer takes in a loop. Only small ones are known, so
// that nothing overflows.
struct Span {
  int64_t least, most;
  bool is_known;
};

constexpr Span span(int64_t least, int64_t most, bool is_known = true) {
  constexpr int64_t limit = int64_t(1) << 31;
  const bool is_small = is_known && -limit < least && least <= most && most < limit;
  return is_small ? Span{least, most, true} : Span{0, 0, false};
}
constexpr Span span_of_range(int64_t start, int64_t stop, int64_t step) {
  if (!span(start, start).is_known || !span(stop, stop).is_known || !span(step, step).is_known) {
    return {};
  }
  const int64_t last = start + (stop - start - (step > 0 ? 1 : -1)) / step * step;
  return step > 0 ? span(start, last) : span(last, start);
}
constexpr Span span_sum(Span a, Span b) {
  return span(a.least + b.least, a.most + b.most, a.is_known && b.is_known);
}
constexpr Span span_difference(Span a, Span b) {
  return span(a.least - b.most, a.most - b.least, a.is_known && b.is_known);
}
constexpr Span span_product(Span a, Span b) {
  const int64_t p = a.least * b.least, q = a.least * b.most;
  const int64_t r = a.most * b.least, s = a.most * b.most;
  return span(min(min(p, q), min(r, s)), max(max(p, q), max(r, s)), a.is_known && b.is_known);
}
constexpr Span span_quotient(Span a, Span b) {
  const bool is_plain = a.is_known && a.least >= 0 && b.least > 0;
  return is_plain ? span(a.least / b.most, a.most / b.least) : Span{};
}
constexpr Span span_remainder(Span, Span b) {
  return span(0, b.most - 1, b.least > 0);
}
constexpr Span span_shifted(Span a, Span b) {
  const bool is_plain = a.is_known && b.is_known && a.least >= 0 && b.least >= 0;
  return is_plain ? span(shift_right(a.least, b.most), shift_right(a.most, b.least)) : Span{};
}
constexpr Span span_min(Span a, Span b) {
  return span(min(a.least, b.least), min(a.most, b.most), a.is_known && b.is_known);
}
constexpr Span span_max(Span a, Span b) {
  return span(max(a.least, b.least), max(a.most, b.most), a.is_known && b.is_known);
}
constexpr bool span_is_at_least(Span a, int64_t least) {
  return a.is_known && a.least >= least;
}
constexpr bool span_is_within(Span a, int64_t size) {
  return span_is_at_least(a, 0) && a.most < size;
}

// The partial results of a sum, a minimum or a maximum.
template <class Real, int Count>
struct Lanes {
  explicit Lanes(Real first) {
    for (Real& part : parts) {
      part = first;
    }
  }
  Real& operator[](int lane) {
    return parts[lane];
  }
  Real sum() {
    return folded([](Real a, Real b) { return a + b; });
  }
  Real min() {
    return folded([](Real a, Real b) { return py::min(a, b); });
  }
  Real max() {
    return folded([](Real a, Real b) { return py::max(a, b); });
  }

  template <int Half = Count / 2, class Combine>
  ATEN_CODEGEN_INLINE Real folded(Combine combine) {
    if constexpr (Half == 0) {
      return parts[0];
    } else {
#pragma GCC unroll 1 // Unrolled early, it would stay scalar.
      for (int lane = 0; lane < Half; ++lane) {
        parts[lane] = combine(parts[lane], parts[Half + lane]);
      }
      return folded<Half / 2>(combine);
    }
  }

  alignas(Count > 1 ? 64 : alignof(Real)) Real parts[Count];
};

// Runs the iterations in order, and tells each which partial result is its own.
template <int Count, class Iteration>
ATEN_CODEGEN_INLINE inline void in_lanes(int64_t start, int64_t stop, Iteration iteration) {
  uint64_t left = start < stop ? subtract(stop, start) : 0;
  for (; left >= Count; left -= Count, start += Count) {
    for (int lane = 0; lane < Count; ++lane) {
      iteration(start + lane, lane);
    }
  }
  for (int lane = 0; Count > 1 && lane < int(left); ++lane) {
    iteration(start + lane, lane);
  }
}

} // namespace aten_codegen::py
