// Support code of aten-codegen: checks that a call's tensors are on one device, and makes that the
// current device while the kernel runs.
#pragma once

#include <c10/core/DeviceGuard.h>

#include <optional>

#include "CustomOpsTensors.h"

namespace aten_codegen {
namespace {

[[maybe_unused]] void check_same_device(const OperatorHandle& op, const Stack& stack) {
  std::optional<at::Device> common;
  const c10::Argument* declared = op.schema().arguments().data();
  for (const c10::IValue& value : arguments_of(op, stack)) {
    for_each_tensor(value, [&](const at::Tensor& tensor) {
      const at::Device device = tensor.device();
      TORCH_CHECK(
          device == common.value_or(device),
          "Expected all tensors to be on the same device, but found at least two devices, ",
          *common, " and ", device, "! (when checking argument '", declared->name(), "' of ",
          op.operator_name(), ")");
      common = device;
    });
    ++declared;
  }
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

// Switches to the device of `value`. Returns false if the value has no device, or is on the CPU.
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

// Wraps a kernel in a device guard for its first argument that is not on the CPU.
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
