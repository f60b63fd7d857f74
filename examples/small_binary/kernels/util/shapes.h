#pragma once

#include <executorch/runtime/kernel/kernel_includes.h>

namespace tiny::native {

using ::executorch::aten::Scalar;
using ::executorch::aten::Tensor;
using Context = ::executorch::runtime::KernelRuntimeContext;

// Resizes `out` to match `in`. Fails the call, and returns false, if it cannot.
bool shape_like(Context& context, const Tensor& in, Tensor& out);

// Like shape_like, for two inputs that must have the same shape and dtype.
bool shape_like_both(Context& context, const Tensor& a, const Tensor& b, Tensor& out);

} // namespace tiny::native
