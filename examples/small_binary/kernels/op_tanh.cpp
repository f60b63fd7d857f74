#include <cmath>

#include "util/unary.h"

namespace tiny::native {

DEFINE_UNARY_KERNEL(tanh_out, std::tanh)

} // namespace tiny::native
