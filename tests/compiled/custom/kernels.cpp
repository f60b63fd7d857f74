#include "CustomOpsNativeFunctions.h"

using at::Tensor;
using std::optional;

namespace shop::native {

Tensor scale(const Tensor& x, double k) {
  return x.mul(k);
}

Tensor pick(const Tensor& x, int64_t index) {
  return x.select(0, index).clone();
}

std::vector<Tensor> pick_symint(const Tensor& x, c10::SymIntArrayRef sizes) {
  return {x.narrow_symint(0, 0, sizes[0]).clone(), x.narrow_symint(0, 0, sizes[1]).clone()};
}

void bump(Tensor& x, const at::Scalar& by) {
  x.add_(by);
}

std::tuple<Tensor, Tensor> both(const Tensor& x) {
  return {x.sub(1), x.add(1)};
}

#define EVERY_PARAMETER                                                                           \
  const Tensor &x, const optional<Tensor>&maybe, at::TensorList many,                             \
      const c10::List<optional<Tensor>>&holes, at::ArrayRef<at::Scalar> scalars, int64_t i,       \
      int64_t n, double f, bool b, at::OptionalIntArrayRef dims,                                  \
      optional<at::ArrayRef<double>> weights, const optional<at::Scalar>&s, at::IntArrayRef pair, \
      std::array<bool, 2> mask, std::string_view text, at::ScalarType dtype,                      \
      optional<at::Layout> layout, optional<at::Device> device, at::MemoryFormat format,          \
      optional<at::Generator> generator

// One number for each argument.
Tensor every_cpu(EVERY_PARAMETER) {
  Tensor result = x.new_empty({19}, dtype);
  int index = 0;
  const auto note = [&](auto... values) { (result[index++].fill_(double(values)), ...); };
  note(maybe.has_value(), many.size(), holes.size(), scalars[0].toDouble(), i, n, f, b);
  note(dims ? dims->at(0) : -1, weights ? weights->at(0) : -1, s ? s->toDouble() : -1, pair[1]);
  note(mask[0] && !mask[1], text == "a, \"b\" \\c é", int(dtype), layout.has_value());
  note(device.has_value(), int(format), generator.has_value());
  return result;
}

#pragma GCC diagnostic ignored "-Wunused-parameter"
Tensor every_meta(EVERY_PARAMETER) {
  return x.new_empty({19}, dtype);
}

} // namespace shop::native
