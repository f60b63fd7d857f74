// Support code of aten-codegen: calls a kernel from the dispatcher's stack. Unlike torch's own
// adapter, this code handles lists and optionals of any type, at any depth.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include <array>
#include <memory>
#include <optional>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

namespace aten_codegen {
namespace {

// Owns the elements of a kernel's list arguments until the kernel returns.
using ListStorage = std::vector<std::shared_ptr<void>>;

template <class T>
struct Unbox {
  static T from(const c10::IValue& value, ListStorage&) {
    if constexpr (std::is_same_v<T, c10::IValue>) {
      return value;
    } else if constexpr (std::is_same_v<T, std::string_view>) {
      return value.toStringRef();
    } else if constexpr (std::is_same_v<T, at::DeviceIndex>) {
      return T(value.toInt());
    } else {
      return value.to<T>();
    }
  }
};

template <class T>
struct Unbox<std::optional<T>> {
  static std::optional<T> from(const c10::IValue& value, ListStorage& storage) {
    return value.isNone() ? std::nullopt : std::optional<T>(Unbox<T>::from(value, storage));
  }
};

template <class T>
struct Unbox<c10::ArrayRef<T>> {
  static c10::ArrayRef<T> from(const c10::IValue& value, ListStorage& storage) {
    const auto items = std::make_shared<c10::SmallVector<T, 4>>();
    storage.push_back(items);
    for (const c10::IValue& item : value.toListRef()) {
      items->push_back(Unbox<T>::from(item, storage));
    }
    return {items->data(), items->size()};
  }
};

template <class T>
struct Unbox<c10::OptionalArrayRef<T>> {
  static c10::OptionalArrayRef<T> from(const c10::IValue& value, ListStorage& storage) {
    if (value.isNone()) {
      return {};
    }
    return Unbox<c10::ArrayRef<T>>::from(value, storage);
  }
};

template <class T>
struct Box {
  static c10::IValue of(T value, const c10::TypePtr&) {
    if constexpr (std::is_same_v<T, at::DeviceIndex>) {
      return int64_t(value);
    } else {
      return c10::IValue(std::move(value));
    }
  }
};

template <class T>
struct Box<std::optional<T>> {
  static c10::IValue of(std::optional<T> value, const c10::TypePtr& type) {
    return value ? Box<T>::of(std::move(*value), type->containedType(0)) : c10::IValue();
  }
};

template <class T>
struct Box<std::vector<T>> {
  static c10::IValue of(std::vector<T> values, const c10::TypePtr& type) {
    c10::impl::GenericList list(type->containedType(0));
    for (auto&& value : values) {
      list.push_back(Box<T>::of(std::move(value), type->containedType(0)));
    }
    return list;
  }
};

// Returns a kernel's result, or its results, as a tuple that holds no references.
template <class T>
std::tuple<T> as_values(T value) {
  return std::tuple<T>(std::move(value));
}

template <class... T>
std::tuple<std::decay_t<T>...> as_values(std::tuple<T...> values) {
  return values;
}

// Unboxes one argument. For a kernel without a generated declaration, this is where a C++ type that
// does not match the schema is detected.
template <class T>
T unboxed(
    const c10::OperatorHandle& op, size_t index, const c10::IValue& value, ListStorage& storage) {
  try {
    return Unbox<T>::from(value, storage);
  } catch (const c10::Error&) {
    const c10::Argument& argument = op.schema().arguments()[index];
    TORCH_CHECK(
        false, "the C++ type of '", argument.name(), "' in the kernel does not fit ", op.schema());
  }
}

template <auto Kernel>
struct Boxed;

template <class Result, class... Parameters, Result (*Kernel)(Parameters...)>
struct Boxed<Kernel> {
  static void call(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
    call_with(op, *stack, std::index_sequence_for<Parameters...>());
  }

  template <size_t... I>
  static void call_with(
      const c10::OperatorHandle& op, torch::jit::Stack& stack, std::index_sequence<I...>) {
    [[maybe_unused]] ListStorage storage;
    [[maybe_unused]] const c10::IValue* first = stack.data() + stack.size() - sizeof...(I);
    [[maybe_unused]] std::tuple<std::decay_t<Parameters>...> arguments{
        unboxed<std::decay_t<Parameters>>(op, I, first[I], storage)...};
    if constexpr (std::is_void_v<Result>) {
      TORCH_CHECK(op.schema().returns().empty(), "the kernel returns nothing for ", op.schema());
      Kernel(std::get<I>(arguments)...);
      torch::jit::drop(stack, sizeof...(I));
    } else {
      auto results = as_values(Kernel(std::get<I>(arguments)...));
      torch::jit::drop(stack, sizeof...(I));
      TORCH_CHECK(
          std::tuple_size_v<decltype(results)> == op.schema().returns().size(),
          "the kernel has another number of results than ", op.schema());
      const c10::Argument* declared = op.schema().returns().data();
      const auto push = [&](auto& value) {
        using T = std::decay_t<decltype(value)>;
        stack.push_back(Box<T>::of(std::move(value), declared++->type()));
      };
      std::apply([&](auto&... values) { (push(values), ...); }, results);
    }
  }
};

template <auto Kernel>
torch::CppFunction boxed() {
  return torch::CppFunction::makeFromBoxedFunction<&Boxed<Kernel>::call>();
}

} // namespace
} // namespace aten_codegen
