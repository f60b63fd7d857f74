// Support code of aten-codegen: runs a compiled method. A `Plan` has the method's constant tables,
// and a `Frame` has what changes while it runs. Each call is a function, called a step.
//
// The frame keeps a TensorImpl for each *held* tensor: an input, an output, or a tensor whose shape
// or data pointer can change. Any other tensor is only a row in the plan, and gets a temporary
// TensorImpl for each call. With ATEN_CODEGEN_KEEP_ALL_TENSORS, every tensor keeps its TensorImpl.
#ifndef ATEN_CODEGEN_DIRECT_FRAME_H // Not `#pragma once`: each output folder has a copy.
#define ATEN_CODEGEN_DIRECT_FRAME_H

#if !__has_include(<torch/headeronly/util/Half.h>) && __has_include(<c10/util/Half.h>)
#error "aten-codegen's code needs the headers of ExecuTorch 1.0 or later"
#include <stopping, because more errors would only hide that one>
#endif

#include <executorch/runtime/core/exec_aten/exec_aten.h>
#include <executorch/runtime/core/exec_aten/util/dim_order_util.h>
#include <executorch/runtime/kernel/kernel_runtime_context.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <limits>
#include <new>

namespace aten_codegen::direct {

using ::executorch::aten::ArrayRef;
using ::executorch::aten::Device;
using ::executorch::aten::Layout;
using ::executorch::aten::MemoryFormat;
using ::executorch::aten::Scalar;
using ::executorch::aten::ScalarType;
using ::executorch::aten::Tensor;
using ::executorch::aten::TensorImpl;
using ::executorch::aten::TensorList;
using ::executorch::runtime::Error;
using ::executorch::runtime::MemoryAllocator;
using Dynamism = ::executorch::runtime::TensorShapeDynamism;
using Context = ::executorch::runtime::KernelRuntimeContext;

// Constant arrays, written as in `ints<1, 2>`. The linker keeps one copy of equal arrays.
template <int64_t... Items>
inline constexpr int64_t int_array[] = {Items...};
template <int64_t... Items>
inline constexpr ArrayRef<int64_t> ints{int_array<Items...>};
template <char... Items>
inline constexpr std::array<char, sizeof...(Items)> char_array = {Items...};
template <char... Items>
inline constexpr ArrayRef<char> text{char_array<Items...>};
template <int32_t... Items>
inline constexpr int32_t dims[] = {Items...};
template <uint8_t... Items>
inline constexpr uint8_t order[] = {Items...};

struct Shape {
  ScalarType dtype;
  uint8_t rank;
  bool is_dynamic; // If so, `sizes` has the upper bounds.
  const int32_t* sizes;
  const int32_t* strides;
  const uint8_t* dim_order;
};

// Where a tensor's data is: not assigned yet, in the constant weights, in the method's own state,
// in the state that several methods share, or in the arena. The arena's first memory has the id 1,
// so the memory with id N is at `kArena + N - 1`.
enum Place { kNowhere, kWeights, kState, kShared, kArena };

struct TensorRow {
  uint32_t shape : 24;
  uint32_t place : 8;
  uint32_t offset;
};

// An input or output. `index` points into the tensors, numbers or strings, depending on `kind`.
// The app supplies the memory of a kCallersTensor.
struct Port {
  enum Kind { kNone, kTensor, kCallersTensor, kNumber, kString } kind;
  uint32_t index;
};

// A mutable buffer's initial value, which is copied from the weights.
struct InitialValue {
  Place place;
  uint32_t offset;
  uint32_t weights_offset;
  uint32_t bytes;
};

class Frame;
using Step = void (*)(Context&, Frame&);

struct Plan {
  const Step* steps; // Ends with a null pointer.
  const Shape* shapes;
  const TensorRow* tensors;
  uint32_t held_tensors; // The number of held tensors, which come first in `tensors`.
  const Port* ports; // The inputs, then the outputs.
  const ArrayRef<char>* strings;
  const InitialValue* initial_values; // Ends with a row whose place is kNowhere.
  void (*set_numbers)(Frame&);
  const uint8_t* weights;
};

// Raw storage for a T that is constructed later. A T member would need a constructor to run before
// `main`; with this, a static instance starts as all zeros.
template <class T>
struct Room {
  alignas(T) unsigned char bytes[sizeof(T)];

  T& get() {
    return *std::launder(reinterpret_cast<T*>(bytes));
  }
};

// The storage for one tensor's Tensor and TensorImpl.
struct Cell {
  Room<Tensor> tensor; // After a move instruction, it points at another cell's TensorImpl.
  Room<TensorImpl> impl;
  void* data; // The data pointer that `impl` was constructed with.
  Cell* earlier; // The next cell in the list of tensors that this step uses and that are not held.
};

class Frame {
 public:
  struct Memory {
    uint8_t* const* places; // The start of each Place.
    Cell* cells; // The cells that last between steps, then the temporary cells.
    uint32_t lasting_cells; // At least the number of held tensors.
    int32_t* dimensions; // The sizes and strides of dynamic tensors.
    Room<Scalar>* numbers;
  };

  ET_NOINLINE void prepare(const Plan& plan, const Memory& memory) {
    plan_ = &plan;
    places_ = memory.places;
    cells_ = memory.cells;
    lasting_cells_ = memory.lasting_cells;
    numbers_ = memory.numbers;
    int32_t* sizes = memory.dimensions;
    for (uint32_t index = 0; index < lasting_cells_; ++index) {
      const Shape& shape = shape_of(index);
      if (shape.is_dynamic) {
        std::memcpy(sizes, shape.sizes, shape.rank * sizeof *sizes);
        std::memcpy(sizes + shape.rank, shape.strides, shape.rank * sizeof *sizes);
        make(cells_[index], shape, sizes, sizes + shape.rank, data_of(index));
        sizes += 2 * shape.rank;
      } else {
        make(cells_[index], shape, shape.sizes, shape.strides, data_of(index));
      }
    }
    plan.set_numbers(*this);
  }

