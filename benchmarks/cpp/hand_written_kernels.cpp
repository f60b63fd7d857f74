// The loops of benchmarks/python_kernels.py, written directly for contiguous float32.
#include <ATen/core/Tensor.h>
#include <torch/library.h>

namespace {

at::Tensor& scale(const at::Tensor& x, double k, at::Tensor& out) {
  const float* from = x.const_data_ptr<float>();
  float* to = out.mutable_data_ptr<float>();
  const int64_t rows = x.size(0), cols = x.size(1);
  for (int64_t i = 0; i < rows; ++i) {
    for (int64_t j = 0; j < cols; ++j) {
      to[i * cols + j] = from[i * cols + j] * k + 1.0;
    }
  }
  return out;
}

at::Tensor& row_sums(const at::Tensor& x, at::Tensor& out) {
  const float* from = x.const_data_ptr<float>();
  float* to = out.mutable_data_ptr<float>();
  const int64_t rows = x.size(0), cols = x.size(1);
  for (int64_t i = 0; i < rows; ++i) {
    double total = 0;
    for (int64_t j = 0; j < cols; ++j) {
      total += from[i * cols + j];
    }
    to[i] = total;
  }
  return out;
}

} // namespace

TORCH_LIBRARY(by_hand, m) {
  m.def("scale(Tensor x, float k, *, Tensor(a!) out) -> Tensor(a!)", scale);
  m.def("row_sums(Tensor x, *, Tensor(a!) out) -> Tensor(a!)", row_sums);
}
