// Support code of aten-codegen: the argument checks of Python kernels in PyTorch, above all the
// test of whether strided tensors overlap. It compares elements, not address ranges, so two columns
// of one matrix do not count as overlapping.
//
// KernelSupportATen.h and KernelSupportStable.h include this file. Each first defines
// ATEN_CODEGEN_CHECK(condition, message...) as the macro with which its API throws.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <numeric>
#include <vector>

namespace aten_codegen::py {

// The offsets `stride * i`, for each i from 0 to `last`.
struct Steps {
  std::int64_t stride, last;
};

// Returns the number of bytes from a tensor's first byte to its last. No stride is negative.
template <class Tensor>
std::int64_t span_of(const Tensor& tensor) {
  const auto sizes = tensor.sizes(), strides = tensor.strides();
  std::int64_t elements = 1;
  for (std::size_t d = 0; d < sizes.size(); ++d) {
    elements += (sizes[d] - 1) * strides[d];
  }
  return elements * std::int64_t(tensor.element_size());
}

// Returns the dimensions of more than one element, with strides in bytes, the smallest first.
template <class... Tensors>
std::vector<Steps> steps_of(const Tensors&... tensors) {
  std::vector<Steps> all;
  for (const auto* tensor : {&tensors...}) {
    const auto sizes = tensor->sizes(), strides = tensor->strides();
    for (std::size_t d = 0; d < sizes.size(); ++d) {
      if (sizes[d] > 1) {
        all.push_back({strides[d] * std::int64_t(tensor->element_size()), sizes[d] - 1});
      }
    }
  }
  std::sort(all.begin(), all.end(), [](Steps a, Steps b) { return a.stride < b.stride; });
  return all;
}

// Returns whether a sum of one offset from each of the first `count` steps can lie in [low, high].
// `tries` limits the search. Once it runs out, the result is true, which reports an overlap.
inline bool can_add_up(
    const Steps* steps, std::size_t count, std::int64_t low, std::int64_t high, int& tries) {
  std::int64_t most = 0, divisor = 0;
  for (std::size_t d = 0; d < count; ++d) {
    most += steps[d].stride * steps[d].last;
    divisor = std::gcd(divisor, steps[d].stride);
  }
  if (high < 0 || low > most || (divisor && high / divisor * divisor < low)) {
    return false;
  }
  if (most == 0 || --tries < 0) {
    return true;
  }
  const auto [stride, last] = steps[count - 1];
  const std::int64_t below = most - stride * last;
  std::int64_t i = low > below ? (low - below + stride - 1) / stride : 0;
  for (; i <= std::min(last, high / stride); ++i) {
    if (can_add_up(steps, count - 1, low - i * stride, high - i * stride, tries)) {
      return true;
    }
  }
  return false;
}

// Returns whether two non-empty tensors may share a byte.
template <class Tensor>
bool may_overlap(const Tensor& a, const Tensor& b) {
  const auto start_a = std::uintptr_t(a.const_data_ptr()), start_b = std::uintptr_t(b.const_data_ptr());
  const std::int64_t span_b = span_of(b);
  if (start_a >= start_b + span_b || start_b >= start_a + span_of(a)) {
    return false;
  }
  // To shorten the search, merge two dimensions if their offsets add up to one evenly spaced range.
  std::vector<Steps> merged;
  for (const Steps each : steps_of(a, b)) {
    const auto fills = [&](Steps fine) {
      return each.stride % fine.stride == 0 && each.stride / fine.stride <= fine.last + 1;
    };
    if (const auto fine = std::find_if(merged.begin(), merged.end(), fills); fine != merged.end()) {
      fine->last += each.stride / fine->stride * each.last;
    } else if (each.stride) {
      merged.push_back(each);
    }
  }
  // Offsets in `a` count forwards from its first byte, and offsets in `b` backwards from its last.
  const std::int64_t distance = start_b + span_b - 1 - start_a;
  const std::int64_t within = std::int64_t(a.element_size()) + std::int64_t(b.element_size()) - 2;
  int tries = 1 << 22;
  return can_add_up(merged.data(), merged.size(), distance - within, distance, tries);
}

// Returns whether two elements of a tensor may share memory. It returns false for every view that
// slices, selects or permutes a dense tensor.
template <class Tensor>
bool may_overlap_itself(const Tensor& tensor) {
  if (tensor.is_contiguous()) {
    return false;
  }
  std::int64_t span = 0;
  for (const Steps each : steps_of(tensor)) {
    if (each.stride <= span) {
      return true;
    }
    span += each.stride * each.last;
  }
  return false;
}

// The checks that `call` in PythonKernelBodies.h makes. Each returns true or throws.
// `Api` has the operations that differ between ATen and the stable ABI.
template <class Api>
struct TorchChecks : Api {
  using Tensor = typename Api::Tensor;
  using Dtype = typename Api::Dtype;
  using Size = typename Api::Size;
  using Shape = typename Api::Shape;
  using Others = std::initializer_list<const Tensor*>; // Null stands for None.

