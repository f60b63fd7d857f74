// A kernel that pushes onto the stack from which it was called.
#include <ATen/ops/zeros.h>

#include <cassert>

#include "CustomOpsNativeFunctions.h"
#include "UnboxingFunctions.h"

static std::vector<c10::IValue> stack;

at::Tensor& lab::native::grow(at::Tensor& x, bool fails) {
  const size_t size = stack.size();
  stack.resize(size + 1000);
  stack.resize(size);
  TORCH_CHECK(!fails);
  return x.add_(1);
}

int main() {
  stack = {7, at::zeros({1}), true};
  try {
    at::unboxing::lab_grow(stack);
    return 1;
  } catch (const c10::Error&) {
    assert(stack.size() == 3);
  }
  stack[2] = false;
  at::unboxing::lab_grow(stack);
  assert(stack.size() == 2 && stack[0].toInt() == 7 && stack[1].toTensor().item<float>() == 1);
}
