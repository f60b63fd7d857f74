#include "shapes.h"

namespace tiny::native {

using ::executorch::runtime::Error;

bool shape_like(Context& context, const Tensor& in, Tensor& out) {
  if (in.scalar_type() != out.scalar_type() ||
      ::executorch::runtime::resize_tensor(out, in.sizes()) != Error::Ok) {
    context.fail(Error::InvalidArgument);
    return false;
  }
  return true;
}

bool shape_like_both(Context& context, const Tensor& a, const Tensor& b, Tensor& out) {
  if (a.sizes() != b.sizes() || a.scalar_type() != b.scalar_type()) {
    context.fail(Error::InvalidArgument);
    return false;
  }
  return shape_like(context, a, out);
}

} // namespace tiny::native
