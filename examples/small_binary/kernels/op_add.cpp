#include "util/shapes.h"

namespace tiny::native {
namespace {

template <class T>
T combine(T a, T b) {
  return a + b;
}

} // namespace

// Out of line, so that `nm` shows which dtypes were kept.
template <class T>
[[gnu::noinline]] void add_loop(const Tensor& a, const Tensor& b, T alpha, Tensor& out) {
  for (ssize_t i = 0; i < out.numel(); ++i) {
    out.mutable_data_ptr<T>()[i] = combine<T>(a.const_data_ptr<T>()[i], alpha * b.const_data_ptr<T>()[i]);
  }
}

Tensor& add_out(Context& context, const Tensor& a, const Tensor& b, const Scalar& alpha, Tensor& out) {
  if (shape_like_both(context, a, b, out)) {
    ET_SWITCH_REAL_TYPES(a.scalar_type(), context, "add.out", T, [&] {
      add_loop<T>(a, b, alpha.isFloatingPoint() ? T(alpha.to<double>()) : T(alpha.to<int64_t>()), out);
    });
  }
  return out;
}

} // namespace tiny::native
