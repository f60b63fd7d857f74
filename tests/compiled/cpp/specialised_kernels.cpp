// Each kernel is right only for its own dtype, so a wrong choice shows in the numbers.
#include "NativeFunctions.h"

using executorch::aten::Tensor;
using Context = executorch::runtime::KernelRuntimeContext;

template <class T>
static Tensor& scaled(const Tensor& x, double k, Tensor& out) {
  for (ssize_t i = 0; i < x.numel(); ++i) {
    out.mutable_data_ptr<T>()[i] = x.const_data_ptr<T>()[i] * k;
  }
  return out;
}

namespace lab::native {

Tensor& scale_float(Context&, const Tensor& x, double k, Tensor& out) {
  return scaled<float>(x, k, out);
}

Tensor& scale_double(Context&, const Tensor& x, double k, Tensor& out) {
  return scaled<double>(x, k, out);
}

std::tuple<Tensor&, Tensor&> signs_float(Context&, const Tensor& x, Tensor& plus, Tensor& minus) {
  return {scaled<float>(x, 1, plus), scaled<float>(x, -1, minus)};
}

Tensor& not_really_relu(Context&, const Tensor& x, Tensor& out) {
  return scaled<float>(x, 7, out);
}

} // namespace lab::native
