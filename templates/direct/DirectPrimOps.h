// Support code of aten-codegen: ExecuTorch's prim ops, on plain C++ values.
//
// Division and modulo round as in PyTorch, whereas the interpreter rounds as in C. Other results
// match the interpreter's. Where the interpreter would crash, these functions fail the call, and
// where its ints would overflow, they wrap around.
#pragma once

#include "DirectFrame.h"

#include <executorch/runtime/core/exec_aten/util/tensor_util.h>

#include <cmath>

namespace aten_codegen::direct::prim {

inline int64_t fail(Context& context, [[maybe_unused]] const char* why) {
  ET_LOG(Error, "%s", why);
  context.fail(Error::InvalidArgument);
  return 0;
}

inline int64_t add(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
}

inline int64_t sub(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) - static_cast<uint64_t>(b));
}

inline int64_t mul(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
}

inline int64_t floor_div(Context& context, int64_t a, int64_t b) {
  const int64_t quotient = b == 0 ? fail(context, "Division by zero") : b == -1 ? sub(0, a) : a / b;
  return quotient - (mul(quotient, b) != a && (a < 0) != (b < 0));
}

inline int64_t mod(Context& context, int64_t a, int64_t b) {
  return sub(a, mul(floor_div(context, a, b), b));
}

inline double floor_div(double a, double b) {
  if (b == 0) {
    return std::copysign(std::numeric_limits<double>::infinity(), a);
  }
  const double rest = std::fmod(a, b);
  const bool rounds_down = rest != 0 && std::signbit(rest) != std::signbit(b);
  return rounds_down ? (a - rest) / b - 1 : (a - rest) / b;
}

inline int64_t to_int(Context& context, double value) {
  return value >= -0x1p63 && value < 0x1p63 ? static_cast<int64_t>(value)
                                            : fail(context, "The number does not fit an int");
}

// A tie goes to the even neighbour, whatever the rounding mode.
inline double round_to_even(double value) {
  return std::fabs(value - std::trunc(value)) == 0.5 ? 2 * std::round(value / 2)
                                                     : std::round(value);
}

inline int64_t size(Context& context, const Tensor& tensor, int64_t dimension) {
  return dimension >= 0 && dimension < tensor.dim() ? tensor.size(dimension)
                                                    : fail(context, "No such dimension");
}

template <class Element, class Result>
Result item(Context& context, const Tensor& tensor) {
  return tensor.numel() > 0 ? static_cast<Result>(*tensor.const_data_ptr<Element>())
                            : static_cast<Result>(fail(context, "The tensor is empty"));
}

inline bool all(const Tensor& condition) {
  const auto* first = condition.const_data_ptr<uint8_t>();
  return std::find(first, first + condition.numel(), 0) == first + condition.numel();
}

// Copies the bytes of `self` to `out`. The limit matters only for a damaged model.
inline void copy(const Tensor& self, const Tensor& out) {
  const size_t bytes = std::min(self.nbytes(), out.nbytes());
  std::copy_n(self.const_data_ptr<char>(), bytes, out.mutable_data_ptr<char>());
}

// Makes the held tensor `out` a view of `self`. One of the sizes may be -1.
inline void view(
    Context& context, Frame& frame, uint32_t out, const Tensor& self, ArrayRef<int64_t> size) {
  int32_t sizes[::executorch::runtime::kTensorDimensionLimit];
  int32_t* inferred = nullptr;
  for (size_t i = 0; i < size.size(); ++i) {
    const bool is_inferred = size[i] == -1 && !inferred;
    const bool fits = size[i] >= 0 && size[i] <= std::numeric_limits<int32_t>::max();
    inferred = is_inferred ? sizes + i : inferred;
    sizes[i] = is_inferred ? 1 : fits ? static_cast<int32_t>(size[i]) : -1;
  }
  const ArrayRef<int32_t> result(sizes, size.size());
  if (inferred) {
    const auto others = static_cast<int32_t>(Frame::numel(result));
    *inferred = others > 0 ? static_cast<int32_t>(self.numel() / others) : -1;
  }
  if (Frame::numel(result) != self.numel() || !frame.bind(out, result, self.mutable_data_ptr())) {
    fail(context, "The view's sizes do not fit");
  }
}

// Resizes `rows` to `index + 1` rows, and copies `row` into the last, to collect a loop's results.
inline void copy_index(Context& context, const Tensor& rows, const Tensor& row, int64_t index) {
  int32_t sizes[::executorch::runtime::kTensorDimensionLimit];
  const auto given = row.sizes();
  const bool fits = index >= 0 && index < std::numeric_limits<int32_t>::max() &&
      rows.dim() == row.dim() + 1 &&
      std::equal(given.begin(), given.end(), rows.sizes().begin() + 1);
  if (fits) {
    sizes[0] = static_cast<int32_t>(index + 1);
    std::copy(given.begin(), given.end(), sizes + 1);
  }
  if (!fits ||
      ::executorch::runtime::resize_tensor(rows, ArrayRef<int32_t>(sizes, given.size() + 1)) !=
          Error::Ok) {
    fail(context, "The row does not fit the loop's result");
  } else if (row.numel() != 0) {
    std::memmove(
        rows.mutable_data_ptr<char>() + index * row.nbytes(), row.const_data_ptr(), row.nbytes());
  }
}

} // namespace aten_codegen::direct::prim
