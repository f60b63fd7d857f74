// Support code of aten-codegen: how a kernel written in Python checks its arguments in PyTorch.
// Sizes stay symbolic, so this is also the shape function for torch.compile and torch.export.
#pragma once

#include <ATen/MemoryOverlap.h>
#include <ATen/core/Tensor.h>

#include <algorithm>
#include <initializer_list>

namespace aten_codegen::py {

struct ATen {
  using Tensor = at::Tensor;
  using Dtype = at::ScalarType;

  const char* op;
  bool computes;

  static c10::SymInt size(const Tensor& tensor, int dimension) {
    return tensor.sym_size(dimension);
  }

  bool has_layout(
      const char* name,
      const Tensor& tensor,
      int rank,
      std::initializer_list<Dtype> dtypes,
      const char* allowed) const {
    TORCH_CHECK(
        tensor.dim() == rank, op, ": '", name, "' must have ", rank, " dimensions, but has ",
        tensor.dim());
    TORCH_CHECK(
        std::count(dtypes.begin(), dtypes.end(), tensor.scalar_type()), op, ": '", name,
        "' must be ", allowed, ", but is ", tensor.scalar_type());
    return is_readable(name, tensor);
  }

  bool has_dtype_of(
      const char* name, const Tensor& tensor, const char* other, const Tensor& model) const {
    TORCH_CHECK(
        tensor.scalar_type() == model.scalar_type(), op, ": '", name, "' must have the dtype of '",
        other, "', ", model.scalar_type(), ", but is ", tensor.scalar_type());
    return true;
  }

  bool has_size(
      const char* name,
      const Tensor& tensor,
      int dimension,
      const c10::SymInt& expected,
      const char* label) const {
    TORCH_SYM_CHECK(
        size(tensor, dimension).sym_eq(expected), op, ": dimension ", dimension, " of '", name,
        "' must be ", label, " = ", expected, ", but is ", size(tensor, dimension));
    return true;
  }

  // Makes an output, or resizes the one that the caller gave.
  bool prepare(
      const char* name,
      Tensor& out,
      Dtype dtype,
      std::initializer_list<c10::SymInt> sizes,
      std::initializer_list<const Tensor*> others) const {
    for (const auto& size : sizes) {
      TORCH_SYM_CHECK(size.sym_ge(0), op, ": '", name, "' cannot have the size ", size);
    }
    if (!out.defined()) {
      out = (*others.begin())->new_empty_symint(sizes, dtype);
      return true;
    }
    TORCH_CHECK(
        out.scalar_type() == dtype, op, ": '", name, "' must be ", dtype, ", but is ",
        out.scalar_type());
    if (computes) {
      for (const Tensor* other : others) {
        const auto overlap = at::get_overlap_status(out, *other);
        TORCH_CHECK(
            overlap != at::MemOverlapStatus::Full && overlap != at::MemOverlapStatus::Partial, op,
            ": '", name, "' shares memory with another argument");
      }
      at::assert_no_internal_overlap(out);
    }
    if (!out.sym_sizes().equals(sizes)) {
      out.resize__symint(sizes);
    }
    return is_readable(name, out);
  }

  void finish(const char* error) const {
    TORCH_CHECK(!error, op, ": ", error);
  }

 private:
  // The lite interpreter calls a kernel with no dispatcher to see to this.
  bool is_readable(const char* name, const Tensor& tensor) const {
    TORCH_CHECK(
        !computes || (tensor.is_cpu() && tensor.layout() == at::kStrided && !tensor.is_neg()), op,
        ": '", name, "' must be a plain tensor on the CPU");
    return true;
  }
};

} // namespace aten_codegen::py
