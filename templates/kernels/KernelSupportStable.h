// Support code of aten-codegen: lets a Python kernel check its arguments and run through the stable
// ABI. That ABI has no symbolic sizes, so the shape function is in the generated Python module.
#pragma once

#include "StableOutputs.h"

#include <atomic>

#define ATEN_CODEGEN_CHECK STD_TORCH_CHECK
#include "KernelOverlap.h"
#include "KernelRunning.h"

namespace aten_codegen::py {

struct ATEN_CODEGEN_HIDDEN StableApi {
  using Tensor = torch::stable::Tensor;
  using Dtype = torch::headeronly::ScalarType;
  using Size = int64_t;
  using Shape = torch::headeronly::IntHeaderOnlyArrayRef;
  using SizeVector = std::vector<Size>;

  static Size size(const Tensor& tensor, int dimension) {
    return tensor.size(dimension);
  }
  static int64_t number(Size size) {
    return size;
  }
  // Returns the sizes that `...` stands for: all but the last `rank`.
  static Shape leading(const Tensor& tensor, int rank) {
    return tensor.sizes().slice(0, tensor.dim() - rank);
  }
  static std::string printable(Shape sizes) {
    std::string text;
    for (const int64_t size : sizes) {
      text += (text.empty() ? "" : ", ") + std::to_string(size);
    }
    return "[" + text + "]";
  }

  static bool is_non_negative(Size size) {
    return size >= 0;
  }
  static bool are_equal(Size a, Size b) {
    return a == b;
  }
  static bool are_equal(Shape a, Shape b) {
    return a.equals(b);
  }

  // Always true: every call comes through the dispatcher, which passes only plain CPU tensors.
  static bool is_plain_cpu_tensor(const Tensor&) {
    return true;
  }

  static Tensor new_empty(const Tensor& /*like*/, Shape sizes, Dtype dtype) {
    std::vector<int64_t> strides(sizes.size(), 1);
    for (size_t d = sizes.size(); d > 1; --d) {
      strides[d - 2] = multiply(strides[d - 1], max<int64_t>(sizes[d - 1], 1));
    }
    const auto code = torch::stable::detail::to<int32_t>(torch::stable::detail::from(dtype));
    AtenTensorHandle handle;
    boxing::check(aoti_torch_empty_strided(
        sizes.size(), sizes.data(), strides.data(), code, aoti_torch_device_type_cpu(), 0, &handle));
    return Tensor(handle);
  }
  static void resize(Tensor& out, Shape sizes, bool warns) {
    boxing::resize_output(out, sizes, warns);
  }
  // Sets the first size of an output annotated `<=n` to the length that the kernel returned.
  static void shorten(Tensor& out, int64_t length) {
    std::vector<int64_t> sizes = out.sizes().vec();
    sizes[0] = length;
    boxing::restride(out, sizes, out.strides());
  }

  static const char* threads(int64_t count, int64_t grain, Work work) {
    struct Shared {
      Work work;
      std::atomic<const char*> failure;
    } shared{work, nullptr};
    const auto piece = [](int64_t from, int64_t to, void* state) {
      if (const char* error = static_cast<Shared*>(state)->work(from, to)) {
        static_cast<Shared*>(state)->failure = error;
      }
    };
    boxing::check(torch_parallel_for(0, count, grain, piece, &shared));
    return shared.failure;
  }
};

using Stable = TorchChecks<StableApi>;

} // namespace aten_codegen::py
