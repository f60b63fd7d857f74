#include <ATen/Parallel.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/impl/FakeGuardImpl.h>

#include <atomic>

using at::Tensor;
using std::optional;

// Existing functions, whose signatures differ from those that we would declare.
namespace shop_floor {
namespace {
void fill_kernel(Tensor& out, Tensor x, optional<Tensor> twice, int64_t add) {
  for (int64_t i = 0; i < x.numel(); ++i) {
    out.data_ptr<float>()[i] = x.data_ptr<float>()[i] + add;
    if (twice) {
      twice->data_ptr<float>()[i] = 2 * x.data_ptr<float>()[i];
    }
  }
}
} // namespace
} // namespace shop_floor

static std::string label(const Tensor&, const std::string& text, std::vector<int64_t> sizes) {
  return text + std::to_string(sizes.at(1));
}

namespace lib::native {

Tensor double_it(const Tensor& x) {
  return x.mul(2);
}

Tensor straight_through(const Tensor& x) {
  return x.add(x.detach());
}

Tensor in_bfloat16(const Tensor& x) {
  return x.to(at::kBFloat16).mul(2);
}

Tensor& in_place(Tensor& x, const Tensor& y) {
  x.data_ptr<float>()[0] = y.data_ptr<float>()[0];
  return x;
}

void each(at::TensorList many) {
  for (const Tensor& x : many) {
    x.data_ptr<float>()[0] = 7;
  }
}

std::tuple<Tensor, Tensor> attend(const Tensor& q, const optional<Tensor>& out) {
  Tensor result = out ? *out : q.new_empty(q.sizes());
  return {result.copy_(q), q.neg()};
}

std::tuple<c10::SymInt, std::string_view> for_torchgen(const Tensor& x, optional<Tensor>& state) {
  return {x.sym_size(0), state ? "state" : "none"};
}

std::tuple<int64_t, std::string> for_0_1_0(const Tensor& x, const optional<Tensor>& state) {
  return {x.size(0), state ? "state" : "none"};
}

std::tuple<
    std::vector<std::vector<int64_t>>,
    std::vector<optional<std::string>>,
    optional<std::vector<Tensor>>,
    std::vector<bool>,
    c10::IValue,
    c10::complex<double>>
nested(
    at::ArrayRef<at::IntArrayRef> rows,
    optional<at::TensorList> biases,
    optional<std::array<bool, 2>> keep,
    at::ArrayRef<std::string_view> words,
    const c10::IValue& table,
    c10::complex<double> z) {
  return {
      {rows[1].vec(), rows[0].vec()},
      {std::string(words[1]), std::nullopt},
      biases ? optional(biases->vec()) : std::nullopt,
      keep ? std::vector<bool>(keep->begin(), keep->end()) : std::vector<bool>(),
      table,
      z * z};
}

int64_t threads(int64_t size) {
  std::atomic<int64_t> chunks{0};
  at::parallel_for(0, size, 1, [&](int64_t, int64_t) { ++chunks; });
  return chunks;
}

std::string make_cpu(int64_t, optional<at::Device>) {
  return "cpu";
}

std::string make_meta(int64_t, optional<at::Device>) {
  return "meta";
}

// A device that does nothing but remember the current device index.
using Fake = c10::impl::FakeGuardImpl<c10::DeviceType::PrivateUse1>;

int64_t current_device(const optional<Tensor>&, at::TensorList) {
  return Fake::getDeviceIndex();
}

int64_t call_on_device(std::string_view name, int64_t index) {
  static const Fake fake;
  c10::impl::device_guard_impl_registry[size_t(c10::DeviceType::PrivateUse1)] = &fake;
  const Tensor x = at::detail::make_tensor<c10::TensorImpl>(
      c10::DispatchKeySet(c10::DispatchKey::PrivateUse1), caffe2::TypeMeta::Make<float>(),
      at::Device(c10::DeviceType::PrivateUse1, index));
  torch::jit::Stack stack{c10::IValue(), std::vector{x}};
  c10::Dispatcher::singleton().findSchemaOrThrow(std::string(name).c_str(), "").callBoxed(stack);
  c10::impl::device_guard_impl_registry[size_t(c10::DeviceType::PrivateUse1)] = nullptr;
  return 10 * stack[0].toInt() + Fake::getDeviceIndex();
}

Tensor multiply(
    const Tensor& x, const optional<Tensor>& maybe, at::TensorList many,
    const c10::List<optional<Tensor>>& some, at::ArrayRef<at::TensorList> rows) {
  Tensor result = x.mul(maybe.value_or(x));
  for (const Tensor& each : many) {
    result = result.mul(each);
  }
  for (const optional<Tensor> each : some) {
    result = each ? result.mul(*each) : result;
  }
  return rows.empty() ? result : result.mul(rows[0][0]);
}

Tensor squared(const Tensor& x) {
  return x.mul(x);
}

std::vector<optional<Tensor>> first_squared(optional<at::TensorList> many) {
  return {squared(many->at(0)), std::nullopt};
}

Tensor largest(const Tensor& x) {
  return x.argmax();
}

void put(Tensor& into, const Tensor& v) {
  into.copy_(v);
}

Tensor& assign(Tensor& self, const Tensor& v) {
  put(self, v);
  return self;
}

void put_each(at::TensorList many, const Tensor& v) {
  for (Tensor each : many) {
    put(each, v);
  }
}

Tensor ignore_second(const Tensor& x, const Tensor&) {
  return squared(x);
}

Tensor from_table(const c10::IValue& table) {
  return squared(table.toGenericDict().at("x").toTensor());
}

} // namespace lib::native
