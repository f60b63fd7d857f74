// Support code of aten-codegen: tells autograd what a custom operator writes.
#pragma once

#include "CustomOpsTensors.h"

namespace aten_codegen {
namespace {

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

} // namespace
} // namespace aten_codegen
