// Support code of aten-codegen: innermost loops over rows of consecutive elements.
//
// g++ converts float16 with bit operations, and widens bytes through many shuffles. So we first
// convert a block of such elements with the processor's conversion instructions. The loop over the
// block then vectorises, and the block stays in registers.
#pragma once

#include "KernelLoops.h"
#include "KernelTensors.h"
#include "KernelVectors.h"

#include <type_traits>

namespace aten_codegen::py {

// Converts `count` elements at a time. `count` is 0 if the `Path` has no conversion instructions.
template <Path>
struct Converter {
  static constexpr int count = 0;
};

#if defined(ATEN_CODEGEN_VECTORS) && !defined(__clang__)
// We call g++'s built-ins directly, because <immintrin.h> is slow to parse.
template <class T, int Count>
struct Vector {
  using Type [[gnu::vector_size(Count * sizeof(T)), gnu::aligned(1), gnu::may_alias]] = T;
};
#define ATEN_CODEGEN_AS(T, count, pointer) (*(Vector<T, count>::Type*)(pointer))

#pragma GCC push_options
#pragma GCC target("avx2,f16c")
template <>
struct Converter<Path::kAvx2> {
  static constexpr int count = 8;
  static void convert(const Half* from, float* to) {
    ATEN_CODEGEN_AS(float, 8, to) = __builtin_ia32_vcvtph2ps256(ATEN_CODEGEN_AS(short, 8, from));
  }
  static void convert(const float* from, Half* to) {
    ATEN_CODEGEN_AS(short, 8, to) = __builtin_ia32_vcvtps2ph256(ATEN_CODEGEN_AS(float, 8, from), 0);
  }
  static void convert(const std::int8_t* from, int* to) {
    ATEN_CODEGEN_AS(int, 8, to) = __builtin_ia32_pmovsxbd256(eight_bytes(from));
  }
  static void convert(const std::uint8_t* from, int* to) {
    ATEN_CODEGEN_AS(int, 8, to) = __builtin_ia32_pmovzxbd256(eight_bytes(from));
  }
  static Vector<char, 16>::Type eight_bytes(const void* from) {
    long long eight;
    std::memcpy(&eight, from, sizeof eight);
    return Vector<char, 16>::Type(Vector<long long, 2>::Type{eight, 0});
  }
};
#pragma GCC pop_options

#pragma GCC push_options
#pragma GCC target("avx512f")
// The mask -1 enables every lane. Rounding mode 4 is the current mode, and 0 is nearest-even.
template <>
struct Converter<Path::kAvx512> {
  static constexpr int count = 16;
  static void convert(const Half* from, float* to) {
    ATEN_CODEGEN_AS(float, 16, to) = __builtin_ia32_vcvtph2ps512_mask(
        ATEN_CODEGEN_AS(short, 16, from), Vector<float, 16>::Type{}, -1, 4);
  }
  static void convert(const float* from, Half* to) {
    ATEN_CODEGEN_AS(short, 16, to) = __builtin_ia32_vcvtps2ph512_mask(
        ATEN_CODEGEN_AS(float, 16, from), 0, Vector<short, 16>::Type{}, -1);
  }
  static void convert(const std::int8_t* from, int* to) {
    ATEN_CODEGEN_AS(int, 16, to) = __builtin_ia32_pmovsxbd512_mask(
        ATEN_CODEGEN_AS(char, 16, from), Vector<int, 16>::Type{}, -1);
  }
  static void convert(const std::uint8_t* from, int* to) {
    ATEN_CODEGEN_AS(int, 16, to) = __builtin_ia32_pmovzxbd512_mask(
        ATEN_CODEGEN_AS(char, 16, from), Vector<int, 16>::Type{}, -1);
  }
};
#pragma GCC pop_options
#undef ATEN_CODEGEN_AS
#endif

// Consecutive elements of a tensor, one for each iteration. `at(i)` is the address for iteration i.
// `IsStreamed` marks a row that is probably not in the cache, and so is prefetched.
template <class Address, bool IsWritten, bool IsStreamed>
struct Row {
  using Pointer = std::invoke_result_t<Address, int64_t>;
  using Element = std::remove_const_t<std::remove_pointer_t<Pointer>>;
  static constexpr bool is_written = IsWritten;
  static constexpr bool is_narrow = std::is_same_v<Element, Half> ||
      std::is_same_v<Element, std::int8_t> || std::is_same_v<Element, std::uint8_t>;

