// Support code of aten-codegen: prepares a call that torch.compile or torch.export is tracing.
#pragma once

#include <ATen/core/PythonFallbackKernel.h>
#include <c10/core/impl/TorchDispatchModeTLS.h>

#include "CustomOpsDevices.h"

namespace aten_codegen {
namespace {

// Whether torch.compile is functionalizing its graph. False in releases that lack this mode.
template <class Mode, class Key>
auto has_functional_mode(Mode (*get_mode)(Key)) -> decltype(Key::FUNCTIONAL, true) {
  return get_mode(Key::FUNCTIONAL).has_value();
}
template <class Modes = c10::impl::TorchDispatchModeTLS>
auto is_functionalizing(int) -> decltype(has_functional_mode(&Modes::get_mode)) {
  return has_functional_mode(&Modes::get_mode);
}
[[maybe_unused]] bool is_functionalizing(long) {
  return false;
}

// Works around a bug in Inductor, which compiles the symbolic storage offset of a mutated view as 0
// unless the offset comes from arithmetic. Returns an equal view with the offset `offset + 1 - 1`.
[[maybe_unused]] at::Tensor with_computed_offset(const at::Tensor& view) {
  const bool may_be_view = view.is_view() || view.is_inference();
  if (!may_be_view || view.layout() != at::kStrided || !view.sym_storage_offset().is_symbolic()) {
    return view;
  }
  const c10::SymInt offset = view.sym_storage_offset() + 1 - 1;
  return view.as_strided_symint(view.sym_sizes(), view.sym_strides(), offset);
}

// The kernel for PythonTLSSnapshot. Only calls with a tensor subclass or a dispatch mode have this
// key, and they have it in inference mode too. Devices are checked here because fake tensors still
// report the devices that they imitate; in a Meta kernel they all report `meta`.
template <unsigned Options>
void prepare_traced_call(const OperatorHandle& op, DispatchKeySet keys, Stack* stack) {
  if constexpr ((Options & kChecksDevices) != 0) {
    check_same_device(op, *stack);
  }
  if (is_functionalizing(0)) {
    auto value = stack->end() - op.schema().arguments().size();
    for (const c10::Argument& argument : op.schema().arguments()) {
      *value = is_write(argument) ? with_tensors(*value, with_computed_offset) : *value;
      ++value;
    }
  }
  const at::impl::MaybeSetTLSOnEntryGuard guard; // As in torch's own kernel for this key.
  const DispatchKeySet below(DispatchKeySet::FULL_AFTER, DispatchKey::PythonTLSSnapshot);
  op.redispatchBoxed(keys & below, stack);
}

template <unsigned Options = kNoOptions>
torch::CppFunction preparing_traced_calls() {
  return torch::CppFunction::makeFromBoxedFunction<&prepare_traced_call<Options>>();
}

} // namespace
} // namespace aten_codegen
