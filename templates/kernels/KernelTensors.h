// Support code of aten-codegen: the tensors and arrays that a kernel written in Python indexes.
#pragma once

#include <type_traits>

#include "KernelSupport.h"

namespace aten_codegen::py {

// Half and BFloat16 convert without branches, so that loops over them vectorise.
struct Half {
  Half(float value) {
    const uint32_t all = bits_as<uint32_t>(value), size = all & 0x7fffffff;
    // For a subnormal result: adding 0.5 leaves value / 2^-24 in the low bits, rounded to even.
    const uint32_t tiny = bits_as<uint32_t>(bits_as<float>(size) + 0.5f) - 0x3f000000;
    const uint32_t normal = (size - (112u << 23) + 0xfff + (size >> 13 & 1)) >> 13;
    const uint32_t huge = size > 0x7f800000 ? 0x7e00 : 0x7c00;
    const uint32_t finite = size < 0x38800000 ? tiny : normal;
    bits = (all >> 16 & 0x8000) | (size >= 0x477ff000 ? huge : finite);
  }
  operator float() const {
    const uint32_t all = bits, size = all & 0x7fff;
    const uint32_t tiny = bits_as<uint32_t>(float(int32_t(size)) * 0x1p-24f);
    const uint32_t others = (size << 13) + (size >= 0x7c00 ? 224u << 23 : 112u << 23);
    return bits_as<float>((all & 0x8000) << 16 | (size < 0x400 ? tiny : others));
  }
  std::uint16_t bits;
};

struct BFloat16 {
  BFloat16(float value) {
    const uint32_t all = bits_as<uint32_t>(value);
    const uint32_t rounded = (all + 0x7fff + (all >> 16 & 1)) >> 16;
    bits = (all & 0x7fffffff) > 0x7f800000 ? 0x7fc0 : rounded;
  }
  operator float() const {
    return bits_as<float>(uint32_t(bits) << 16);
  }
  std::uint16_t bits;
};

// A kernel's local array, or a constant table that it reads from an enclosing Python scope.
template <class T, int... Sizes>
struct Array {
  template <class... Indices>
  static constexpr int64_t offset(Indices... indices) {
    int64_t result = 0;
    ((result = result * Sizes + indices), ...);
    return result;
  }
  template <class... Indices>
  T& operator()(Indices... indices) {
    return items[offset(indices...)];
  }
  template <class... Indices>
  const T& operator()(Indices... indices) const {
    return items[offset(indices...)];
  }
  void fill(T value) {
    for (T& item : items) {
      item = value;
    }
  }

  T items[(Sizes * ...)];
};

// A strided view of a tensor argument. With `Dense`, the last stride is known to be one.
template <class T, int Rank, bool Dense = false>
struct View {
  template <class... Indices>
  T& operator()(Indices... indices) const {
    [[maybe_unused]] int d = 0;
    int64_t offset = 0;
    ((offset += int64_t(indices) * stride(d++)), ...);
    return data[offset];
  }

  // Zeroes the whole tensor, or the part that the leading `indices` select.
  template <class... Indices>
  void fill_with_zeros(Indices... indices) const {
    if constexpr (sizeof...(indices) == Rank) {
      (*this)(indices...) = 0;
    } else {
      for (int64_t i = 0; i < sizes[sizeof...(indices)]; ++i) {
        fill_with_zeros(indices..., i);
      }
    }
  }

  int64_t stride(int d) const {
    return Dense && d == Rank - 1 ? 1 : strides[d];
  }

  T* __restrict data;
  bool is_given; // False for an optional tensor that is None.
  int64_t sizes[Rank ? Rank : 1];
  int64_t strides[Rank ? Rank : 1];
};

// Returns a view of the last `Rank` dimensions of a tensor. `tensor` is null for None. The view
// starts with `Room` extra dimensions, which the caller fills in.
template <class T, int Rank, int Room = 0, class Tensor>
View<T, Room + Rank> view_of(const Tensor* tensor) {
  View<T, Room + Rank> view{};
  if (tensor) {
    view.is_given = true;
    if constexpr (std::is_const_v<T>) {
      view.data = static_cast<T*>(tensor->const_data_ptr());
    } else {
      view.data = static_cast<T*>(tensor->mutable_data_ptr());
    }
    for (int d = 0; d < Rank; ++d) {
      view.sizes[Room + d] = tensor->sizes()[tensor->dim() - Rank + d];
      view.strides[Room + d] = tensor->strides()[tensor->dim() - Rank + d];
    }
  }
  return view;
}

template <class T, int Rank>
View<T, Rank> zeroed(View<T, Rank> view) {
  view.fill_with_zeros();
  return view;
}

} // namespace aten_codegen::py
