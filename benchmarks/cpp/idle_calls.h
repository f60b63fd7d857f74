// Boxed calls, and kernels that do nothing, so that only the path between them is measured.
#pragma once

#include <ATen/EmptyTensor.h>
#include <torch/library.h>

namespace idle {

using at::Tensor;

// A kernel for any operator's signature, which returns its first argument.
template <class Signature>
struct Kernel;
template <class... Rest>
struct Kernel<Tensor(const Tensor&, Rest...)> {
  static Tensor run(const Tensor& self, Rest...) {
    return self;
  }
};

inline Tensor cat(const at::ITensorListRef& tensors, int64_t) {
  return tensors.front();
}

inline Tensor tensor() {
  return at::detail::empty_cpu({1}, at::kFloat);
}

inline c10::IValue ints(std::vector<int64_t> values) {
  return values;
}

struct Call {
  c10::OperatorName name;
  torch::jit::Stack arguments;
};

inline std::vector<Call> common_calls() {
  const c10::IValue pair = ints({1, 1});
  return {
      {{"aten::add", "Tensor"}, {tensor(), tensor(), 1}},
      {{"aten::view", ""}, {tensor(), ints({1, 1, 1, 1})}},
      {{"aten::cat", ""}, {std::vector<Tensor>{tensor(), tensor()}, 0}},
      {{"aten::linear", ""}, {tensor(), tensor(), tensor()}},
      {{"aten::conv2d", ""}, {tensor(), tensor(), tensor(), pair, ints({0, 0}), ints({1, 1}), 1}},
      {{"aten::max_pool2d", ""}, {tensor(), ints({2, 2}), ints({2, 2}), ints({0, 0}), pair, false}},
  };
}

constexpr auto kKey = c10::DispatchKey::TESTING_ONLY_GenericWrapper;

} // namespace idle

#define IDLE_KERNEL(library, name, op) \
  library.impl(name, TORCH_FN(idle::Kernel<at::_ops::op::schema>::run))

#include <ATen/ops/conv2d_ops.h>
#include <ATen/ops/linear_ops.h>
#include <ATen/ops/max_pool2d_ops.h>

TORCH_LIBRARY_IMPL(aten, TESTING_ONLY_GenericWrapper, library) {
  IDLE_KERNEL(library, "add.Tensor", add_Tensor);
  IDLE_KERNEL(library, "view", view);
  IDLE_KERNEL(library, "linear", linear);
  IDLE_KERNEL(library, "conv2d", conv2d);
  IDLE_KERNEL(library, "max_pool2d", max_pool2d);
  library.impl("cat", TORCH_FN(idle::cat));
}
