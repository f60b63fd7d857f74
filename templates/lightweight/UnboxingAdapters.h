// Support code of aten-codegen: one adapter for each C++ signature, shared by all its wrappers.
//
// A signature becomes a list of type codes and an adapter function. UnboxingRuntime.h follows the
// codes to convert each argument into a slot. The adapter loads the slots and calls the operator.
// IValue stays an incomplete type here, because its header would double a shard's compile time.
#pragma once

#include "UnboxingConfig.h"

#include <ATen/core/TensorBody.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <new>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

// Inside PyTorch's own build, only AT_PER_OPERATOR_HEADERS says whether per-operator headers were
// generated, because the build folder may still hold stale ones.
#ifndef ATEN_CODEGEN_PER_OPERATOR_HEADERS
#if defined(AT_PER_OPERATOR_HEADERS) || \
    (!defined(CAFFE2_BUILD_MAIN_LIB) && __has_include(<ATen/ops/add_ops.h>))
#define ATEN_CODEGEN_PER_OPERATOR_HEADERS 1
#else
#define ATEN_CODEGEN_PER_OPERATOR_HEADERS 0
#endif
#endif

#if __has_include(<ATen/core/Dimname.h>)
#include <ATen/core/Dimname.h>
#define ATEN_CODEGEN_HAS_DIMNAME
#endif

// Shards do not include UnboxingFunctions.h, so that a new selection does not recompile them all.
#if defined(__clang__)
#pragma clang diagnostic ignored "-Wmissing-prototypes"
#elif defined(__GNUC__)
#pragma GCC diagnostic ignored "-Wmissing-declarations"
#endif

namespace c10 {
struct IValue;
}

namespace aten_codegen {

using Stack = std::vector<c10::IValue>;

// Older torch releases use c10::optional and c10::string_view instead of the std types, so
// `Optional` and `StringView` are deduced from the signatures of torch functions that use them.
template <class T, template <class> class Maybe, class Other>
Maybe<T> optional_like(Maybe<Other>);
template <class T>
using Optional = decltype(optional_like<T>(c10::TensorOptions().layout_opt()));
template <class Result, class A, class B, class C, class D, class View>
View fifth_parameter(Result (*)(A, B, C, D, View, bool));
using StringView = decltype(fifth_parameter(&at::_ops::scatter_reduce_two::call));

template <class... Types>
struct TypeList {
  // Returns the index of T in the list. A type that is not listed fails to compile.
  template <class T>
  static constexpr std::uint16_t code_of() {
    constexpr bool matches[] = {std::is_same_v<T, Types>...};
    std::uint16_t code = 0;
    while (!matches[code]) {
      ++code;
    }
    return code;
  }
};

struct Bools; // Stands for std::array<bool, N>, whose code also holds N.
constexpr int kSizeShift = 6; // A code's low 6 bits index ParameterTypes; the other 10 hold N.

// These lists must have every type of codegen/cpp/aten.py.
// clang-format off
#define ATEN_CODEGEN_AND_OPTIONAL(T) T, Optional<T>
using ParameterTypes = TypeList<
    at::Tensor&, const Optional<at::Tensor>&, at::TensorList, const at::ITensorListRef&,
    const c10::List<Optional<at::Tensor>>&,
    const at::Scalar&, const Optional<at::Scalar>&, at::ArrayRef<at::Scalar>,
    at::IntArrayRef, at::OptionalIntArrayRef, c10::SymIntArrayRef, at::OptionalSymIntArrayRef,
    ATEN_CODEGEN_AND_OPTIONAL(int64_t), ATEN_CODEGEN_AND_OPTIONAL(c10::SymInt),
    ATEN_CODEGEN_AND_OPTIONAL(double), ATEN_CODEGEN_AND_OPTIONAL(at::ArrayRef<double>),
    ATEN_CODEGEN_AND_OPTIONAL(bool), ATEN_CODEGEN_AND_OPTIONAL(c10::SymBool),
    ATEN_CODEGEN_AND_OPTIONAL(StringView), ATEN_CODEGEN_AND_OPTIONAL(at::ScalarType),
    ATEN_CODEGEN_AND_OPTIONAL(at::Layout), ATEN_CODEGEN_AND_OPTIONAL(at::MemoryFormat),
    ATEN_CODEGEN_AND_OPTIONAL(at::Device), ATEN_CODEGEN_AND_OPTIONAL(at::DeviceIndex),
    ATEN_CODEGEN_AND_OPTIONAL(at::QScheme), ATEN_CODEGEN_AND_OPTIONAL(at::Generator),
    ATEN_CODEGEN_AND_OPTIONAL(at::Storage), ATEN_CODEGEN_AND_OPTIONAL(at::Stream),
#ifdef ATEN_CODEGEN_HAS_DIMNAME
    ATEN_CODEGEN_AND_OPTIONAL(at::Dimname), ATEN_CODEGEN_AND_OPTIONAL(at::DimnameList),
#endif
    Bools>;
using ResultTypes = TypeList<
    at::Tensor, at::Tensor&, Optional<at::Tensor>, at::Scalar, int64_t, c10::SymInt, double, bool,
    c10::SymBool, std::string, at::ScalarType, at::Layout, at::MemoryFormat, at::Device,
    at::QScheme, std::vector<at::Tensor>, std::vector<int64_t>, std::vector<c10::SymInt>,
    std::vector<double>>;
// clang-format on

// A tensor is passed by address whether it is const or not, so both references share one code.
template <class T>
using Writable = std::conditional_t<std::is_same_v<T, const at::Tensor&>, at::Tensor&, T>;

// Holds an argument that is passed by value, or the address of one that is passed by reference.
union Slot {
  void* address;
  alignas(8) unsigned char bytes[24];
};

// Uninitialised storage for one result.
struct alignas(16) Cell {
  unsigned char bytes[48];
};

template <class T>
struct Parameter {
  static constexpr std::uint16_t code = ParameterTypes::code_of<Writable<T>>();

