// The calls of stable_costs.cpp through at::_ops. ATen's headers cannot be mixed with stable ones.
#include <ATen/ops/cat.h>
#include <ATen/ops/is_same_size.h>
#include <ATen/ops/mul.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/sum.h>

void call_unboxed(int which) {
  static const at::Tensor x = at::ones({4});
  switch (which) {
    case 0: return void(at::is_same_size(x, x));
    case 1: return void(x.view({2, 2}));
    case 2: return void(at::mul(x, x));
    case 3: return void(at::cat({x, x}));
    default: return void(at::sum(x, {0}));
  }
}
