// Support code of aten-codegen: converts values to and from the untagged stack slots of the stable
// ABI, and calls operators. A slot owns its value. A shim is a C function of that ABI.
#pragma once

#include "StableConfig.h"

#include <torch/csrc/stable/stableivalue_conversions.h>
#include <torch/csrc/stable/tensor.h>

#include <array>
#include <cstring>
#include <exception>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#if __has_include(<dlfcn.h>)
#include <dlfcn.h>
#endif

namespace aten_codegen {
namespace boxing ATEN_CODEGEN_HIDDEN {

using torch::headeronly::IntHeaderOnlyArrayRef;
using torch::stable::Tensor;

// Looks up a shim that is newer than --oldest-torch. Returns null if the running torch lacks it.
template <class Function>
Function* newer_shim([[maybe_unused]] const char* name) {
#ifdef RTLD_DEFAULT
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
#else
  return nullptr;
#endif
}

// Returns the error message of the last shim that failed on this thread.
[[gnu::cold]] inline std::string last_error() {
  static const auto kept = newer_shim<const char*()>("torch_exception_get_what_without_backtrace");
  return kept ? kept() : "this release of torch has printed the reason to stderr";
}

[[noreturn, gnu::cold]] inline void fail(const char* name, const char* overload = "") {
  throw std::runtime_error(
      std::string(name) + (*overload ? "." : "") + overload + ": " + last_error());
}

inline void check(AOTITorchError status) {
  if (status != AOTI_TORCH_SUCCESS) {
    fail("a call to libtorch failed");
  }
}

// A parameter of type `int[]?`. With a plain std::optional, passing `1` or `{1}` would leave a view
// of a temporary that has been destroyed.
struct OptionalInts : std::optional<IntHeaderOnlyArrayRef> {
  OptionalInts() = default;
  OptionalInts(std::nullopt_t) {}
  OptionalInts(const int64_t& one) : optional(IntHeaderOnlyArrayRef(&one, 1)) {}
  OptionalInts(std::initializer_list<int64_t> items)
      : optional(IntHeaderOnlyArrayRef(items.begin(), items.size())) {}
  template <class List, class = decltype(std::declval<List>().data())>
  OptionalInts(const List& items) : optional(IntHeaderOnlyArrayRef(items.data(), items.size())) {}
  template <class List, class = decltype(std::declval<List>().data())>
  OptionalInts(const std::optional<List>& items) : OptionalInts(items ? *items : OptionalInts()) {}
};

// Converting an enum value throws if the stable ABI does not know that value. The first such error
// is kept in a Failure, and rethrown only after all slots have been converted, so that none leaks.
using Failure = std::exception_ptr;

template <class Convert, class T>
T or_else(T otherwise, Failure& failure, Convert convert) {
  try {
    return convert();
  } catch (const std::runtime_error&) {
    failure = failure ? failure : std::current_exception();
    return otherwise;
  }
}

// `put` fills a slot, and `take` empties one. The primary template uses torch's own conversions.
template <class T>
struct Slot {
  static StableIValue put(const T& value, Failure& failure) {
    return or_else(StableIValue(0), failure, [&] { return torch::stable::detail::from(value); });
  }
  static T take(StableIValue slot, Failure& failure) {
    const auto convert = [&] { return torch::stable::detail::to<T>(slot); };
    if constexpr (std::is_same_v<T, torch::stable::Device>) {
      return or_else(T(torch::headeronly::DeviceType::CPU), failure, convert);
    } else if constexpr (std::is_enum_v<T>) {
      return or_else(T(), failure, convert);
    } else {
      return convert();
    }
  }
};

// Converts the types that are stored directly in a slot. It avoids torch's usual conversion, which
// would call into libtorch to ask for its version.
template <class T>
struct PlainSlot {
  static StableIValue put(T value, Failure&) {
    return torch::stable::detail::_from(value, TORCH_ABI_VERSION);
  }
  static T take(StableIValue slot, Failure&) {
    return torch::stable::detail::_to<T>(slot, TORCH_ABI_VERSION);
  }
};
template <>
struct Slot<int64_t> : PlainSlot<int64_t> {};
template <>
struct Slot<double> : PlainSlot<double> {};
template <>
struct Slot<bool> : PlainSlot<bool> {};
template <class T>
struct Slot<T*> : PlainSlot<T*> {};

template <>
struct Slot<Tensor> {
  static StableIValue put(const Tensor& tensor, Failure& failure) {
    AtenTensorHandle handle;
    check(aoti_torch_new_tensor_handle(tensor.get(), &handle));
    return Slot<AtenTensorHandle>::put(handle, failure);
  }
  static Tensor take(StableIValue slot, Failure& failure) {
    return Tensor(Slot<AtenTensorHandle>::take(slot, failure));
  }
};

// Strings are converted here because torch's own conversion leaks a copy of each before 2.14.
template <>
struct Slot<std::string> {
  static StableIValue put(std::string_view text, Failure& failure) {
    StringHandle handle;
    check(torch_new_string_handle(text.empty() ? "" : text.data(), text.size(), &handle));
    return Slot<StringHandle>::put(handle, failure);
  }
  static std::string take(StableIValue slot, Failure& failure) {
    const StringHandle handle = Slot<StringHandle>::take(slot, failure);
    const char* data;
    size_t length;
    check(torch_string_c_str(handle, &data));
    check(torch_string_length(handle, &length));
    std::string text(data, length);
    check(torch_delete_string(handle));
    return text;
  }
};
template <>
struct Slot<std::string_view> : Slot<std::string> {};

template <class T>
struct Slot<std::vector<T>> {
  template <class List>
  static StableIValue put(const List& items, Failure& failure) {
    StableListHandle list;
    check(torch_new_list_reserve_size(items.size(), &list));
    for (const auto& item : items) {
      check(torch_list_push_back(list, Slot<T>::put(item, failure)));
    }
    return Slot<StableListHandle>::put(list, failure);
  }
  static std::vector<T> take(StableIValue slot, Failure& failure) {
    const StableListHandle list = Slot<StableListHandle>::take(slot, failure);
    size_t size;
    check(torch_list_size(list, &size));
    std::vector<T> items;
    items.reserve(size);
    for (size_t index = 0; index < size; ++index) {
      check(torch_list_get_item(list, index, &slot));
      items.push_back(Slot<T>::take(slot, failure));
    }
    check(torch_delete_list(list));
    return items;
  }
};
template <>
struct Slot<IntHeaderOnlyArrayRef> : Slot<std::vector<int64_t>> {};

template <size_t N>
struct Slot<std::array<bool, N>> : Slot<std::vector<bool>> {
  static std::array<bool, N> take(StableIValue slot, Failure& failure) {
    const std::vector<bool> items = Slot<std::vector<bool>>::take(slot, failure);
    return or_else(std::array<bool, N>(), failure, [&] {
      STD_TORCH_CHECK(items.size() == N, "expected ", N, " bools, but got ", items.size());
      std::array<bool, N> all;
      std::copy(items.begin(), items.end(), all.begin());
      return all;
    });
  }
};

// An optional is zero for None, or else points to a slot on the heap, which the receiver frees.
template <class T>
struct Slot<std::optional<T>> {
  static StableIValue put(const std::optional<T>& value, Failure& failure) {
    if (!value) {
      return 0;
    }
    StableIValue* inner;
#if TORCH_TARGET_VERSION >= ATEN_CODEGEN_TORCH(2, 13)
    check(torch_new_stable_ivalue(&inner));
#else
    inner = new StableIValue;
#endif
    *inner = Slot<T>::put(*value, failure);
    return Slot<StableIValue*>::put(inner, failure);
  }
  static auto take(StableIValue slot, Failure& failure) {
    std::optional<decltype(Slot<T>::take(slot, failure))> value;
    if (StableIValue* inner = Slot<StableIValue*>::take(slot, failure)) {
      value.emplace(Slot<T>::take(*inner, failure));
#if TORCH_TARGET_VERSION >= ATEN_CODEGEN_TORCH(2, 13)
      check(torch_delete_stable_ivalue(inner));
#else
      delete inner;
#endif
    }
    return value;
  }
};
template <>
struct Slot<OptionalInts> : Slot<std::optional<IntHeaderOnlyArrayRef>> {};

// To release a slot of T, `put_all` takes it as `Owner<T>::type`: T with enums and devices replaced
// by int64_t. That frees the same resources, and compiles faster.
template <class T>
struct Owner {
  static constexpr bool kIsPlain = std::is_enum_v<T> || std::is_same_v<T, torch::stable::Device>;
  using type = std::conditional_t<kIsPlain, int64_t, T>;
};
template <class T>
struct Owner<std::optional<T>> {
  using type = std::optional<typename Owner<T>::type>;
};
template <class T>
struct Owner<std::vector<T>> {
  using type = std::vector<typename Owner<T>::type>;
};

// Fills the first slots of the stack. If a conversion fails, it releases them all and throws.
template <class... T>
void put_all([[maybe_unused]] StableIValue* stack, const T&... values) {
  Failure failure;
  [[maybe_unused]] StableIValue* next = stack;
  ((*next++ = Slot<T>::put(values, failure)), ...);
  if constexpr (!(std::is_same_v<T, typename Owner<T>::type> && ...)) {
    if (failure) {
      (void(Slot<typename Owner<T>::type>::take(*stack++, failure)), ...);
      std::rethrow_exception(failure);
    }
  }
}

// Moves one value, or a tuple, to or from the stack. `take` releases the slots even if it throws.
template <class Result>
struct Values {
  static constexpr size_t kCount = 1;
  static Result take(StableIValue* stack) {
    Failure failure;
    Result value = Slot<Result>::take(*stack, failure);
    if (failure) {
      std::rethrow_exception(failure);
    }
    return value;
  }
  static void put(StableIValue* stack, const Result& value) {
    put_all(stack, value);
  }
};

template <class... T>
struct Values<std::tuple<T...>> {
  static constexpr size_t kCount = sizeof...(T);
  static std::tuple<T...> take(StableIValue* stack) {
    return take(stack, std::index_sequence_for<T...>());
  }
  template <size_t... I>
  static std::tuple<T...> take([[maybe_unused]] StableIValue* stack, std::index_sequence<I...>) {
    Failure failure;
    std::tuple<T...> values{Slot<T>::take(stack[I], failure)...};
    if (failure) {
      std::rethrow_exception(failure);
    }
    return values;
  }
  static void put(StableIValue* stack, const std::tuple<T...>& values) {
    std::apply([&](const T&... each) { put_all(stack, each...); }, values);
  }
};

template <>
struct Values<void> {
  static constexpr size_t kCount = 0;
  static void take(StableIValue*) {}
};

// A call does not say how many arguments it passes. If a later torch appends arguments to a schema,
// it reads them from these zeroed slots as None, false or 0. The generated Python module checks
// that those are their defaults.
constexpr size_t kSpareSlots = ATEN_CODEGEN_SPARE_SLOTS;

// Calls an operator. The arguments must have exactly the schema's types, as slots are untagged.
template <class Result, class... Arguments>
Result call(const char* name, const char* overload, const Arguments&... arguments) {
  StableIValue stack[std::max(sizeof...(Arguments) + kSpareSlots, Values<Result>::kCount)] = {};
  put_all(stack, arguments...);
  if (torch_call_dispatcher(name, overload, stack, TORCH_ABI_VERSION) != AOTI_TORCH_SUCCESS) {
    fail(name, overload); // libtorch now owns the arguments.
  }
  return Values<Result>::take(stack);
}

} // namespace boxing ATEN_CODEGEN_HIDDEN
} // namespace aten_codegen
