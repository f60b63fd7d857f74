// Support code of aten-codegen: splits the work of a Python kernel among a runtime's threads.
// Every function that runs work returns an error message, or null on success.
#pragma once

#include <tuple>
#include <type_traits>

#include "KernelLoops.h"
#include "KernelVectors.h"

namespace aten_codegen::py {

// A type-erased reference to a callable that runs a range of iterations.
struct Work {
  template <class Callable>
  static Work of(const Callable& callable) {
    return {&callable, [](const void* state, int64_t from, int64_t to) -> const char* {
              return (*static_cast<const Callable*>(state))(from, to);
            }};
  }
  const char* operator()(int64_t from, int64_t to) const {
    return call(state, from, to);
  }

  const void* state;
  const char* (*call)(const void*, int64_t, int64_t);
};

// A runtime's parallel-for, which runs `count` iterations in pieces of at least `grain`.
// The pointer is null if the work must stay on the calling thread.
using Threads = const char* (*)(int64_t count, int64_t grain, Work work);

// The part of a kernel's work that one call of its body does.
struct Part {
  Threads threads;
  int64_t* length; // Receives the actual length of the outputs annotated `<=n`.
  int64_t first = 0, last = 0; // The batch slices to run. `last` is exclusive.
};

// Returns how many iterations of `cost` statements justify a thread. 32768 is ATen's GRAIN_SIZE.
inline int64_t grain_of(double cost) {
  return int64_t(32768 / max(1.0, cost)) + 1;
}

// A variable that a `prange` loop accumulates in. The loop is split into pieces, each with its own
// total. The first piece starts from the variable's value, and the others from `neutral`.
template <class T>
struct Reduction {
  T* variable;
  T neutral;
  T (*combine)(T, T);
};

template <class T>
Reduction<T> sum_in(T& variable) {
  if constexpr (std::is_integral_v<T>) {
    return {&variable, 0, add};
  } else {
    return {&variable, -T(0), [](T a, T b) { return a + b; }};
  }
}
template <class T>
Reduction<T> product_in(T& variable) {
  if constexpr (std::is_integral_v<T>) {
    return {&variable, 1, multiply};
  } else {
    return {&variable, 1, [](T a, T b) { return a * b; }};
  }
}
template <class T>
Reduction<T> min_in(T& variable) {
  return {&variable, variable, min<T>};
}
template <class T>
Reduction<T> max_in(T& variable) {
  return {&variable, variable, max<T>};
}

constexpr int64_t kMostPieces = 128;

// Runs `piece(index, totals)` on threads, and gives the totals to `gather` in order.
template <class Totals, class Piece, class Gather>
[[gnu::noinline]] const char* gathered(
    Threads threads, int64_t pieces, const Piece& piece, const Gather& gather) {
  Totals all[kMostPieces];
  const auto some = [&](int64_t from, int64_t to) {
    const char* failure = nullptr;
    for (; from < to && !failure; ++from) {
      failure = piece(from, all[from]);
    }
    return failure;
  };
  const char* failure = threads(pieces, 1, Work::of(some));
  for (int64_t index = 0; index < pieces; ++index) {
    gather(index, all[index]);
  }
  return failure;
}

// Runs a loop with reductions. The split into pieces does not depend on the number of threads, so
// neither does the rounding of the result.
template <class Iterations, class... T>
const char* reduced(
    Threads threads, int64_t count, int64_t grain, Iterations iterations, Reduction<T>... each) {
  using Totals = std::tuple<T...>;
  const int64_t pieces = max<int64_t>(1, min(count / grain, kMostPieces));
  const Totals first{*each.variable...}, others{each.neutral...};
  const auto piece = [&](int64_t index, Totals& totals) {
    const auto start = [&](int64_t i) { return i * (count / pieces) + min(i, count % pieces); };
    totals = index ? others : first;
    return std::apply([&](T&... t) { return iterations(start(index), start(index + 1), &t...); }, totals);
  };
  const auto gather = [&](int64_t index, const Totals& totals) {
    std::apply(
        [&](T... t) { ((*each.variable = index ? each.combine(*each.variable, t) : t), ...); },
        totals);
  };
  if (threads && pieces > 1) {
    return gathered<Totals>(threads, pieces, piece, gather);
  }
  const char* failure = nullptr;
  for (int64_t index = 0; index < pieces && !failure; ++index) {
    Totals totals;
    failure = piece(index, totals);
    gather(index, totals);
  }
  return failure;
}

// Runs a piece on local copies of its totals, so that they can stay in registers.
template <class Piece>
struct WithLocalTotals {
  template <class... T>
  ATEN_CODEGEN_INLINE const char* operator()(int64_t from, int64_t to, T*... totals) const {
    std::tuple<T...> own{*totals...};
    const char* failure = run(from, to, own, std::index_sequence_for<T...>());
    std::tie(*totals...) = own;
    return failure;
  }
  template <class Totals, std::size_t... I>
  ATEN_CODEGEN_INLINE const char* run(
      int64_t from, int64_t to, [[maybe_unused]] Totals& own, std::index_sequence<I...>) const {
    return piece(from, to, std::get<I>(own)...);
  }

  Piece piece;
};

// Runs a `prange` loop. `piece(from, to, totals...)` runs the counter values in [from, to).
template <bool Fastmath, Path P, class Piece, class... Reductions>
[[gnu::noinline]] const char* in_parallel(
    const Part& part,
    int64_t start,
    int64_t stop,
    int64_t step,
    double cost,
    const Piece& piece,
    Reductions... reductions) {
  if (start >= stop) {
    return nullptr;
  }
  const int64_t count = (uint64_t(subtract(stop, start)) - 1) / step + 1, grain = grain_of(cost);
  const auto iterations = [&](int64_t from, int64_t to, auto*... totals) {
    const int64_t end = to == count ? stop : add(start, multiply(to, step));
    return on_path<Fastmath, P>(
        WithLocalTotals<Piece>{piece}, add(start, multiply(from, step)), end, totals...);
  };
  if constexpr (sizeof...(reductions) > 0) {
    return reduced(part.threads, count, grain, iterations, reductions...);
  } else {
    const bool is_shared = part.threads && count / 2 >= grain;
    return is_shared ? part.threads(count, grain, Work::of(iterations)) : iterations(0, count);
  }
}

} // namespace aten_codegen::py
