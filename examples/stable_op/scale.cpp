#include "CustomOpsNativeFunctions.h"

#include <torch/csrc/stable/ops.h>
#include <torch/headeronly/core/Dispatch_v2.h>

namespace acme::native {

namespace aten = aten_codegen::stable;
using torch::stable::Tensor;

Tensor scale_cpu(const Tensor& x, double k) {
  const Tensor input = aten::contiguous(x);
  Tensor result = aten::new_empty(x, x.sizes());
  THO_DISPATCH_V2(
      x.scalar_type(), "acme::scale", AT_WRAP([&] {
        const scalar_t* from = input.const_data_ptr<scalar_t>();
        scalar_t* to = result.mutable_data_ptr<scalar_t>();
        torch::stable::parallel_for(0, input.numel(), 1 << 16, [&](int64_t begin, int64_t end) {
          for (int64_t i = begin; i < end; ++i) {
            to[i] = from[i] * k;
          }
        });
      }),
      AT_EXPAND(AT_FLOATING_TYPES));
  return result;
}

} // namespace acme::native
