// Support code of aten-codegen: finds the tensors of a call on the dispatcher's stack.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include <algorithm>

namespace aten_codegen {
namespace {

using c10::DispatchKey;
using c10::DispatchKeySet;
using c10::OperatorHandle;
using torch::jit::Stack;

using Tensors = c10::SmallVector<at::Tensor, 4>;

// The options of an operator, which are combined with `|`.
enum : unsigned {
  kNoOptions = 0,
  kChecksDevices = 1,
  kHasAutogradKernel = 2, // The YAML entry has a kernel for the key Autograd.
};

template <class Visit>
void for_each_tensor(const c10::IValue& value, const Visit& visit) {
  if (value.isTensor()) {
    if (value.toTensor().defined()) {
      visit(value.toTensor());
    }
  } else if (value.isList()) {
    for (const c10::IValue& item : value.toListRef()) {
      for_each_tensor(item, visit);
    }
  } else if (value.isTuple()) {
    for (const c10::IValue& item : value.toTupleRef().elements()) {
      for_each_tensor(item, visit);
    }
  } else if (value.isGenericDict()) {
    for (const auto& entry : value.toGenericDict()) {
      for_each_tensor(entry.value(), visit);
    }
  }
}

// Returns `value` with `change` applied to each tensor, including tensors in lists.
template <class Change>
c10::IValue with_tensors(const c10::IValue& value, const Change& change) {
  if (!value.isList()) {
    return value.isTensor() && value.toTensor().defined() ? change(value.toTensor()) : value;
  }
  c10::impl::GenericList list(value.toList().elementType());
  for (const c10::IValue& item : value.toListRef()) {
    list.push_back(with_tensors(item, change));
  }
  return list;
}

c10::ArrayRef<c10::IValue> arguments_of(const OperatorHandle& op, const Stack& stack) {
  return torch::jit::last(stack, op.schema().arguments().size());
}

c10::ArrayRef<c10::IValue> results_of(const OperatorHandle& op, const Stack& stack) {
  return torch::jit::last(stack, op.schema().returns().size());
}

bool is_written(const c10::AliasInfo& alias) {
  const auto& inner = alias.containedTypes();
  return alias.isWrite() || std::any_of(inner.begin(), inner.end(), is_written);
}

bool is_write(const c10::Argument& argument) {
  return argument.alias_info() && is_written(*argument.alias_info());
}

Tensors written_tensors(const OperatorHandle& op, const Stack& stack) {
  Tensors written;
  const c10::Argument* declared = op.schema().arguments().data();
  for (const c10::IValue& value : arguments_of(op, stack)) {
    if (is_write(*declared++)) {
      for_each_tensor(value, [&](const at::Tensor& tensor) { written.push_back(tensor); });
    }
  }
  return written;
}

} // namespace
} // namespace aten_codegen
