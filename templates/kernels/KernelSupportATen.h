// Support code of aten-codegen: lets a Python kernel check its arguments and run through ATen.
// Sizes stay symbolic, so the checks are also the shape function for torch.compile and torch.export.
#pragma once

#include <ATen/Parallel.h>
#include <ATen/core/Tensor.h>
#include <ATen/native/Resize.h>

#include <algorithm>
#include <atomic>

#define ATEN_CODEGEN_CHECK TORCH_CHECK
#include "KernelOverlap.h"
#include "KernelRunning.h"

namespace aten_codegen::py {

struct ATenApi {
  using Tensor = at::Tensor;
  using Dtype = at::ScalarType;
  using Size = c10::SymInt;
  using Shape = c10::SymIntArrayRef;
  using SizeVector = c10::SmallVector<Size, 6>;

  static Size size(const Tensor& tensor, int dimension) {
    return tensor.sym_size(dimension);
  }
  static int64_t number(const Size& size) {
    return size.expect_int();
  }
  // Returns the sizes that `...` stands for: all but the last `rank`.
  static Shape leading(const Tensor& tensor, int rank) {
    return tensor.sym_sizes().slice(0, tensor.dim() - rank);
  }
  static Shape printable(Shape sizes) {
    return sizes;
  }

  // As in TORCH_SYM_CHECK, a comparison of data-dependent sizes becomes a run-time assertion.
  static bool is_non_negative(const Size& size) {
    return size.sym_ge(0).expect_true(__FILE__, __LINE__);
  }
  static bool are_equal(const Size& a, const Size& b) {
    return a.sym_eq(b).expect_true(__FILE__, __LINE__);
  }
  static bool are_equal(Shape a, Shape b) {
    c10::SymBool result = a.size() == b.size();
    for (size_t d = 0; d < std::min(a.size(), b.size()); ++d) {
      result = result.sym_and(a[d].sym_eq(b[d]));
    }
    return result.expect_true(__FILE__, __LINE__);
  }

  // Whether a kernel can read the tensor's memory as it is. The dispatcher would ensure that, but
  // the lite interpreter calls kernels directly.
  static bool is_plain_cpu_tensor(const Tensor& tensor) {
    return tensor.is_cpu() && tensor.layout() == at::kStrided && !tensor.is_neg();
  }

  static Tensor new_empty(const Tensor& like, Shape sizes, Dtype dtype) {
    return like.new_empty_symint(sizes, dtype);
  }
  static void resize(Tensor& out, Shape sizes, bool warns) {
    if (!warns) {
      out.resize__symint(sizes);
    }
    at::native::resize_output_symint(out, sizes);
  }
  // Sets the first size of an output annotated `<=n` to the length that the kernel returned.
  static void shorten(Tensor& out, int64_t length) {
    at::DimVector sizes(out.sizes());
    sizes[0] = length;
    out.as_strided_(sizes, at::DimVector(out.strides()));
  }

  static const char* threads(int64_t count, int64_t grain, Work work) {
    std::atomic<const char*> failure{nullptr};
    at::parallel_for(0, count, grain, [&](int64_t from, int64_t to) {
      if (const char* error = work(from, to)) {
        failure = error;
      }
    });
    return failure;
  }
};

using ATen = TorchChecks<ATenApi>;

} // namespace aten_codegen::py
