// Support code of aten-codegen: dispatcher kernels for operators that write to their arguments.
#pragma once

#include "CustomOpsTensors.h"

namespace aten_codegen {
namespace {

void bump_versions(const Tensors& written) {
  for (const at::Tensor& tensor : written) {
    tensor.unsafeGetTensorImpl()->bump_version();
  }
}

// Bumps the version counters of mutated tensors, so that autograd notices if it had saved them.
void mark_writes(const OperatorHandle& op, DispatchKeySet keys, Stack* stack) {
  bump_versions(written_tensors(op, *stack));
  op.redispatchBoxed(keys & c10::after_ADInplaceOrView_keyset, stack);
}

[[maybe_unused]] torch::CppFunction marking_writes() {
  return torch::CppFunction::makeFromBoxedFunction<&mark_writes>();
}

// The kernel for Conjugate and Negative. It runs the call on plain copies of lazily conjugated or
// negated views, and copies the mutated ones back. It replaces torch's own fallback, which assumes
// that the mutated tensor is the first result, and crashes if there is no result.
void resolve_views(const OperatorHandle& op, DispatchKeySet keys, Stack* stack) {
  std::vector<std::pair<at::Tensor, at::Tensor>> written; // Each view, and its copy.
  auto value = stack->end() - op.schema().arguments().size();
  for (const c10::Argument& argument : op.schema().arguments()) {
    *value = with_tensors(*value, [&](const at::Tensor& view) {
      at::Tensor plain = view.is_conj() || view.is_neg() ? view.clone() : view;
      if (is_write(argument) && !plain.is_same(view)) {
        written.emplace_back(view, plain);
      }
      return plain;
    });
    ++value;
  }
  const DispatchKeySet below(DispatchKeySet::FULL_AFTER, DispatchKey::Conjugate);
  op.redispatchBoxed(keys & below, stack);
  for (const auto& pair : written) {
    if (pair.first.sym_sizes() != pair.second.sym_sizes()) {
      pair.first.resize_as_(pair.second);
    }
    pair.first.copy_(pair.second);
    for (value = stack->end() - op.schema().returns().size(); value != stack->end(); ++value) {
      *value = with_tensors(*value, [&](const at::Tensor& result) {
        return result.is_same(pair.second) ? pair.first : result;
      });
    }
  }
}

[[maybe_unused]] torch::CppFunction resolving_views() {
  return torch::CppFunction::makeFromBoxedFunction<&resolve_views>();
}

} // namespace
} // namespace aten_codegen
