// Support code of aten-codegen: makes a missing derivative an error, in forward and reverse mode.
#pragma once

#include <ATen/core/LegacyTypeDispatch.h>
#include <c10/core/GradMode.h>
#include <torch/csrc/autograd/autograd_not_implemented_fallback.h>

#include <mutex>
#include <set>

#include "CustomOpsWrites.h"

namespace aten_codegen {
namespace {

torch::CppFunction raising_in_backward() {
  return torch::autograd::autogradNotImplementedFallback();
}

// torch's not-implemented fallback can be called only through a dispatch key, so each operator
// registers the fallback for this key, which no tensor has.
constexpr DispatchKey kRaisingKey = DispatchKey::TESTING_ONLY_GenericWrapper;

void return_first_argument(const OperatorHandle&, Stack* stack) {
  stack->pop_back();
}

// Makes `backward` through `tensor` raise. It records `tensor` as the result of a dummy in-place
// operator on `inputs` that has no derivative. The dummy is named after `op`, so that the error
// message names `op`.
void mark_as_without_derivative(
    const OperatorHandle& op, const at::Tensor& tensor, Tensors inputs) {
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
  // For a view, the fallback would lose the autograd edge to its first input. So mark the view's
  // base instead: autograd derives a view's history from that of its base.
  Stack stack{tensor.is_view() ? tensor._base() : tensor, at::TensorList(inputs)};
  marker.redispatchBoxed(
      DispatchKeySet({DispatchKey::AutogradCPU, DispatchKey::ADInplaceOrView}), &stack);
}

bool is_differentiable(const at::Tensor& tensor) {
  return tensor.is_floating_point() || tensor.is_complex();
}

bool has_tangent(const at::Tensor& tensor) {
  return tensor._fw_grad(/*level=*/0).defined();
}

// Whether torch's not-implemented fallback sees the tensors in `value`.
bool is_plain(const c10::IValue& value) {
  return value.isTensor() || value.isTensorList();
}

// The inputs of a call for which autograd wants derivatives.
struct Wanted {
  Tensors requiring_grad;
  bool has_tangents = false;
  // Whether torch's fallback, or the kernel of torch.library.register_autograd, would overlook an
  // input that requires a gradient.
  bool fallback_misses_one = false;
  bool register_autograd_misses_one = false;

  Wanted(const OperatorHandle& op, const Stack& stack) {
    for (const c10::IValue& value : arguments_of(op, stack)) {
      for_each_tensor(value, [&](const at::Tensor& tensor) {
        has_tangents |= has_tangent(tensor);
        if (tensor.requires_grad() && c10::GradMode::is_enabled()) {
          requiring_grad.push_back(tensor);
          if (!is_plain(value)) {
            fallback_misses_one = true;
            register_autograd_misses_one |= !holds_only_tensors(value);
          }
        }
      });
    }
  }

