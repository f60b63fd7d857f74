// Support code of aten-codegen: how a kernel written in Python checks its arguments in PyTorch.
// Sizes stay symbolic, so this is also the shape function for torch.compile and torch.export.
#pragma once

#include <ATen/Parallel.h>
#include <ATen/core/Tensor.h>
#include <ATen/native/Resize.h>

#include <algorithm>
#include <atomic>
#include <initializer_list>

#include "KernelOverlap.h"
#include "KernelRunning.h"

namespace aten_codegen::py {

struct ATen {
  using Tensor = at::Tensor;
  using Dtype = at::ScalarType;
  using Size = c10::SymInt;
  using Others = std::initializer_list<const Tensor*>; // Null for one that is None.

  const char* op;
  bool computes;

  template <class Optional>
  static const Tensor* given(const Optional& tensor) {
    return tensor && tensor->defined() ? &*tensor : nullptr;
  }
  static Size size(const Tensor& tensor, int dimension) {
    return tensor.sym_size(dimension);
  }
  static int64_t number(const Size& size) {
    return size.expect_int();
  }

  static const char* threads(int64_t count, int64_t grain, Work work) {
    std::atomic<const char*> failure{nullptr};
    at::parallel_for(0, count, grain, [&](int64_t from, int64_t to) {
      if (const char* own = work(from, to)) {
        failure = own;
      }
    });
    return failure;
  }

  bool has_layout(
      const char* name,
      const Tensor& tensor,
      int rank,
      bool is_mapped,
      std::initializer_list<Dtype> dtypes,
      const char* allowed) const {
    TORCH_CHECK(
        is_mapped ? tensor.dim() >= rank : tensor.dim() == rank, op, ": '", name, "' must have ",
        is_mapped ? "at least " : "", rank, " dimensions, but has ", tensor.dim());
    TORCH_CHECK(
        std::count(dtypes.begin(), dtypes.end(), tensor.scalar_type()), op, ": '", name,
        "' must be ", allowed, ", but is ", tensor.scalar_type());
    return is_readable(name, tensor);
  }

  bool has_dtype(const char* name, const Tensor& tensor, const char* other, Dtype dtype) const {
    TORCH_CHECK(
        tensor.scalar_type() == dtype, op, ": '", name, "' must have the dtype of '", other, "', ",
        dtype, ", but is ", tensor.scalar_type());
    return true;
  }

  // The dimensions of `...`.
  static c10::SymIntArrayRef leading(const Tensor& tensor, int rank) {
    return tensor.sym_sizes().slice(0, tensor.dim() - rank);
  }

  bool has_leading(
      const char* name,
      c10::SymIntArrayRef own,
      const char* other,
      c10::SymIntArrayRef theirs) const {
    c10::SymBool are_equal = own.size() == theirs.size();
    for (size_t d = 0; d < std::min(own.size(), theirs.size()); ++d) {
      are_equal = are_equal.sym_and(own[d].sym_eq(theirs[d]));
    }
    TORCH_SYM_CHECK(
        are_equal, op, ": the leading dimensions of '", name, "' must be those of '", other, "', ",
        theirs, ", but are ", own);
    return true;
  }

  bool is_size(const char* label, const Size& size) const {
    TORCH_SYM_CHECK(size.sym_ge(0), op, ": ", label, " cannot have the size ", size);
    return true;
  }

  bool has_size(
      const char* name,
      const Tensor& tensor,
      int dimension,
      const Size& expected,
      const char* label) const {
    TORCH_SYM_CHECK(
        size(tensor, dimension).sym_eq(expected), op, ": dimension ", dimension, " of '", name,
        "' must be ", label, " = ", expected, ", but is ", size(tensor, dimension));
    return true;
  }

  bool is_apart(const char* name, const Tensor& written, Others others) const {
    if (!computes || written.numel() == 0) {
      return true;
    }
    TORCH_CHECK(!may_overlap_itself(written), op, ": elements of '", name, "' share their memory");
    for (const Tensor* other : others) {
      TORCH_CHECK(
          !other || other->numel() == 0 || !may_overlap(written, *other), op, ": '", name,
          "' shares memory with another argument");
    }
    return true;
  }

  // Makes an output like the first of `others`, or resizes the one that the caller gave.
  bool prepare(
      const char* name,
      Tensor& out,
      Dtype dtype,
      c10::SymIntArrayRef leading,
      std::initializer_list<Size> own,
      bool is_bounded,
      Others others) const {
    c10::SmallVector<Size, 6> sizes(leading.begin(), leading.end());
    for (const Size& size : own) {
      TORCH_SYM_CHECK(size.sym_ge(0), op, ": '", name, "' cannot have the size ", size);
      sizes.push_back(size);
    }
    if (!out.defined()) {
      out = (*others.begin())->new_empty_symint(sizes, dtype);
      return true;
    }
    TORCH_CHECK(
        out.scalar_type() == dtype, op, ": '", name, "' must be ", dtype, ", but is ",
        out.scalar_type());
    is_readable(name, out);
    is_apart(name, out, others);
    if (is_bounded) {
      out.resize__symint(sizes); // Its last length is no mistake to warn of.
    }
    at::native::resize_output_symint(out, sizes);
    return is_apart(name, out, others); // An empty view may have grown into another argument.
  }

  void shorten(Tensor& out, int64_t length) const {
    at::DimVector sizes(out.sizes());
    sizes[0] = length;
    out.as_strided_(sizes, at::DimVector(out.strides()));
  }

  bool finish(const char* error) const {
    TORCH_CHECK(!error, op, ": ", error);
    return true;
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
