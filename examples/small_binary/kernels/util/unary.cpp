#include "unary.h"

namespace tiny::native {

// Out of line, so that `nm` shows which dtypes were kept.
template <class T>
[[gnu::noinline]] void unary_loop(double (*function)(double), const Tensor& in, Tensor& out) {
  for (ssize_t i = 0; i < out.numel(); ++i) {
    out.mutable_data_ptr<T>()[i] = T(function(in.const_data_ptr<T>()[i]));
  }
}

Tensor& apply_unary(double (*function)(double), Context& context, const Tensor& in, Tensor& out) {
  if (shape_like(context, in, out)) {
    ET_SWITCH_FLOAT_TYPES(in.scalar_type(), context, __func__, T, [&] {
      unary_loop<T>(function, in, out);
    });
  }
  return out;
}

} // namespace tiny::native
