// Support code of aten-codegen: resizes and fills out arguments through the stable ABI.
// The generated Python module checks the schemas of the operators that are called here.
#pragma once

#include "StableBoxing.h"

namespace aten_codegen {
namespace boxing ATEN_CODEGEN_HIDDEN {

inline void resize_output(const Tensor& out, IntHeaderOnlyArrayRef sizes, bool warns = true) {
  if (out.sizes().equals(sizes)) {
    return;
  }
  if (warns && out.numel() > 0) {
    aoti_torch_warn(
        __func__, __FILE__, __LINE__, "An output with one or more elements was resized");
  }
  call<Tensor>("aten::resize_", "", out, sizes, std::nullopt);
}

inline void restride(
    const Tensor& out, IntHeaderOnlyArrayRef sizes, IntHeaderOnlyArrayRef strides) {
  call<Tensor>("aten::as_strided_", "", out, sizes, strides, std::nullopt);
}

inline Tensor copy_into(const Tensor& result, const Tensor& out) {
  STD_TORCH_CHECK(
      out.scalar_type() == result.scalar_type(), "Expected an out tensor of type ",
      toString(result.scalar_type()), " but got ", toString(out.scalar_type()));
  resize_output(out, result.sizes());
  return call<Tensor>("aten::copy_", "", out, result, false);
}

template <class... Results, class... Outs>
std::tuple<Outs...> copy_into(const std::tuple<Results...>& results, const Outs&... outs) {
  return std::apply(
      [&](const auto&... each) { return std::tuple<Outs...>{copy_into(each, outs)...}; }, results);
}

template <class Kernel, class Arguments, size_t... Inputs, size_t... Outs>
auto call_then_copy(
    Kernel kernel, Arguments all, std::index_sequence<Inputs...>, std::index_sequence<Outs...>) {
  return copy_into(kernel(std::get<Inputs>(all)...), std::get<sizeof...(Inputs) + Outs>(all)...);
}

// Returns the `autogen` out variant of a functional kernel. It passes its first `Inputs` arguments
// to the kernel, and copies the results into the remaining arguments.
template <size_t Inputs, class Kernel>
auto then_copy(Kernel kernel) {
  return [kernel](auto&... all) {
    return call_then_copy(
        kernel, std::tie(all...), std::make_index_sequence<Inputs>(),
        std::make_index_sequence<sizeof...(all) - Inputs>());
  };
}

} // namespace boxing ATEN_CODEGEN_HIDDEN
} // namespace aten_codegen