  // Prefetches 2 KiB ahead, because the processor's own prefetcher stops at the end of each page.
  template <int Count>
  ATEN_CODEGEN_INLINE void prefetch([[maybe_unused]] int64_t index) const {
#ifdef ATEN_CODEGEN_VECTORS
    for (unsigned line = 0; IsStreamed && line < Count * sizeof(Element); line += 64) {
      __builtin_prefetch((const void*)(std::uintptr_t(at(index)) + 2048 + line));
    }
#endif
  }

  Address at;
};

template <class Address>
Row<Address, false, false> reading(Address at) {
  return {at};
}
template <class Address>
Row<Address, false, true> streaming(Address at) {
  return {at};
}
template <class Address>
Row<Address, true, false> writing(Address at) {
  return {at};
}

// Two vectors' worth of a row's elements; more would not stay in registers. Narrow elements
// (float16, int8 and uint8) are converted into a buffer, and other elements are used in place.
template <class Converter, class Row, bool = Row::is_narrow>
struct Block {
  ATEN_CODEGEN_INLINE Block(const Row& row, int64_t index) : items(row.at(index)) {}
  ATEN_CODEGEN_INLINE void after(int) {}
  ATEN_CODEGEN_INLINE void write() {}

  typename Row::Pointer items;
};

template <class Converter, class Row>
struct Block<Converter, Row, true> {
  static constexpr int count = Converter::count;

  ATEN_CODEGEN_INLINE Block(const Row& row, int64_t index) : first(row.at(index)) {
    if constexpr (!Row::is_written) {
      Converter::convert(first, items);
      Converter::convert(first + count, items + count);
    } else {
      asm("" : "+x"(hidden_zero));
    }
  }
  // Runs after iteration i, and adds a zero whose value the optimiser does not know. Otherwise g++
  // turns a plain copy or fill into half-register stores. The full-register load that follows then
  // stalls, which makes the loop ten times slower.
  ATEN_CODEGEN_INLINE void after([[maybe_unused]] int i) {
    if constexpr (Row::is_written) {
      items[i] += hidden_zero;
    }
  }
  ATEN_CODEGEN_INLINE void write() {
    if constexpr (Row::is_written) {
      Converter::convert(items, first);
      Converter::convert(items + count, first + count);
    }
  }

