#include <executorch/extension/kernel_util/make_boxed_from_unboxed_functor.h>
#include <executorch/runtime/kernel/kernel_includes.h>

using executorch::aten::Tensor;

static Tensor& by_macro(executorch::runtime::KernelRuntimeContext&, Tensor& out) {
  *out.mutable_data_ptr<float>() = BY_MACRO;
  return out;
}

EXECUTORCH_LIBRARY(llm, "by_macro.out", by_macro);
