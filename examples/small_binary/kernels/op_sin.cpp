#include <cmath>

#include "util/unary.h"

namespace tiny::native {

DEFINE_UNARY_KERNEL(sin_out, std::sin)

} // namespace tiny::native