  static bool holds_only_tensors(const c10::IValue& value) {
    const auto is_tensor = [](const c10::IValue& item) { return item.isTensor(); };
    return value.isList() &&
        std::all_of(value.toListRef().begin(), value.toListRef().end(), is_tensor);
  }
};

// Calls an operator without a derivative, so that `backward` through any output raises.
void call_without_derivative(const OperatorHandle& op, const Wanted& wanted, Stack* stack) {
  const Tensors written = written_tensors(op, *stack);
  Tensors unmarked = written;
  op.callBoxedForDispatchKey(kRaisingKey, *stack);
  // An output is "marked" once `backward` through it raises. The fallback has marked the results of
  // type Tensor or Tensor[], but not correctly if one is a mutated view or if it overlooked an
  // input. Collect the results and mutated arguments that still need marking.
  for (const c10::IValue& value : results_of(op, *stack)) {
    const bool is_marked = !wanted.fallback_misses_one && is_plain(value);
    for_each_tensor(value, [&](const at::Tensor& tensor) {
      const auto is_it = [&](const at::Tensor& other) { return other.is_same(tensor); };
      const auto found = std::find_if(unmarked.begin(), unmarked.end(), is_it);
      if (found == unmarked.end() && !is_marked) {
        unmarked.push_back(tensor);
      } else if (found != unmarked.end() && is_marked && !tensor.is_view()) {
        unmarked.erase(found);
      }
    });
  }
  for (const at::Tensor& tensor : unmarked) {
    if (is_differentiable(tensor)) {
      mark_as_without_derivative(op, tensor, wanted.requiring_grad);
    }
  }
  bump_versions(written);
}

// Calls an operator whose inputs have forward-mode tangents, and raises if no output has a tangent.
// For example, the kernel of torch.library.register_autograd drops tangents.
void call_with_tangents(
    const OperatorHandle& op, DispatchKeySet below, bool has_derivative, Stack* stack) {
  const auto require = [&](bool has_forward_mode) {
    TORCH_CHECK_NOT_IMPLEMENTED(
        has_forward_mode, "Trying to use forward AD with ", op.operator_name(),
        " that does not support it.");
  };
  Tensors outputs = written_tensors(op, *stack);
  if (has_derivative) {
    op.callBoxedForDispatchKey(DispatchKey::Autograd, *stack);
  } else {
    require(std::none_of(outputs.begin(), outputs.end(), is_differentiable));
    const at::AutoDispatchBelowAutograd guard;
    op.redispatchBoxed(below, stack);
  }
  for (const c10::IValue& value : results_of(op, *stack)) {
    for_each_tensor(value, [&](const at::Tensor& tensor) { outputs.push_back(tensor); });
  }
  require(
      std::none_of(outputs.begin(), outputs.end(), is_differentiable) ||
      std::any_of(outputs.begin(), outputs.end(), has_tangent));
}

// Calls the operator's derivative if it has one that handles this call. Otherwise calls the
// operator so that differentiating it raises.
[[maybe_unused]] void call_under_autograd(
    const OperatorHandle& op, DispatchKeySet keys, unsigned options, Stack* stack) {
  const DispatchKeySet below = keys & c10::after_autograd_keyset;
  bool has_derivative = op.hasKernelForDispatchKey(DispatchKey::Autograd);
  if (!has_derivative && op.hasKernelForDispatchKey(DispatchKey::CompositeImplicitAutograd) &&
      !op.hasKernelForDispatchKey(c10::highestPriorityBackendTypeId(below))) {
    return op.callBoxedForDispatchKey(DispatchKey::CompositeImplicitAutograd, *stack);
  }
  const Wanted wanted(op, *stack);
  has_derivative &= (options & kHasAutogradKernel) || !wanted.register_autograd_misses_one;
  if (wanted.has_tangents) {
    call_with_tangents(op, below, has_derivative, stack);
  } else if (has_derivative) {
    op.callBoxedForDispatchKey(DispatchKey::Autograd, *stack);
  } else if (wanted.requiring_grad.empty()) {
    op.redispatchBoxed(below, stack);
  } else {
    call_without_derivative(op, wanted, stack);
  }
}

template <unsigned Options>
void autograd_kernel(const OperatorHandle& op, DispatchKeySet keys, Stack* stack) {
  call_under_autograd(op, keys, Options, stack);
}

// Registers `autograd_kernel` for each backend's autograd key, except the keys in `taken`. The
// alias key `Autograd` stays free for the user's derivative.
template <unsigned Options = kNoOptions>
void check_derivatives(
    torch::Library& library, const char* name, std::initializer_list<DispatchKey> taken = {}) {
  std::set<DispatchKey> keys{DispatchKey::AutogradNestedTensor};
  for (int backend = 1; backend <= int(c10::BackendComponent::EndOfBackendKeys); ++backend) {
    keys.insert(c10::getAutogradKeyFromBackend(c10::BackendComponent(backend)));
  }
  for (const DispatchKey key : keys) {
    if (std::find(taken.begin(), taken.end(), key) == taken.end()) {
      auto kernel = torch::CppFunction::makeFromBoxedFunction<&autograd_kernel<Options>>();
      library.impl(name, torch::dispatch(key, std::move(kernel)));
    }
  }
  library.impl(name, torch::dispatch(kRaisingKey, raising_in_backward()));
}

} // namespace
} // namespace aten_codegen
