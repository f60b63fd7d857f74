// Support code of aten-codegen: what makes a custom operator behave as PyTorch's own do.
#pragma once

#include <ATen/core/LegacyTypeDispatch.h>
#include <c10/core/DeviceGuard.h>
#include <c10/core/GradMode.h>
#include <torch/csrc/autograd/autograd_not_implemented_fallback.h>

#include <algorithm>
#include <mutex>

#include "CustomOpsBoxing.h"

namespace aten_codegen {
namespace {

using c10::DispatchKey;
using c10::DispatchKeySet;
using c10::OperatorHandle;
using torch::jit::Stack;

// These two tags came with torch 2.13.
#define ATEN_CODEGEN_TAG_IF_KNOWN(name)                                                 \
  template <class Tag>                                                                  \
  auto add_##name(std::vector<Tag>& tags, int) -> decltype(tags.push_back(Tag::name)) { \
    tags.push_back(Tag::name);                                                          \
  }                                                                                     \
  template <class Tag>                                                                  \
  void add_##name(std::vector<Tag>&, long) {}                                           \
  [[maybe_unused]] const auto& with_##name##_tag(std::vector<at::Tag>&& tags) {         \
    add_##name(tags, 0);                                                                \
    return tags;                                                                        \
  }
ATEN_CODEGEN_TAG_IF_KNOWN(inplace)
ATEN_CODEGEN_TAG_IF_KNOWN(out)
#undef ATEN_CODEGEN_TAG_IF_KNOWN

template <class Visit>
void for_each_tensor(const c10::IValue& value, const Visit& visit) {
  if (value.isTensor() && value.toTensor().defined()) {
    visit(value.toTensor());
  } else if (value.isList()) {
    for (const c10::IValue& item : value.toListRef()) {
      for_each_tensor(item, visit);
    }
  }
}

c10::ArrayRef<c10::IValue> arguments_of(const OperatorHandle& op, const Stack& stack) {
  return torch::jit::last(stack, op.schema().arguments().size());
}

bool is_write(const c10::AliasInfo& alias) {
  const auto& inner = alias.containedTypes();
  return alias.isWrite() || std::any_of(inner.begin(), inner.end(), is_write);
}

using Tensors = c10::SmallVector<at::Tensor, 4>;

Tensors written_tensors(const OperatorHandle& op, const Stack& stack) {
  Tensors written;
  const c10::Argument* declared = op.schema().arguments().data();
  for (const c10::IValue& value : arguments_of(op, stack)) {
    const c10::AliasInfo* alias = declared++->alias_info();
    if (alias && is_write(*alias)) {
      for_each_tensor(value, [&](const at::Tensor& tensor) { written.push_back(tensor); });
    }
  }
  return written;
}

void bump_versions(const Tensors& written) {
  for (const at::Tensor& tensor : written) {
    tensor.unsafeGetTensorImpl()->bump_version();
  }
}

// Lets autograd see that a tensor which it has saved is overwritten.
void mark_writes(const OperatorHandle& op, DispatchKeySet keys, Stack* stack) {
  bump_versions(written_tensors(op, *stack));
  op.redispatchBoxed(keys & c10::after_ADInplaceOrView_keyset, stack);
}

[[maybe_unused]] torch::CppFunction marking_writes() {
  return torch::CppFunction::makeFromBoxedFunction<&mark_writes>();
}

[[maybe_unused]] torch::CppFunction raising_in_backward() {
  return torch::autograd::autogradNotImplementedFallback();
}

// That fallback can be called only through a dispatch key. No tensor has this one.
constexpr DispatchKey kRaisingKey = DispatchKey::TESTING_ONLY_GenericWrapper;

void return_first_argument(const OperatorHandle&, Stack* stack) {
  stack->pop_back();
}

// The fallback marks only results. So a tensor that is written and not returned becomes the result
// of an in-place operator that does nothing, and is named after `op` for the error's sake.
void mark_as_without_derivative(
    const OperatorHandle& op, const at::Tensor& written, Tensors inputs) {
  std::string name = op.schema().name();
  name.replace(name.find("::"), 2, "_");
  static std::mutex mutex;
  std::unique_lock<std::mutex> lock(mutex);
  auto& dispatcher = c10::Dispatcher::singleton();
  if (!dispatcher.findSchema({"aten_codegen::" + name, ""})) {
    auto* library = new torch::Library(torch::Library::FRAGMENT, "aten_codegen", {}, __FILE__, 0);
    library->def((name + "(Tensor(a!) self, Tensor[] inputs) -> Tensor(a!)").c_str());
    library->impl(name.c_str(), torch::dispatch(DispatchKey::Autograd, raising_in_backward()));
    library->impl(
        name.c_str(),
        torch::dispatch(
            DispatchKey::ADInplaceOrView,
            torch::CppFunction::makeFromBoxedFunction<&return_first_argument>()));
  }
  const OperatorHandle marker = *dispatcher.findSchema({"aten_codegen::" + name, ""});
  lock.unlock();
  Stack stack{written, at::TensorList(inputs)};
  marker.redispatchBoxed(
      DispatchKeySet({DispatchKey::AutogradCPU, DispatchKey::ADInplaceOrView}), &stack);
}

