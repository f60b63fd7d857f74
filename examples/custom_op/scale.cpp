#include "CustomOpsNativeFunctions.h"

#include <ATen/Dispatch.h>
#include <ATen/Parallel.h>

namespace acme::native {

// Gives the result's shape and dtype. torch.compile and torch.export call it without any data.
at::Tensor scale_meta(const at::Tensor& x, double) {
  return x.new_empty_symint(x.sym_sizes());
}

at::Tensor scale_cpu(const at::Tensor& x, double k) {
  const at::Tensor input = x.contiguous();
  at::Tensor result = scale_meta(x, k);
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "acme::scale", [&] {
    const scalar_t* from = input.const_data_ptr<scalar_t>();
    scalar_t* to = result.mutable_data_ptr<scalar_t>();
    at::parallel_for(0, input.numel(), 1 << 16, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        to[i] = from[i] * k;
      }
    });
  });
  return result;
}

} // namespace acme::native
