#include "CustomOpsNativeFunctions.h"

namespace acme::native {

// Gives the result's shape and dtype. torch.compile and torch.export call it without any data.
at::Tensor scale_meta(const at::Tensor& x, double) {
  TORCH_CHECK(x.scalar_type() == at::kFloat, "acme::scale takes float32, not ", x.scalar_type());
  return x.new_empty_symint(x.sym_sizes());
}

at::Tensor scale_cpu(const at::Tensor& x, double k) {
  const at::Tensor input = x.contiguous();
  at::Tensor result = scale_meta(x, k);
  const float* from = input.const_data_ptr<float>();
  float* to = result.mutable_data_ptr<float>();
  for (int64_t i = 0, size = input.numel(); i < size; ++i) {
    to[i] = from[i] * k;
  }
  return result;
}

} // namespace acme::native