  explicit TorchChecks(const char* name, bool has_data = true) : op(name), computes(has_data) {}

  const char* op;
  bool computes; // False in a Meta kernel, which only checks and sets shapes.

  // Returns a pointer to an optional argument's tensor, or null for None.
  template <class Optional>
  static const Tensor* given(const Optional& tensor) {
    return tensor && tensor->defined() ? &*tensor : nullptr;
  }

  // Checks the rank and the dtype. `is_mapped` means that the tensor's annotation starts with
  // `...`, so it may have batch dimensions besides `rank`. `allowed` lists `dtypes` as text.
  bool has_layout(
      const char* name,
      const Tensor& tensor,
      int rank,
      bool is_mapped,
      std::initializer_list<Dtype> dtypes,
      const char* allowed) const {
    ATEN_CODEGEN_CHECK(
        is_mapped ? tensor.dim() >= rank : tensor.dim() == rank, op, ": '", name, "' must have ",
        is_mapped ? "at least " : "", rank, " dimensions, but has ", tensor.dim());
    ATEN_CODEGEN_CHECK(
        std::count(dtypes.begin(), dtypes.end(), tensor.scalar_type()), op, ": '", name,
        "' must be ", allowed, ", but is ", tensor.scalar_type());
    return is_readable(name, tensor);
  }

  bool has_dtype(const char* name, const Tensor& tensor, const char* other, Dtype dtype) const {
    ATEN_CODEGEN_CHECK(
        tensor.scalar_type() == dtype, op, ": '", name, "' must have the dtype of '", other, "', ",
        dtype, ", but is ", tensor.scalar_type());
    return true;
  }

  // Checks that two tensors have the same batch dimensions, the ones that `...` stands for.
  bool has_leading(const char* name, Shape actual, const char* other, Shape expected) const {
    ATEN_CODEGEN_CHECK(
        Api::are_equal(actual, expected), op, ": the leading dimensions of '", name,
        "' must be those of '", other, "', ", Api::printable(expected), ", but are ",
        Api::printable(actual));
    return true;
  }

  // Checks that a size is not negative. `label` names it in the message.
  bool is_size(const char* label, const Size& size) const {
    ATEN_CODEGEN_CHECK(Api::is_non_negative(size), op, ": ", label, " cannot have the size ", size);
    return true;
  }

  bool has_size(
      const char* name,
      const Tensor& tensor,
      int dimension,
      const Size& expected,
      const char* label) const {
    const Size actual = Api::size(tensor, dimension);
    ATEN_CODEGEN_CHECK(
        Api::are_equal(actual, expected), op, ": dimension ", dimension, " of '", name,
        "' must be ", label, " = ", expected, ", but is ", actual);
    return true;
  }

  // Checks that a tensor that the kernel writes to overlaps neither itself nor any of `others`.
  bool is_apart(const char* name, const Tensor& written, Others others) const {
    if (!computes || written.numel() == 0) {
      return true;
    }
    ATEN_CODEGEN_CHECK(
        !may_overlap_itself(written), op, ": elements of '", name, "' share their memory");
    for (const Tensor* other : others) {
      ATEN_CODEGEN_CHECK(
          !other || other->numel() == 0 || !may_overlap(written, *other), op, ": '", name,
          "' shares memory with another argument");
    }
    return true;
  }

  // Allocates an output on the device of the first of `others`, or resizes the caller's `out`.
  bool prepare(
      const char* name,
      Tensor& out,
      Dtype dtype,
      Shape leading_sizes,
      std::initializer_list<Size> trailing_sizes,
      bool is_bounded,
      Others others) const {
    typename Api::SizeVector sizes(leading_sizes.begin(), leading_sizes.end());
    for (const Size& size : trailing_sizes) {
      ATEN_CODEGEN_CHECK(
          Api::is_non_negative(size), op, ": '", name, "' cannot have the size ", size);
      sizes.push_back(size);
    }
    if (!out.defined()) {
      out = Api::new_empty(**others.begin(), sizes, dtype);
      return true;
    }
    ATEN_CODEGEN_CHECK(
        out.scalar_type() == dtype, op, ": '", name, "' must be ", dtype, ", but is ",
        out.scalar_type());
    is_readable(name, out);
    is_apart(name, out, others);
    // An output annotated `<=n` still has the length from its last call, so resize it silently.
    Api::resize(out, sizes, /*warns=*/!is_bounded);
    return is_apart(name, out, others); // Resizing may have made `out` overlap another argument.
  }

  // Throws the error that a body returned, if there is one.
  bool finish(const char* error) const {
    ATEN_CODEGEN_CHECK(!error, op, ": ", error);
    return true;
  }

 private:
  bool is_readable(const char* name, const Tensor& tensor) const {
    ATEN_CODEGEN_CHECK(
        !computes || Api::is_plain_cpu_tensor(tensor), op, ": '", name,
        "' must be a plain tensor on the CPU");
    return true;
  }
};

} // namespace aten_codegen::py
