#include "util/shapes.h"

namespace tiny::native {
namespace {

// op_add.cpp has a private `combine` too, so the two cannot share a translation unit.
template <class T>
T combine(T a, T b) {
  return a * b;
}

} // namespace

// Out of line, so that `nm` shows which dtypes were kept.
template <class T>
[[gnu::noinline]] void mul_loop(const Tensor& a, const Tensor& b, Tensor& out) {
  for (ssize_t i = 0; i < out.numel(); ++i) {
    out.mutable_data_ptr<T>()[i] = combine(a.const_data_ptr<T>()[i], b.const_data_ptr<T>()[i]);
  }
}

Tensor& mul_out(Context& context, const Tensor& a, const Tensor& b, Tensor& out) {
  if (shape_like_both(context, a, b, out)) {
    ET_SWITCH_REAL_TYPES(a.scalar_type(), context, "mul.out", T, [&] {
      mul_loop<T>(a, b, out);
    });
  }
  return out;
}

} // namespace tiny::native