  C10_ALWAYS_INLINE static T&& from(Slot& slot) {
    if constexpr (std::is_reference_v<T>) {
      return *static_cast<std::remove_reference_t<T>*>(slot.address);
    } else {
      return std::move(*std::launder(reinterpret_cast<T*>(slot.bytes)));
    }
  }
};

template <std::size_t N>
struct Parameter<std::array<bool, N>> {
  static constexpr std::uint16_t code{ParameterTypes::code_of<Bools>() + (N << kSizeShift)};

  C10_ALWAYS_INLINE static std::array<bool, N> from(Slot& slot) {
    std::array<bool, N> values;
    std::memcpy(values.data(), slot.address, N);
    return values;
  }
};

C10_ALWAYS_INLINE void* address_of(const void* value) {
  return const_cast<void*>(value);
}

using Erased = void (*)(); // An operator's function pointer, with its signature cast away.
// Calls `op`, and constructs its result in `cells`. Returns the address of a single result. The
// addresses of several results are stored in `slots` instead.
using Invoke = void* (*)(Cell* cells, Slot* slots, Erased op);

template <class Indices, class Result, class... Parameters>
struct Adapter;

template <std::size_t... I, class Result, class... Parameters>
struct Adapter<std::index_sequence<I...>, Result, Parameters...> {
  C10_HIDDEN static void* invoke(
      [[maybe_unused]] Cell* cells, [[maybe_unused]] Slot* slots, Erased erased) {
    const auto op = reinterpret_cast<Result (*)(Parameters...)>(erased);
    if constexpr (std::is_void_v<Result>) {
      op(Parameter<Parameters>::from(slots[I])...);
      return nullptr;
    } else if constexpr (std::is_reference_v<Result>) {
      return address_of(&op(Parameter<Parameters>::from(slots[I])...));
    } else {
      return located(::new (cells) Result(op(Parameter<Parameters>::from(slots[I])...)), slots);
    }
  }

  template <class T>
  C10_ALWAYS_INLINE static void* located(T* result, Slot*) {
    static_assert(sizeof(T) <= sizeof(Cell));
    return result;
  }

  template <class... T>
  C10_ALWAYS_INLINE static void* located(std::tuple<T...>* results, Slot* slots) {
    static_assert(sizeof *results <= sizeof...(T) * sizeof(Cell));
    std::apply([&](auto&... each) { (((slots++)->address = address_of(&each)), ...); }, *results);
    return nullptr;
  }
};

// `values` has the argument count, the result count, and a type code for each argument and result.
template <class Result, class... Parameters>
struct Codes : Codes<std::tuple<Result>, Parameters...> {};
template <class... Parameters>
struct Codes<void, Parameters...> : Codes<std::tuple<>, Parameters...> {};
template <class... Results, class... Parameters>
struct Codes<std::tuple<Results...>, Parameters...> {
  C10_HIDDEN static constexpr std::uint16_t values[] = {
      sizeof...(Parameters), sizeof...(Results), Parameter<Parameters>::code...,
      ResultTypes::code_of<Writable<Results>>()...};
};

// Defined in UnboxingRuntime.h. It is a template so that two generated libraries can both define it
// and still be linked together.
template <class = void>
C10_HIDDEN C10_NOINLINE void run(
    Stack& stack, const std::uint16_t* codes, Erased op, Invoke invoke);

// Calls `op` with the values on top of the stack, and replaces them by its results.
template <class Result, class... Parameters>
C10_ALWAYS_INLINE void call(Stack& stack, Result (*op)(Parameters...)) {
  using Shared = Adapter<std::index_sequence_for<Parameters...>, Result, Parameters...>;
  run(stack, Codes<Result, Parameters...>::values, reinterpret_cast<Erased>(op), &Shared::invoke);
}

} // namespace aten_codegen
