// Support code of aten-codegen: how a kernel written in Python checks its arguments through the
// stable ABI. That has no symbolic sizes, so the shape function is in the Python module.
#pragma once

#include "StableOutputs.h"

#include <atomic>

#include "KernelOverlap.h"
#include "KernelRunning.h"

namespace aten_codegen::py {

struct ATEN_CODEGEN_HIDDEN Stable {
  using Tensor = torch::stable::Tensor;
  using Dtype = torch::headeronly::ScalarType;
  using Size = int64_t;
  using Shape = torch::headeronly::IntHeaderOnlyArrayRef;
  using Others = std::initializer_list<const Tensor*>; // Null for one that is None.
  static constexpr bool computes = true;

  const char* op;

  static const Tensor* given(const std::optional<Tensor>& tensor) {
    return tensor && tensor->defined() ? &*tensor : nullptr;
  }
  static Size size(const Tensor& tensor, int dimension) {
    return tensor.size(dimension);
  }
  static int64_t number(Size size) {
    return size;
  }

  static const char* threads(int64_t count, int64_t grain, Work work) {
    struct Shared {
      Work work;
      std::atomic<const char*> failure;
    } shared{work, nullptr};
    const auto piece = [](int64_t from, int64_t to, void* state) {
      if (const char* own = static_cast<Shared*>(state)->work(from, to)) {
        static_cast<Shared*>(state)->failure = own;
      }
    };
    boxing::check(torch_parallel_for(0, count, grain, piece, &shared));
    return shared.failure;
  }

  bool has_layout(
      const char* name,
      const Tensor& tensor,
      int rank,
      bool is_mapped,
      std::initializer_list<Dtype> dtypes,
      const char* allowed) const {
    STD_TORCH_CHECK(
        is_mapped ? tensor.dim() >= rank : tensor.dim() == rank, op, ": '", name, "' must have ",
        is_mapped ? "at least " : "", rank, " dimensions, but has ", tensor.dim());
    STD_TORCH_CHECK(
        std::count(dtypes.begin(), dtypes.end(), tensor.scalar_type()), op, ": '", name,
        "' must be ", allowed, ", but is ", toString(tensor.scalar_type()));
    return true;
  }

  bool has_dtype(const char* name, const Tensor& tensor, const char* other, Dtype dtype) const {
    STD_TORCH_CHECK(
        tensor.scalar_type() == dtype, op, ": '", name, "' must have the dtype of '", other, "', ",
        toString(dtype), ", but is ", toString(tensor.scalar_type()));
    return true;
  }

  static Shape leading(const Tensor& tensor, int rank) {
    return tensor.sizes().slice(0, tensor.dim() - rank);
  }

  bool has_leading(const char* name, Shape own, const char* other, Shape theirs) const {
    STD_TORCH_CHECK(
        own.equals(theirs), op, ": the leading dimensions of '", name, "' must be those of '",
        other, "', ", text_of(theirs), ", but are ", text_of(own));
    return true;
  }

  bool is_size(const char* label, Size size) const {
    STD_TORCH_CHECK(size >= 0, op, ": ", label, " cannot have the size ", size);
    return true;
  }

  bool has_size(
      const char* name,
      const Tensor& tensor,
      int dimension,
      Size expected,
      const char* label) const {
    STD_TORCH_CHECK(
        size(tensor, dimension) == expected, op, ": dimension ", dimension, " of '", name,
        "' must be ", label, " = ", expected, ", but is ", size(tensor, dimension));
    return true;
  }

  bool is_apart(const char* name, const Tensor& written, Others others) const {
    if (written.numel() == 0) {
      return true;
    }
    STD_TORCH_CHECK(
        !may_overlap_itself(written), op, ": elements of '", name, "' share their memory");
    for (const Tensor* other : others) {
      STD_TORCH_CHECK(
          !other || other->numel() == 0 || !may_overlap(written, *other), op, ": '", name,
          "' shares memory with another argument");
    }
    return true;
  }

  // Makes an output, or resizes the one that the caller gave.
  bool prepare(
      const char* name,
      Tensor& out,
      Dtype dtype,
      Shape leading,
      std::initializer_list<Size> own,
      bool is_bounded,
      Others others) const {
    std::vector<int64_t> sizes = leading.vec();
    for (const Size size : own) {
      STD_TORCH_CHECK(size >= 0, op, ": '", name, "' cannot have the size ", size);
      sizes.push_back(size);
    }
    if (!out.defined()) {
      out = empty(sizes, dtype);
      return true;
    }
    STD_TORCH_CHECK(
        out.scalar_type() == dtype, op, ": '", name, "' must be ", toString(dtype), ", but is ",
        toString(out.scalar_type()));
    is_apart(name, out, others);
    boxing::resize_output(out, sizes, /*warns=*/!is_bounded);
    return is_apart(name, out, others); // An empty view may have grown into another argument.
  }

  void shorten(Tensor& out, int64_t length) const {
    std::vector<int64_t> sizes = out.sizes().vec();
    sizes[0] = length;
    boxing::restride(out, sizes, out.strides());
  }

  bool finish(const char* error) const {
    STD_TORCH_CHECK(!error, op, ": ", error);
    return true;
  }

 private:
  static Tensor empty(Shape sizes, Dtype dtype) {
    std::vector<int64_t> strides(sizes.size(), 1);
    for (size_t d = sizes.size(); d > 1; --d) {
      strides[d - 2] = multiply(strides[d - 1], max<int64_t>(sizes[d - 1], 1));
    }
    const auto number = torch::stable::detail::to<int32_t>(torch::stable::detail::from(dtype));
    AtenTensorHandle handle;
    boxing::check(aoti_torch_empty_strided(
        sizes.size(), sizes.data(), strides.data(), number, aoti_torch_device_type_cpu(), 0,
        &handle));
    return Tensor(handle);
  }

  static std::string text_of(Shape sizes) {
    std::string text;
    for (const int64_t size : sizes) {
      text += (text.empty() ? "" : ", ") + std::to_string(size);
    }
    return "[" + text + "]";
  }
};

} // namespace aten_codegen::py
