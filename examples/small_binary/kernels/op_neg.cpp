#include "util/shapes.h"

namespace tiny::native {

// Out of line, so that `nm` shows which dtypes were kept.
template <class T>
[[gnu::noinline]] void neg_loop(const Tensor& a, Tensor& out) {
  for (ssize_t i = 0; i < out.numel(); ++i) {
    out.mutable_data_ptr<T>()[i] = -a.const_data_ptr<T>()[i];
  }
}

Tensor& neg_out(Context& context, const Tensor& a, Tensor& out) {
  if (shape_like(context, a, out)) {
    ET_SWITCH_REAL_TYPES(a.scalar_type(), context, "neg.out", T, [&] {
      neg_loop<T>(a, out);
    });
  }
  return out;
}

} // namespace tiny::native
