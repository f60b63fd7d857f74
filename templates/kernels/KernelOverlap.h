// Support code of aten-codegen: whether strided tensors share memory, as two columns of one matrix
// do not, and one column with itself a row later does.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

namespace aten_codegen::py {

// The offsets `stride * i`, for each i from 0 to `last`.
struct Steps {
  std::int64_t stride, last;
};

// Returns how many bytes lie from a tensor's first to its last. No stride is negative.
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

// Whether one offset from each of the first `count` steps can add up to between `low` and `high`.
// The answer is yes once the tries are used up.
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

// Neither tensor is empty.
template <class Tensor>
bool may_overlap(const Tensor& a, const Tensor& b) {
  const auto start_a = std::uintptr_t(a.const_data_ptr()), start_b = std::uintptr_t(b.const_data_ptr());
  const std::int64_t span_b = span_of(b);
  if (start_a >= start_b + span_b || start_b >= start_a + span_of(a)) {
    return false;
  }
  std::vector<Steps> merged; // Where finer steps fill the gaps of coarser ones, they are one.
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
  // Counted from a's first byte forwards, and from b's last backwards.
  const std::int64_t distance = start_b + span_b - 1 - start_a;
  const std::int64_t within = std::int64_t(a.element_size()) + std::int64_t(b.element_size()) - 2;
  int tries = 1 << 22;
  return can_add_up(merged.data(), merged.size(), distance - within, distance, tries);
}

// False for each view that slices, selects or permutes a dense tensor.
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

} // namespace aten_codegen::py
