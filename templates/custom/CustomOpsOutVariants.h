// Support code of aten-codegen: the out variants that `autogen` derives for custom operators.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/native/Resize.h>

#include <tuple>

namespace aten_codegen {

// Resizes `out` and copies a functional kernel's result into it. The dtypes must be equal.
template <class Out>
Out& copy_into(const at::Tensor& result, Out& out) {
  TORCH_CHECK(
      out.scalar_type() == result.scalar_type(), "Expected an out tensor of type ",
      result.scalar_type(), " but got ", out.scalar_type());
  at::native::resize_output_symint(out, result.sym_sizes());
  out.copy_(result);
  return out;
}

template <class... Results, class... Outs>
std::tuple<Outs&...> copy_into(const std::tuple<Results...>& results, Outs&... outs) {
  return std::apply(
      [&](const auto&... each) { return std::tuple<Outs&...>{copy_into(each, outs)...}; }, results);
}

} // namespace aten_codegen
