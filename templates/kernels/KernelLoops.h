// Support code of aten-codegen: macros and partial results that help Python kernels vectorise.
#pragma once

#include "KernelSupport.h"

// Forces inlining, so that a loop's body is compiled with its caller's vector instructions.
#if defined(__GNUC__) && !defined(__OPTIMIZE_SIZE__)
#define ATEN_CODEGEN_INLINE __attribute__((always_inline))
#else
#define ATEN_CODEGEN_INLINE
#endif

// Marks a loop that is proved to have no memory dependence between its iterations.
#if defined(__GNUC__) && !defined(__clang__)
#define ATEN_CODEGEN_INDEPENDENT _Pragma("GCC ivdep")
#else
#define ATEN_CODEGEN_INDEPENDENT
#endif

namespace aten_codegen::py {

// The partial results of a sum, a minimum or a maximum. Consecutive iterations accumulate into
// different parts, called lanes, so that the loop vectorises.
template <class Real, int Count>
struct Lanes {
  ATEN_CODEGEN_INLINE explicit Lanes(Real first) {
    for (Real& part : parts) {
      part = first;
    }
  }
  Real& operator[](int lane) {
    return parts[lane];
  }
  ATEN_CODEGEN_INLINE Real sum() {
    return folded([](Real a, Real b) { return a + b; });
  }
  ATEN_CODEGEN_INLINE Real min() {
    return folded([](Real a, Real b) { return py::min(a, b); });
  }
  ATEN_CODEGEN_INLINE Real max() {
    return folded([](Real a, Real b) { return py::max(a, b); });
  }

  // Combines the upper half of the parts into the lower half, until one value is left.
  template <int Half = Count / 2, class Combine>
  ATEN_CODEGEN_INLINE Real folded(Combine combine) {
    if constexpr (Half == 0) {
      return parts[0];
    } else if constexpr (Half > 16) {
#pragma GCC unroll 4 // Unrolls the vectorised loop, so that `parts` can stay in registers.
      for (int lane = 0; lane < Half; ++lane) {
        parts[lane] = combine(parts[lane], parts[Half + lane]);
      }
      return folded<Half / 2>(combine);
    } else {
#pragma GCC unroll 1 // If g++ unrolled this loop first, it would not vectorise it.
      for (int lane = 0; lane < Half; ++lane) {
        parts[lane] = combine(parts[lane], parts[Half + lane]);
      }
      return folded<Half / 2>(combine);
    }
  }

  alignas(Count > 1 ? 64 : alignof(Real)) Real parts[Count];
};

} // namespace aten_codegen::py