// This sits on each back end's key and not on `Autograd`, which stays free for a derivative.
void call_without_derivative(const OperatorHandle& op, DispatchKeySet keys, Stack* stack) {
  const DispatchKeySet below = keys & c10::after_autograd_keyset;
  if (op.hasKernelForDispatchKey(DispatchKey::Autograd)) {
    return op.callBoxedForDispatchKey(DispatchKey::Autograd, *stack);
  }
  if (op.hasKernelForDispatchKey(DispatchKey::CompositeImplicitAutograd) &&
      !op.hasKernelForDispatchKey(c10::highestPriorityBackendTypeId(below))) {
    return op.callBoxedForDispatchKey(DispatchKey::CompositeImplicitAutograd, *stack);
  }
  Tensors differentiable;
  for (const c10::IValue& value : arguments_of(op, *stack)) {
    for_each_tensor(value, [&](const at::Tensor& tensor) {
      if ((tensor.requires_grad() && c10::GradMode::is_enabled()) || tensor._fw_grad(0).defined()) {
        differentiable.push_back(tensor);
      }
    });
  }
  if (differentiable.empty()) {
    return op.redispatchBoxed(below, stack);
  }
  const Tensors written = written_tensors(op, *stack);
  op.callBoxedForDispatchKey(kRaisingKey, *stack);
  bump_versions(written);
  const auto results = torch::jit::last(*stack, op.schema().returns().size());
  for (const at::Tensor& tensor : written) {
    const auto is_it = [&](const c10::IValue& v) {
      return v.isTensor() && v.toTensor().is_same(tensor);
    };
    if (std::none_of(results.begin(), results.end(), is_it) &&
        (tensor.is_floating_point() || tensor.is_complex())) {
      mark_as_without_derivative(op, tensor, differentiable);
    }
  }
}

[[maybe_unused]] torch::CppFunction without_derivative() {
  return torch::CppFunction::makeFromBoxedFunction<&call_without_derivative>();
}

// A call without tensors goes to the back end of its `Device` argument, or else to `Default`.
template <DispatchKey Default>
void select_backend(const OperatorHandle& op, DispatchKeySet keys, Stack* stack) {
  keys = keys & DispatchKeySet(DispatchKeySet::FULL_AFTER, DispatchKey::BackendSelect);
  if (keys.highestPriorityTypeId() == DispatchKey::Undefined) {
    keys = DispatchKeySet(Default);
    for (const c10::IValue& value : arguments_of(op, *stack)) {
      if (value.isDevice()) {
        keys = DispatchKeySet(c10::computeDispatchKey({}, {}, value.toDevice()));
      }
    }
  }
  op.redispatchBoxed(keys, stack);
}

template <DispatchKey Default>
torch::CppFunction selecting_backend() {
  return torch::CppFunction::makeFromBoxedFunction<&select_backend<Default>>();
}

template <class T, class = void>
constexpr bool kIsRange = false;
template <class T>
constexpr bool kIsRange<T, std::void_t<typename T::value_type, decltype(std::declval<T>().end())>> =
    true;
template <class T, class = void>
constexpr bool kIsOptional = false;
template <class T>
constexpr bool kIsOptional<T, std::void_t<decltype(std::declval<T>().has_value())>> = true;

// Makes the device of a value the current one. Returns false if it has none but the CPU.
template <class T>
bool enter_device(c10::OptionalDeviceGuard& guard, [[maybe_unused]] const T& value) {
  if constexpr (std::is_same_v<T, at::Tensor>) {
    return value.defined() && enter_device(guard, value.device());
  } else if constexpr (std::is_same_v<T, at::Device>) {
    return !value.is_cpu() && (guard.reset_device(value), true);
  } else if constexpr (kIsOptional<T>) {
    return value.has_value() && enter_device(guard, value.value());
  } else if constexpr (kIsRange<T>) {
    const auto enter = [&](const typename T::value_type& v) { return enter_device(guard, v); };
    return std::any_of(value.begin(), value.end(), enter);
  } else {
    return false;
  }
}

template <auto Kernel>
struct OnItsDevice;

template <class Result, class... Parameters, Result (*Kernel)(Parameters...)>
struct OnItsDevice<Kernel> {
  static Result call(Parameters... arguments) {
    c10::OptionalDeviceGuard guard;
    [[maybe_unused]] const bool has_device = (enter_device(guard, arguments) || ...);
    return Kernel(std::forward<Parameters>(arguments)...);
  }
};

} // namespace
} // namespace aten_codegen
