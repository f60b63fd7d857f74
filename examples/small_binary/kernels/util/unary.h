#pragma once

#include "shapes.h"

namespace tiny::native {

Tensor& apply_unary(double (*function)(double), Context& context, const Tensor& in, Tensor& out);

#define DEFINE_UNARY_KERNEL(name, function)                       \
  Tensor& name(Context& context, const Tensor& in, Tensor& out) { \
    return apply_unary(function, context, in, out);               \
  }

} // namespace tiny::native