  typename Row::Pointer first;
  float hidden_zero = -0.0f;
  alignas(4 * count)
      std::conditional_t<std::is_integral_v<typename Row::Element>, int, float> items[2 * count];
};

// The number of iterations in a block, or zero if no row is converted.
template <Path P, class... Rows>
constexpr int kBlockSize = (Rows::is_narrow || ...) ? 2 * Converter<P>::count : 0;

inline uint64_t iterations(int64_t start, int64_t stop) {
  return start < stop ? subtract(stop, start) : 0;
}

// Runs one block of `Size` iterations. `Count` is the number of partial results (see `Lanes`).
// Unrolling is off, because g++ would not vectorise the unrolled loop.
template <int Count, int Size, bool IsIndependent, class Iteration, class... Blocks>
ATEN_CODEGEN_INLINE inline void in_block(
    int64_t start, int first_lane, Iteration iteration, Blocks&&... blocks) {
  if constexpr (IsIndependent) {
    ATEN_CODEGEN_INDEPENDENT
#pragma GCC unroll 1
    for (int i = 0; i < Size; ++i) {
      iteration(start + i, Count > 1 ? first_lane + i : 0, blocks.items[i]...);
      (blocks.after(i), ...);
    }
  } else {
#pragma GCC unroll 1
    for (int i = 0; i < Size; ++i) {
      iteration(start + i, Count > 1 ? first_lane + i : 0, blocks.items[i]...);
      (blocks.after(i), ...);
    }
  }
  (blocks.write(), ...);
}

// Prefetches the rows and runs `Step` iterations, block by block if any row is converted.
template <Path P, int Count, int Step, bool IsIndependent, class Iteration, class... Rows>
ATEN_CODEGEN_INLINE inline void in_step(int64_t start, Iteration iteration, Rows... rows) {
  if constexpr (Step > 1) {
    (rows.template prefetch<Step>(start), ...);
  }
  if constexpr (constexpr int size = kBlockSize<P, Rows...>; size > 0) {
#pragma GCC unroll 4
    for (int lane = 0; lane < Step; lane += size) {
      in_block<Count, size, IsIndependent>(
          start + lane, lane, iteration, Block<Converter<P>, Rows>(rows, start + lane)...);
    }
  } else {
    for (int lane = 0; lane < Count; ++lane) {
      iteration(start + lane, lane, *rows.at(start + lane)...);
    }
  }
}

// Runs the iterations in order, and passes each iteration its element of every row.
template <Path P, bool IsIndependent, class Iteration, class... Rows>
ATEN_CODEGEN_INLINE inline void over_rows(
    int64_t start, int64_t stop, Iteration iteration, Rows... rows) {
  if constexpr (constexpr int step = kBlockSize<P, Rows...>; step > 0) {
    for (uint64_t left = iterations(start, stop); left >= step; left -= step, start += step) {
      in_step<P, 1, step, IsIndependent>(start, iteration, rows...);
    }
  }
  if constexpr (IsIndependent) {
    ATEN_CODEGEN_INDEPENDENT
    for (; start < stop; ++start) {
      iteration(start, 0, *rows.at(start)...);
    }
  } else {
    for (; start < stop; ++start) {
      iteration(start, 0, *rows.at(start)...);
    }
  }
}

// A range of iterations that accumulate into `Count` partial results, called lanes. A step is
// `Count` iterations. The range is a whole number of steps if `IsWhole`, and else less than a step.
template <Path P, int Count, bool IsWhole>
struct Stretch {
  static constexpr int lanes = Count;

  // Runs the iterations in order, and passes each its lane and its element of every row.
  template <bool IsIndependent, class Iteration, class... Rows>
  ATEN_CODEGEN_INLINE void over_rows(Iteration iteration, Rows... rows) {
    if constexpr (IsWhole) {
      do {
        in_step<P, Count, Count, IsIndependent>(start, iteration, rows...);
        start += Count;
      } while (--length > 0);
    } else {
      for (int lane = 0; lane < int(length); ++lane) {
        iteration(start + lane, lane, *rows.at(start + lane)...);
      }
    }
  }

  int64_t start;
  uint64_t length; // Counts steps if `IsWhole`, and iterations otherwise.
};

// Splits a range into stretches, and calls `reduce` for each. Whole steps run separately from the
// remainder, so that their partial results stay in registers. `OnlyReduces` marks a loop with one
// reduction and no stores. The latency of each addition limits its speed, so on a long row it gets
// twice as many lanes.
template <Path P, int Count, bool OnlyReduces, class Reduce>
ATEN_CODEGEN_INLINE inline void in_stretches(int64_t start, int64_t stop, Reduce reduce) {
  uint64_t length = iterations(start, stop);
  if constexpr (OnlyReduces && P >= Path::kAvx2 && Count < 64) {
    if (length >= 8 * Count) {
      reduce(Stretch<P, 2 * Count, true>{start, length / (2 * Count)});
      length %= 2 * Count;
      start = stop - int64_t(length);
    }
  }
  if (length >= Count) {
    reduce(Stretch<P, Count, true>{start, length / Count});
  }
  if constexpr (Count > 1) {
    if (const uint64_t left = length % Count) {
      reduce(Stretch<P, Count, false>{stop - int64_t(left), left});
    }
  }
}

} // namespace aten_codegen::py
