// Support code of aten-codegen: dispatcher kernels that make custom operators behave like ATen's.
#pragma once

#include "CustomOpsAutograd.h"
#include "CustomOpsBoxing.h"
#include "CustomOpsTracing.h"

namespace aten_codegen {
namespace {

// Defines `with_NAME_tag`, which adds a tag if torch has it. `inplace` and `out` came with 2.13.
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

// The kernel for BackendSelect. Devices are checked here because this key is also used in inference
// mode, and comes before Meta. The dispatcher finds no backend for a call that has no tensors, or
// has them only inside nested containers. Such a call is sent to the backend of its `Device`
// argument, or else to that of the nested tensors, or else to `Default`.
template <DispatchKey Default, unsigned Options>
void select_backend(const OperatorHandle& op, DispatchKeySet keys, Stack* stack) {
  if constexpr ((Options & kChecksDevices) != 0) {
    check_same_device(op, *stack);
  }
  keys = keys & DispatchKeySet(DispatchKeySet::FULL_AFTER, DispatchKey::BackendSelect);
  if (keys.highestPriorityTypeId() != DispatchKey::Undefined) {
    return op.redispatchBoxed(keys, stack);
  }
  std::optional<at::Device> named, of_tensors;
  for (const c10::IValue& value : arguments_of(op, *stack)) {
    named = value.isDevice() ? value.toDevice() : named;
    for_each_tensor(value, [&](const at::Tensor& tensor) { of_tensors = tensor.device(); });
  }
  const auto device = named ? named : of_tensors;
  keys = DispatchKeySet(device ? c10::computeDispatchKey({}, {}, *device) : Default);
  if (of_tensors && !c10::impl::tls_is_dispatch_key_excluded(DispatchKey::AutogradFunctionality)) {
    return call_under_autograd(op, keys, Options, stack);
  }
  op.redispatchBoxed(keys, stack);
}

template <DispatchKey Default, unsigned Options = kNoOptions>
torch::CppFunction selecting_backend() {
  return torch::CppFunction::makeFromBoxedFunction<&select_backend<Default, Options>>();
}

} // namespace
} // namespace aten_codegen
