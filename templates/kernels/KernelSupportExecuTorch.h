// Support code of aten-codegen: lets a Python kernel check its arguments and run in ExecuTorch.
// A check that fails logs a message, sets the context's error, and returns false.
#pragma once

#include <executorch/runtime/kernel/kernel_includes.h>

#include <algorithm>
#include <initializer_list>
#include <limits>

#ifdef ET_USE_THREADPOOL
#include <executorch/runtime/kernel/thread_parallel_interface.h>

#include <atomic>
#endif

#include "KernelRunning.h"

namespace aten_codegen::py {

// ExecuTorch's counterpart of `TorchChecks` in KernelOverlap.h, which describes the checks.
struct ExecuTorch {
  using Tensor = executorch::aten::Tensor;
  using Dtype = executorch::aten::ScalarType;
  using Size = int64_t;
  using Shape = executorch::aten::ArrayRef<executorch::aten::SizesType>;
  using Others = std::initializer_list<const Tensor*>;
  static constexpr bool computes = true;

  executorch::runtime::KernelRuntimeContext& context;
  const char* op;

  template <class Optional>
  static const Tensor* given(const Optional& tensor) {
    return tensor.has_value() ? &tensor.value() : nullptr;
  }
  static Size size(const Tensor& tensor, int dimension) {
    return tensor.size(dimension < 0 ? tensor.dim() + dimension : dimension);
  }
  static int64_t number(Size size) {
    return size;
  }

#ifdef ET_USE_THREADPOOL
  static const char* threads(int64_t count, int64_t grain, Work work) {
    std::atomic<const char*> failure{nullptr};
    const auto piece = [&](int64_t from, int64_t to) {
      if (const char* own = work(from, to)) {
        failure = own;
      }
    };
    const bool has_run = executorch::extension::parallel_for(0, count, grain, piece);
    return has_run ? failure.load() : "the thread pool has failed";
  }
#else
  static constexpr Threads threads = nullptr;
#endif

  bool has_layout(
      const char* name,
      const Tensor& tensor,
      int rank,
      bool is_mapped,
      std::initializer_list<Dtype> dtypes,
      const char* allowed) const {
    const bool has_rank = is_mapped ? tensor.dim() >= rank : tensor.dim() == rank;
    const bool is_allowed = std::count(dtypes.begin(), dtypes.end(), tensor.scalar_type());
    return require(has_rank, name, "has the wrong number of dimensions") &&
        require(is_allowed, name, "must be ", allowed);
  }

  bool has_dtype(const char* name, const Tensor& tensor, const char* other, Dtype dtype) const {
    return require(tensor.scalar_type() == dtype, name, "must have the dtype of ", other);
  }

  static Shape leading(const Tensor& tensor, int rank) {
    return Shape(tensor.sizes().data(), tensor.dim() - rank);
  }

  bool has_leading(const char* name, Shape own, const char* other, Shape theirs) const {
    return require(own.equals(theirs), name, "must have the leading dimensions of ", other);
  }

  bool is_size(const char* label, Size size) const {
    return require(size >= 0, label, "is negative");
  }

  bool has_size(
      const char* name,
      const Tensor& tensor,
      int dimension,
      Size expected,
      const char* label) const {
    return require(size(tensor, dimension) == expected, name, "has the wrong size for ", label);
  }

  // Checks for overlap. ExecuTorch's tensors are dense, so comparing byte ranges is exact.
  bool is_apart(const char* name, const Tensor& written, Others others) const {
    const auto start = std::uintptr_t(written.const_data_ptr()), end = start + written.nbytes();
    const auto meets = [&](const Tensor* other) {
      const auto its = std::uintptr_t(other ? other->const_data_ptr() : nullptr);
      return other && max(start, its) < min<std::uintptr_t>(end, its + other->nbytes());
    };
    const bool is_shared = std::any_of(others.begin(), others.end(), meets);
    return require(!is_shared, name, "shares memory with another argument");
  }

  bool prepare(
      const char* name,
      Tensor& out,
      Dtype dtype,
      Shape leading,
      std::initializer_list<Size> own,
      bool /*is_bounded*/,
      Others others) const {
    return require(out.scalar_type() == dtype, name, "has the wrong dtype") &&
        require(resize(out, leading, own), name, "cannot take the result's shape") &&
        is_apart(name, out, others);
  }

  void shorten(Tensor& out, int64_t length) const {
    const executorch::aten::SizesType first = length;
    const Shape rest(out.sizes().data() + 1, out.dim() - 1);
    require(resize(out, Shape(&first, 1), rest), "an output", "cannot take its length");
  }

  bool finish(const char* error) const {
    if (error) {
      ET_LOG(Error, "%s: %s", op, error);
      context.fail(executorch::runtime::Error::InvalidArgument);
    }
    return !error;
  }

 private:
  template <class Sizes>
  static bool resize(Tensor& out, Shape first, Sizes rest) {
    using Narrow = executorch::aten::SizesType;
    Narrow sizes[executorch::runtime::kTensorDimensionLimit];
    const size_t rank = first.size() + rest.size();
    const auto fits = [](Size size) {
      return size >= 0 && size <= std::numeric_limits<Narrow>::max();
    };
    if (rank > std::size(sizes) || !std::all_of(rest.begin(), rest.end(), fits)) {
      return false;
    }
    std::copy(rest.begin(), rest.end(), std::copy(first.begin(), first.end(), sizes));
    return executorch::runtime::resize_tensor(out, Shape(sizes, rank)) ==
        executorch::runtime::Error::Ok;
  }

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