  void set_initial_values(Place place) {
    for (const InitialValue* row = plan_->initial_values; row->place != kNowhere; ++row) {
      if (row->place == place) {
        std::memcpy(places_[place] + row->offset, plan_->weights + row->weights_offset, row->bytes);
      }
    }
  }

  ET_NOINLINE Error run(MemoryAllocator* temp) {
    plan_->set_numbers(*this); // Reset the numbers: a failed run may have stopped inside a loop.
    Context context(nullptr, temp);
    for (next_step_ = 0; const Step step = plan_->steps[next_step_];) {
      const uint32_t index = next_step_++;
      free_cell_ = cells_ + lasting_cells_;
      step(context, *this);
      // A tensor that is not held cannot keep a new data pointer, so fail if a kernel set one.
      for (; last_used_; last_used_ = last_used_->earlier) {
        if (TensorImpl& impl = last_used_->impl.get(); impl.data() != last_used_->data) {
          ET_LOG(Error, "A kernel gave a tensor other memory, which only the interpreter follows");
          context.fail(Error::NotSupported);
          impl.set_data(last_used_->data);
        }
      }
      if (temp) {
        temp->reset();
      }
      if (context.failure_state() != Error::Ok) {
        failed_step_ = index;
        return context.failure_state();
      }
    }
    return Error::Ok;
  }

  // Returns the tensor in row `index`. A step must call this only once for each tensor. A tensor
  // that is not held is valid until the step ends.
  ET_NOINLINE Tensor& tensor(uint32_t index) {
    Cell* cell = cells_ + index;
    if (index >= lasting_cells_) {
      const Shape& shape = shape_of(index);
      make(*(cell = free_cell_++), shape, shape.sizes, shape.strides, data_of(index));
    }
    if (index >= plan_->held_tensors) {
      cell->earlier = last_used_;
      last_used_ = cell;
    }
    return cell->tensor.get();
  }

  // Points a held tensor at `data`, with the shape `sizes`. That shape becomes its upper bound, so
  // no kernel can grow it past the end of `data`. Returns whether the sizes fit the exported shape.
  bool bind(uint32_t index, ArrayRef<int32_t> sizes, void* data) {
    const Shape& shape = shape_of(index);
    if (sizes.size() != shape.rank) {
      return false;
    }
    if (!shape.is_dynamic) {
      const bool fits = std::equal(sizes.begin(), sizes.end(), shape.sizes);
      if (fits) {
        make(cells_[index], shape, shape.sizes, shape.strides, data);
      }
      return fits;
    }
    const int64_t count = numel(sizes);
    if (count < 0 || count > numel({shape.sizes, shape.rank})) {
      return false;
    }
    auto* own = const_cast<int32_t*>(cells_[index].impl.get().sizes().data());
    std::memmove(own, sizes.data(), shape.rank * sizeof *own);
    ::executorch::runtime::dim_order_to_stride_nocheck(
        own, shape.dim_order, shape.rank, own + shape.rank);
    make(cells_[index], shape, own, own + shape.rank, data);
    return true;
  }

  // Returns the number of elements, or -1 if a size is negative or a stride would overflow.
  static int64_t numel(ArrayRef<int32_t> sizes) {
    int64_t product = 1;
    bool is_empty = false;
    for (const int32_t size : sizes) {
      is_empty |= size == 0;
      product *= size ? size : 1;
      if (size < 0 || product > std::numeric_limits<int32_t>::max()) {
        return -1;
      }
    }
    return is_empty ? 0 : product;
  }

  const Scalar& number(uint32_t index) {
    return numbers_[index].get();
  }
  void set_number(uint32_t index, const Scalar& value) {
    ::new (numbers_[index].bytes) Scalar(value);
  }
  void jump(uint32_t step) {
    next_step_ = step;
  }

  const Shape& shape_of(uint32_t index) const {
    return plan_->shapes[plan_->tensors[index].shape];
  }
  uint8_t* data_of(uint32_t index) const {
    uint8_t* start = places_[plan_->tensors[index].place];
    return start ? start + plan_->tensors[index].offset : nullptr;
  }
  void* delegates() const {
    return delegates_;
  }
  void set_delegates(void* delegates) {
    delegates_ = delegates;
  }
  uint32_t failed_step() const {
    return failed_step_;
  }

 private:
  // The casts are safe: ExecuTorch never writes a dim order, or the sizes of a static tensor.
  ET_NOINLINE static void make(
      Cell& cell, const Shape& shape, const int32_t* sizes, const int32_t* strides, void* data) {
    auto* impl = ::new (cell.impl.bytes) TensorImpl(
        shape.dtype, shape.rank, const_cast<int32_t*>(sizes), data,
        const_cast<uint8_t*>(shape.dim_order), const_cast<int32_t*>(strides),
        shape.is_dynamic ? Dynamism::DYNAMIC_BOUND : Dynamism::STATIC);
    cell.data = data;
    ::new (cell.tensor.bytes) Tensor(impl);
  }

  const Plan* plan_ = nullptr;
  uint8_t* const* places_ = nullptr;
  Cell* cells_ = nullptr;
  Cell* free_cell_ = nullptr;
  Cell* last_used_ = nullptr;
  Room<Scalar>* numbers_ = nullptr;
  void* delegates_ = nullptr;
  uint32_t lasting_cells_ = 0;
  uint32_t next_step_ = 0;
  uint32_t failed_step_ = 0;
};

} // namespace aten_codegen::direct

#endif
