// Support code of aten-codegen: float sums over rows of bytes, as in a quantized matrix product.
//
// With AVX2, g++ widens 32 bytes at a time through nine shuffles. Loads that widen take half as long.
#pragma once

#include "KernelLoops.h"
#include "KernelVectors.h"

#include <type_traits>

namespace aten_codegen::py {

#if defined(ATEN_CODEGEN_VECTORS) && !defined(__clang__)
#pragma GCC push_options
#pragma GCC target("avx2,fma")
// Sixteen, so that a row of half-precision floats beside them fills a register too.
struct Widened {
  template <class Byte>
  explicit Widened(const Byte* first) {
    widen_eight(first, items);
    widen_eight(first + 8, items + 8);
  }

  // <immintrin.h> has names for these, and is slow to parse.
  template <class Byte>
  static void widen_eight(const Byte* from, int* to) {
    using Words = long long __attribute__((vector_size(16)));
    using Bytes = char __attribute__((vector_size(16)));
    using Ints = int __attribute__((vector_size(32)));
    long long eight;
    std::memcpy(&eight, from, sizeof eight);
    const Bytes bytes = Bytes(Words{eight, 0});
    *reinterpret_cast<Ints*>(to) = std::is_signed_v<Byte> ? __builtin_ia32_pmovsxbd256(bytes)
                                                          : __builtin_ia32_pmovzxbd256(bytes);
  }

  alignas(32) int items[16];
};

template <class Iteration, class... Rows>
void in_sixteen_lanes(int64_t start, int first_lane, Iteration iteration, const Rows&... rows) {
#pragma GCC unroll 1 // Unrolled early, it would stay scalar.
  for (int lane = 0; lane < 16; ++lane) {
    iteration(start + lane, first_lane + lane, rows.items[lane]...);
  }
}

// Returns the first iteration that is left.
template <class Iteration, class... Rows>
[[gnu::flatten]] inline int64_t in_widened_lanes(
    int64_t start, int64_t stop, Iteration iteration, Rows... rows) {
  for (; start < stop && uint64_t(subtract(stop, start)) >= 32; start += 32) {
    in_sixteen_lanes(start, 0, iteration, Widened(rows(start))...);
    in_sixteen_lanes(start + 16, 16, iteration, Widened(rows(start + 16))...);
  }
  return start;
}
#pragma GCC pop_options
#endif

// As `in_lanes`. Each of `rows` gives the address of an iteration's byte, which it is then passed.
// With more than one lane, those addresses are consecutive.
template <int Count, class Iteration, class... Rows>
ATEN_CODEGEN_INLINE inline void in_lanes_of_bytes(
    int64_t start, int64_t stop, Iteration iteration, Rows... rows) {
#if defined(ATEN_CODEGEN_VECTORS) && !defined(__clang__)
  constexpr Vectors built = Vectors::ATEN_CODEGEN_VECTORS;
  if constexpr (Count >= 32 && (built == Vectors::kAvx2 || built == Vectors::kChosenAtRunTime)) {
    if (built == Vectors::kAvx2 || available_vectors() == Vectors::kAvx2) {
      start = in_widened_lanes(start, stop, iteration, rows...);
    }
  }
#endif
  in_lanes<Count>(start, stop, [&](int64_t index, int lane) ATEN_CODEGEN_INLINE {
    iteration(index, lane, *rows(index)...);
  });
}

} // namespace aten_codegen::py
