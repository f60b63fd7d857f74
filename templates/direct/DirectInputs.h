// Support code of aten-codegen: checks an input from the app against the model, and stores it.
#ifndef ATEN_CODEGEN_DIRECT_INPUTS_H // Not `#pragma once`: each output folder has a copy.
#define ATEN_CODEGEN_DIRECT_INPUTS_H

#include "DirectFrame.h"

#include <executorch/runtime/core/evalue.h>
#include <executorch/runtime/core/exec_aten/util/tensor_util.h>

#include <cmath>

namespace aten_codegen::direct {

using ::executorch::runtime::EValue;

// Returns a tensor's dim order, or null. `dim_order()` aborts if there is none, so this reads the
// private member `dim_order_`. C++ skips access checks in an explicit template instantiation.
inline const uint8_t* dim_order_of(const TensorImpl& tensor);

template <auto Member, class OfThisFile>
struct DimOrderReader {
  friend const uint8_t* dim_order_of(const TensorImpl& tensor) {
    return tensor.*Member;
  }
};
namespace {
struct ThisFile;
}
template struct DimOrderReader<&TensorImpl::dim_order_, ThisFile>;

// Returns whether `value` has the memory order of `shape`. No dim order means contiguous.
inline bool has_order_of(const Shape& shape, const Tensor& value) {
  const uint8_t* given = dim_order_of(*value.unsafeGetTensorImpl());
  const auto sizes = value.sizes();
  size_t next = 0;
  for (size_t i = 0; i < shape.rank && value.numel() != 0; ++i) {
    const size_t dimension = given ? given[i] : i;
    if (dimension >= shape.rank) {
      return false;
    }
    if (sizes[dimension] != 1) { // The position of a dimension of size 1 does not matter.
      while (next < shape.rank && sizes[shape.dim_order[next]] == 1) {
        ++next;
      }
      if (next == shape.rank || shape.dim_order[next++] != dimension) {
        return false;
      }
    }
  }
  return true;
}

inline Error set_tensor(Frame& frame, const Port& port, const Tensor& value) {
  const Shape& shape = frame.shape_of(port.index);
  ET_CHECK_OR_RETURN_ERROR(
      value.scalar_type() == shape.dtype && value.dim() == shape.rank, InvalidArgument,
      "The input's dtype or rank is not the model's");
  ET_CHECK_OR_RETURN_ERROR(
      has_order_of(shape, value), InvalidArgument, "The input's dim order is not the model's");
  void* data = value.mutable_data_ptr();
  ET_CHECK_OR_RETURN_ERROR(data || value.numel() == 0, InvalidArgument, "The input has no data");
  const bool is_planned = port.kind == Port::kTensor;
  const Tensor& input = frame.tensor(port.index);
  ET_CHECK_OR_RETURN_ERROR(
      is_planned ? ::executorch::runtime::resize_tensor(input, value.sizes()) == Error::Ok
                 : frame.bind(port.index, value.sizes(), data),
      NotSupported, "The input's sizes are not those that the model was exported for");
  if (is_planned && value.numel() != 0) {
    std::memmove(input.mutable_data_ptr(), data, value.nbytes());
  }
  return Error::Ok;
}

// Returns whether a non-tensor input equals the value that the model was exported with. Floats are
// compared with the same tolerance as in ExecuTorch's interpreter.
inline bool is_same_constant(const EValue& given, const EValue& exported) {
  if (given.tag != exported.tag) {
    return false;
  }
  if (given.isDouble()) {
    const double a = given.toDouble(), b = exported.toDouble();
    return std::isfinite(b) ? std::fabs(a - b) <= 1e-4 + 1e-5 * std::fabs(b)
                            : a == b || (std::isnan(a) && std::isnan(b));
  }
  return given.isInt()   ? given.toInt() == exported.toInt()
      : given.isBool()   ? given.toBool() == exported.toBool()
      : given.isString() ? given.toString() == exported.toString()
                         : true;
}

} // namespace aten_codegen::direct

#endif
