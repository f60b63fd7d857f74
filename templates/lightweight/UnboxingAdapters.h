// Support code of aten-codegen: one adapter for each C++ signature, shared by its wrappers.
//
// An adapter is a row of calls into UnboxingRuntime.h, which is compiled once. IValue stays
// incomplete here, because its header alone would double the compile time of a shard.
#pragma once

#include <ATen/core/TensorBody.h>

#include <array>
#include <cstddef>
#include <new>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#if defined(AT_PER_OPERATOR_HEADERS) || __has_include(<ATen/ops/add_ops.h>)
#define ATEN_CODEGEN_PER_OPERATOR_HEADERS 1
#else
#define ATEN_CODEGEN_PER_OPERATOR_HEADERS 0
#endif

// Shards leave out UnboxingFunctions.h, which changes with the selection.
#if defined(__clang__)
#pragma clang diagnostic ignored "-Wmissing-prototypes"
#elif defined(__GNUC__)
#pragma GCC diagnostic ignored "-Wmissing-declarations"
#endif

#define ATEN_CODEGEN_SHARED C10_HIDDEN C10_NOINLINE

namespace c10 {
struct IValue;
}

namespace aten_codegen {

using Stack = std::vector<c10::IValue>;

// The state of one call. What the arguments need beyond the stack lives in `scratch`, so the
// values that an adapter handles need no destructors.
struct Frame {
  struct Cleanup {
    void (*run)(Cleanup*);
    Cleanup* next;
  };

  C10_ALWAYS_INLINE Frame() {}
  Frame(const Frame&) = delete;
  C10_ALWAYS_INLINE ~Frame() {
    if (C10_UNLIKELY(cleanups)) {
      clean_up();
    }
  }

  ATEN_CODEGEN_SHARED void clean_up() noexcept {
    while (Cleanup* cleanup = cleanups) {
      cleanups = cleanup->next;
      cleanup->run(cleanup);
    }
  }

  Stack* stack;
  c10::IValue* arguments;
  std::size_t count;
  std::size_t used;
  Cleanup* cleanups = nullptr;
  void* results;
  alignas(16) unsigned char scratch[1024];
};

// UnboxingRuntime.h defines these. All are templates, so that two generated libraries may both
// hold them, and still link together.
template <class = void>
ATEN_CODEGEN_SHARED void enter(Frame& frame, Stack& stack, std::size_t count);
template <class Parameter>
ATEN_CODEGEN_SHARED Parameter unbox(Frame& frame, std::size_t index);
template <class = void>
ATEN_CODEGEN_SHARED void unbox_bools(Frame& frame, std::size_t index, bool* to, std::size_t size);
// Sets a result aside. It may refer to an argument, so the stack stays as it is until `leave`.
template <class Result>
ATEN_CODEGEN_SHARED void box(Frame& frame, Result& result);
template <class = void>
ATEN_CODEGEN_SHARED void leave(Frame& frame);
// Short cuts for the usual result, one tensor. The first destroys `result`.
template <class = void>
ATEN_CODEGEN_SHARED void leave_with_new(Frame& frame, at::Tensor* result);
template <class = void>
ATEN_CODEGEN_SHARED void leave_with_argument(Frame& frame, const at::Tensor& result);

template <class Parameter>
struct Unboxer {
  static constexpr auto get = &unbox<Parameter>;
};

template <>
struct Unboxer<const at::Tensor&> : Unboxer<at::Tensor&> {};

template <std::size_t N>
struct Unboxer<std::array<bool, N>> {
  static std::array<bool, N> get(Frame& frame, std::size_t index) {
    std::array<bool, N> values;
    unbox_bools(frame, index, values.data(), N);
    return values;
  }
};

template <class Result>
C10_ALWAYS_INLINE void box_all(Frame& frame, Result& result) {
  box<Result>(frame, result);
}

template <class... Results>
C10_ALWAYS_INLINE void box_all(Frame& frame, std::tuple<Results...>& results) {
  // `box` moves from a value, and copies from a const one.
  std::apply(
      [&](auto&... result) {
        (box<std::conditional_t<std::is_reference_v<Results>, const at::Tensor, Results>>(
             frame, result),
         ...);
      },
      results);
}

// Destroys `result`, so that its destructor is compiled once and not in every adapter.
template <class Result>
ATEN_CODEGEN_SHARED void leave_with(Frame& frame, Result* result) {
  struct Owner {
    Result* owned;
    ~Owner() {
      owned->~Result();
    }
  } owner{result};
  box_all(frame, *result);
  leave(frame);
}

template <class Indices, class Result, class... Parameters>
struct Adapter;

template <std::size_t... I, class Result, class... Parameters>
struct Adapter<std::index_sequence<I...>, Result, Parameters...> {
  ATEN_CODEGEN_SHARED static void run(Stack& stack, Result (*op)(Parameters...)) {
    Frame frame;
    enter(frame, stack, sizeof...(I));
    if constexpr (std::is_void_v<Result>) {
      op(Unboxer<Parameters>::get(frame, I)...);
      leave(frame);
    } else if constexpr (std::is_reference_v<Result>) {
      leave_with_argument(frame, op(Unboxer<Parameters>::get(frame, I)...));
    } else {
      alignas(Result) unsigned char place[sizeof(Result)];
      Result* result = ::new (place) Result(op(Unboxer<Parameters>::get(frame, I)...));
      if constexpr (std::is_same_v<Result, at::Tensor>) {
        leave_with_new(frame, result);
      } else {
        leave_with(frame, result);
      }
    }
  }
};

// Calls `op` with the values on top of the stack, and replaces them by its results.
template <class Result, class... Parameters>
C10_ALWAYS_INLINE void call(Stack& stack, Result (*op)(Parameters...)) {
  Adapter<std::index_sequence_for<Parameters...>, Result, Parameters...>::run(stack, op);
}

} // namespace aten_codegen
