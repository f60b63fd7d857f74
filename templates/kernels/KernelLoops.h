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
