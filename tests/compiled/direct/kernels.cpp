#include <algorithm>
#include <cstring>

#include "NativeFunctions.h"

using namespace executorch::aten;
using Context = executorch::runtime::KernelRuntimeContext;

namespace {

// Folds bytes into a number, so that any change of an argument shows in the result.
struct Digest {
  uint64_t state = 1;

  template <class T>
  void add(const T& number) {
    add_bytes(&number, sizeof number);
  }
  void add(const Tensor& tensor) {
    add_bytes(tensor.const_data_ptr(), tensor.nbytes());
  }
  void add(const Scalar& s) {
    s.isFloatingPoint() ? add(s.to<double>())
        : s.isBoolean() ? add(s.to<bool>())
                        : add(s.to<int64_t>());
  }
  void add(std::string_view text) {
    add_bytes(text.data(), text.size());
  }
  template <class T>
  void add(const std::optional<T>& value) {
    value ? add(*value) : add('-');
  }
  template <class T>
  void add(ArrayRef<T> items) {
    add(items.size());
    for (const T& item : items) {
      add(item);
    }
  }
  void add_bytes(const void* bytes, size_t count) {
    for (size_t i = 0; i < count; ++i) {
      state = state * 1000003 + static_cast<const uint8_t*>(bytes)[i] + 1;
    }
  }
};

} // namespace

namespace lab::native {

Tensor& digest(
    Context&,
    const Tensor& x,
    const std::optional<Tensor>& other,
    TensorList many,
    ArrayRef<std::optional<Tensor>> holes,
    const Scalar& s,
    const std::optional<Scalar>& maybe,
    ArrayRef<int64_t> ints,
    std::optional<ArrayRef<int64_t>> no_ints,
    ArrayRef<double> floats,
    ArrayRef<bool> bools,
    std::optional<double> f,
    std::optional<int64_t> i,
    bool b,
    std::string_view text,
    std::optional<std::string_view> no_text,
    std::optional<ScalarType> dtype,
    Tensor& out) {
  Digest digest;
  [&](const auto&... each) { (digest.add(each), ...); }(
      x, other, many, holes, s, maybe, ints, no_ints, floats, bools, f, i, b, text, no_text, dtype);
  std::memcpy(out.mutable_data_ptr(), &digest.state, sizeof digest.state);
  return out;
}

Tensor& reverse_through_temp(Context& context, const Tensor& x, Tensor& out) {
  const auto memory = context.allocate_temp(x.nbytes());
  if (!memory.ok()) {
    context.fail(memory.error());
    return out;
  }
  float* temp = static_cast<float*>(*memory);
  std::copy_n(x.const_data_ptr<float>(), x.numel(), temp);
  std::reverse_copy(temp, temp + x.numel(), out.mutable_data_ptr<float>());
  return out;
}

} // namespace lab::native
