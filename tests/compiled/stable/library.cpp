#include "CustomOpsNativeFunctions.h"

namespace aten = aten_codegen::stable;
using std::optional;
using std::vector;
using torch::headeronly::IntHeaderOnlyArrayRef;
using torch::headeronly::Layout;
using torch::headeronly::MemoryFormat;
using torch::headeronly::ScalarType;
using torch::stable::Device;
using torch::stable::Tensor;

// As it would be written for TORCH_BOX.
[[maybe_unused]] static std::string existing(Tensor x, vector<int64_t> sizes, std::string word) {
  return word + std::to_string(x.dim() + sizes.size());
}

namespace lab::native {

std::tuple<
    optional<Tensor>, vector<Tensor>, vector<optional<Tensor>>, vector<int64_t>,
    optional<vector<int64_t>>, vector<vector<int64_t>>, optional<vector<double>>,
    std::array<bool, 2>, vector<bool>, int64_t, optional<ScalarType>, Layout, MemoryFormat, Device>
echo(
    const optional<Tensor>& maybe, const vector<Tensor>& many, const vector<optional<Tensor>>& some,
    IntHeaderOnlyArrayRef sizes, optional<IntHeaderOnlyArrayRef> dims,
    const vector<vector<int64_t>>& rows, const optional<vector<double>>& weights,
    std::array<bool, 2> pair, const vector<bool>& flags, int64_t n, optional<ScalarType> dtype,
    Layout layout, MemoryFormat format, Device device) {
  const auto own_dims = dims ? optional(dims->vec()) : std::nullopt;
  return {maybe, many, some, sizes.vec(), own_dims, rows, weights, pair, flags, n, dtype, layout,
          format, device};
}

int64_t length(std::string_view text, optional<std::string_view> more) {
  return text.size() + more.value_or("").size();
}

Tensor product(const Tensor& a, Tensor b) {
  return aten::mm(a, b);
}

Tensor composite(const Tensor& x) {
  return aten::mul_Tensor(x, x);
}

Tensor& square(Tensor& x) {
  aten::mul__Tensor(x, x);
  return x;
}

void negate_each(const vector<Tensor>& many, const Tensor& one) {
  for (const Tensor& each : many) {
    aten::neg_(each);
  }
  aten::neg_(one);
}

// Each way to write an `int[]?`.
vector<Tensor> sums(const Tensor& x) {
  const vector<int64_t> one{1};
  const optional<IntHeaderOnlyArrayRef> given(one), missing;
  return {aten::sum_dim_IntList(x, 1),     aten::sum_dim_IntList(x, {1}),
          aten::sum_dim_IntList(x, {-1}),  aten::sum_dim_IntList(x, one),
          aten::sum_dim_IntList(x, given), aten::sum_dim_IntList(x, {0}),
          aten::sum_dim_IntList(x, 0),     aten::sum_dim_IntList(x, {0, 1}),
          aten::sum_dim_IntList(x, {}),    aten::sum_dim_IntList(x, missing)};
}

std::tuple<Tensor, ScalarType> fails(const Tensor& x, int64_t how) {
  STD_TORCH_CHECK(how != 0, "my own words");
  if (how == 1) {
    x.size(9);
  } else if (how == 2) {
    aten::new_empty(x, {2}, ScalarType::QInt8, Layout::Strided);
  }
  return {x, ScalarType::QInt8};
}

Tensor multiply(
    const Tensor& x, const optional<Tensor>& maybe, const vector<Tensor>& many,
    const vector<optional<Tensor>>& some, const vector<vector<Tensor>>& rows) {
  Tensor result = aten::mul_Tensor(x, maybe.value_or(x));
  for (const Tensor& each : many) {
    result = aten::mul_Tensor(result, each);
  }
  for (const optional<Tensor>& each : some) {
    result = each ? aten::mul_Tensor(result, *each) : result;
  }
  return rows.empty() ? result : aten::mul_Tensor(result, rows[0][0]);
}

Tensor squared(const Tensor& x) {
  return aten::mul_Tensor(x, x);
}

vector<optional<Tensor>> first_squared(const optional<vector<Tensor>>& many) {
  return {squared(many->at(0)), std::nullopt};
}

Tensor largest(const Tensor& x) {
  return aten::argmax(x);
}

void put(Tensor& into, const Tensor& v) {
  aten::copy_(into, v);
}

Tensor& assign(Tensor& self, const Tensor& v) {
  put(self, v);
  return self;
}

void put_each(const vector<Tensor>& many, const Tensor& v) {
  for (Tensor each : many) {
    put(each, v);
  }
}

Tensor ignore_second(const Tensor& x, const Tensor&) {
  return squared(x);
}

} // namespace lab::native
