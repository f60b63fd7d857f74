// Support code of aten-codegen: how a kernel written in Python checks its arguments in ExecuTorch.
#pragma once

#include <executorch/runtime/kernel/kernel_includes.h>

#include <algorithm>
#include <initializer_list>
#include <limits>

namespace aten_codegen::py {

struct ExecuTorch {
  using Tensor = executorch::aten::Tensor;
  using Dtype = executorch::aten::ScalarType;
  static constexpr bool computes = true;

  executorch::runtime::KernelRuntimeContext& context;
  const char* op;

  static int64_t size(const Tensor& tensor, int dimension) {
    return tensor.size(dimension);
  }

  bool has_layout(
      const char* name,
      const Tensor& tensor,
      int rank,
      std::initializer_list<Dtype> dtypes,
      const char* allowed) const {
    return require(tensor.dim() == rank, name, "has the wrong number of dimensions") &&
        require(
               std::count(dtypes.begin(), dtypes.end(), tensor.scalar_type()), name, "must be ",
               allowed);
  }

  bool has_dtype_of(
      const char* name, const Tensor& tensor, const char* other, const Tensor& model) const {
    return require(
        tensor.scalar_type() == model.scalar_type(), name, "must have the dtype of ", other);
  }

  bool has_size(
      const char* name,
      const Tensor& tensor,
      int dimension,
      int64_t expected,
      const char* label) const {
    return require(size(tensor, dimension) == expected, name, "has the wrong size for ", label);
  }

  bool prepare(
      const char* name,
      Tensor& out,
      Dtype dtype,
      std::initializer_list<int64_t> sizes,
      std::initializer_list<const Tensor*>) const {
    using Size = executorch::aten::SizesType;
    Size narrow[executorch::runtime::kTensorDimensionLimit];
    const auto fits = [](int64_t size) {
      return size >= 0 && size <= std::numeric_limits<Size>::max();
    };
    bool is_resized =
        sizes.size() <= std::size(narrow) && std::all_of(sizes.begin(), sizes.end(), fits);
    if (is_resized) {
      std::copy(sizes.begin(), sizes.end(), narrow);
      const executorch::aten::ArrayRef<Size> shape(narrow, sizes.size());
      is_resized = executorch::runtime::resize_tensor(out, shape) == executorch::runtime::Error::Ok;
    }
    return require(out.scalar_type() == dtype, name, "has the wrong dtype") &&
        require(is_resized, name, "cannot take the result's shape");
  }

  void finish(const char* error) const {
    if (error) {
      ET_LOG(Error, "%s: %s", op, error);
      context.fail(executorch::runtime::Error::InvalidArgument);
    }
  }

 private:
  bool require(
      bool holds,
      [[maybe_unused]] const char* name,
      [[maybe_unused]] const char* problem,
      [[maybe_unused]] const char* detail = "") const {
    if (!holds) {
      ET_LOG(Error, "%s: '%s' %s%s", op, name, problem, detail);
      context.fail(executorch::runtime::Error::InvalidArgument);
    }
    return holds;
  }
};

} // namespace aten_codegen::py
