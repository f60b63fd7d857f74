// Support code of aten-codegen: the class through which an app runs a compiled method.
#ifndef ATEN_CODEGEN_DIRECT_INSTANCE_H // Not `#pragma once`: each output folder has a copy.
#define ATEN_CODEGEN_DIRECT_INSTANCE_H

#include "DirectFrame.h"
#include "DirectInputs.h"
#include "DirectPlatform.h"

#include <executorch/runtime/core/evalue.h>
#include <executorch/runtime/core/exec_aten/util/tensor_util.h>

#include <string_view>
#include <type_traits>

// Whether every tensor keeps its TensorImpl (about 70 bytes), instead of constructing it for each
// call (about 100 instructions). It is on by default on 64-bit machines.
#ifndef ATEN_CODEGEN_KEEP_ALL_TENSORS
#define ATEN_CODEGEN_KEEP_ALL_TENSORS (UINTPTR_MAX > 0xFFFFFFFF)
#endif

namespace aten_codegen::direct {

using ::executorch::runtime::EValue;

// The constants of an instance that has no memory for shared state, and uses another instance's.
template <class Needs>
struct BorrowingState : Needs {
  static_assert(Needs::kOwnsState && Needs::kSharedBytes != 0, "There is no shared state to omit");
  static constexpr size_t kArenaBytes =
      Needs::kArenaBytes - (Needs::kOwnsArena ? Needs::kSharedBytes : 0);
  static constexpr bool kOwnsState = false;
};

// The constants of an instance whose arena the app supplies. The state stays in the instance, so
// that other models can use the same arena between runs.
template <class Needs>
struct BorrowingArena : Needs {
  static_assert(Needs::kOwnsArena, "There is no arena to omit");
  static constexpr size_t kArenaBytes =
      Needs::kArenaBytes - Needs::kStateBytes - (Needs::kOwnsState ? Needs::kSharedBytes : 0);
  static constexpr bool kOwnsArena = false;
};

// The base of each generated class. `Base` is Instance or DelegatingInstance.
template <template <class> class Base, class Needs>
class Method : public Base<Needs> {
 public:
  // A smaller class. Call `set_arena`, or `set_memory` for each memory, before using it.
  using WithoutArena = Method<Base, BorrowingArena<Needs>>;
  // A smaller class. Call `share_state_with` before running it.
  using WithoutState = Method<Base, BorrowingState<Needs>>;
};

// One method with all its memory. `Needs` is the generated struct with the method's constants.
// An instance starts as zeros, so a static instance needs no flash and no code before `main`.
// It initialises itself on first use, so it also works in RAM that start-up does not clear.
template <class Needs>
class Instance : public Needs {
 public:
  constexpr Instance() = default;
  Instance(const Instance&) = delete; // It points into itself.
  Instance& operator=(const Instance&) = delete;

  // Returns the tensor to fill before `execute`. Aborts if the input is not a tensor.
  Tensor input(size_t index) {
    return tensor_at(input_port(index));
  }

  // Returns an output, whose data is valid until the next `execute`; with --reuse-inputs, only
  // until an input is written. Aborts if the output is not a tensor.
  Tensor output(size_t index) {
    return tensor_at(output_port(index));
  }

  // Like `input` and `output`, but these also return numbers, strings and None.
  EValue input_value(size_t index) {
    return value_at(input_port(index));
  }
  EValue output_value(size_t index) {
    return value_at(output_port(index));
  }

  // Copies `value` into an input. If the model's memory plan has no room for that input, keeps the
  // data pointer instead.
  Error set_input(size_t index, const Tensor& value) {
    ET_CHECK_OR_RETURN_ERROR(
        is_below(index, Needs::kInputs) && is_tensor(input_port(index)), InvalidArgument,
        "Input %u is no tensor", unsigned(index));
    ET_CHECK_OR_RETURN_ERROR(has_arena(), InvalidState, "Call set_arena or set_memory first");
    return set_tensor(frame(), input_port(index), value);
  }

  // Also accepts a value that is not a tensor. The export made such an input a constant, so this only
  // checks that the value equals that constant.
  Error set_input(size_t index, const EValue& value) {
    if (value.isTensor()) {
      return set_input(index, value.toTensor());
    }
    ET_CHECK_OR_RETURN_ERROR(
        is_below(index, Needs::kInputs) && is_same_constant(value, input_value(index)),
        InvalidArgument, "Input %u is not the value that the model was exported with",
        unsigned(index));
    return Error::Ok;
  }

  // Sets the buffer of an output without planned memory. It must fit the output's largest shape.
  Error set_output(size_t index, void* buffer, size_t bytes) {
    ET_CHECK_OR_RETURN_ERROR(
        is_below(index, Needs::kOutputs), InvalidArgument, "There is no output %u",
        unsigned(index));
    const Port& port = output_port(index);
    ET_CHECK_OR_RETURN_ERROR(
        port.kind == Port::kCallersTensor, InvalidState, "Output %u needs no buffer",
        unsigned(index));
    const Shape& shape = frame().shape_of(port.index);
    const ArrayRef<int32_t> bound(shape.sizes, shape.rank);
    const size_t needed = Frame::numel(bound) * ::executorch::runtime::elementSize(shape.dtype);
    ET_CHECK_OR_RETURN_ERROR(
        buffer && bytes >= needed, InvalidArgument, "Output %u needs %u bytes", unsigned(index),
        unsigned(needed));
    frame_.bind(port.index, bound, buffer);
    return Error::Ok;
  }

  Error execute() {
    static_assert(
        Needs::kTempBytes >= Needs::kKnownTempBytes, "Raise --temp-bytes, or call execute(temp)");
    if constexpr (Needs::kTempBytes == 0) {
      return run(nullptr);
    } else {
      FixedAllocator temp(Needs::kTempBytes, temp_memory());
      return run(&temp);
    }
  }

  // Like `execute()`, but kernels allocate from `temp`, which is reset after each kernel call.
  Error execute(MemoryAllocator& temp) {
    return run(&temp);
  }

  // Returns the N of the `step_N` function that failed in the last `execute`, or -1.
  int failed_call() const {
    return has_failed() ? static_cast<int>(frame_.failed_step()) : -1;
  }

  // Returns the name of the failed call's operator or delegate, or an empty string.
  const char* failed_operator() const {
    return has_failed() ? Needs::operator_of(frame_.failed_step()) : "";
  }

  // Resets each mutable buffer to its initial value, or to zeros if it has none. Also zeroes the
  // arena, with the inputs, unless the app has supplied it.
  void reset() {
    frame();
    std::memset(memory_, 0, kSharedStart);
    frame_.set_initial_values(kState);
    if (places_[kShared]) {
      std::memset(places_[kShared], 0, Needs::kSharedBytes);
      frame_.set_initial_values(kShared);
    }
  }

  // Gives a WithoutArena instance its arena, of at least kArenaBytes and aligned to kAlignment. It
  // may hold anything. Call this before setting inputs.
  template <bool OwnsArena = Needs::kOwnsArena>
  Error set_arena(void* arena, size_t bytes) {
    static_assert(!OwnsArena, "This instance has its own arena; use WithoutArena");
    ET_CHECK_OR_RETURN_ERROR(
        can_hold(arena, bytes, Needs::kArenaBytes), InvalidArgument,
        "The arena needs %u bytes, aligned to %u", unsigned(Needs::kArenaBytes),
        unsigned(Needs::kAlignment));
    frame();
    divide(static_cast<uint8_t*>(arena));
    prepare();
    return Error::Ok;
  }

  // Like `set_arena`, but for only the exporter's memory `id`, which needs kMemoryBytes[id].
  template <bool OwnsArena = Needs::kOwnsArena>
  Error set_memory(size_t id, void* memory, size_t bytes) {
    static_assert(!OwnsArena, "This instance has its own arena; use WithoutArena");
    ET_CHECK_OR_RETURN_ERROR(
        id != 0 && id < kMemoryIds, InvalidArgument, "There is no memory %u", unsigned(id));
    ET_CHECK_OR_RETURN_ERROR(
        can_hold(memory, bytes, Needs::kMemoryBytes[id]), InvalidArgument,
        "Memory %u needs %u bytes, aligned to %u", unsigned(id), unsigned(Needs::kMemoryBytes[id]),
        unsigned(Needs::kAlignment));
    frame();
    memory_at(id) = static_cast<uint8_t*>(memory);
    prepare();
    return Error::Ok;
  }

  // Uses the state of another method of a program that was exported with `share_mutable_buffers`.
  // Call it before setting inputs. `owner` must outlive this instance. It fails if `owner` has no
  // state yet, or if a third instance already shares this instance's state.
  template <class Others>
  Error share_state_with(Instance<Others>& owner) {
    static_assert(
        std::is_same_v<typename Needs::Model, typename Others::Model>, "These are of two models");
    static_assert(
        Needs::kSharedBytes != 0 && Needs::kSharedBytes == Others::kSharedBytes,
        "One of these methods has no state to share");
    owner.frame();
    frame();
    uint8_t* shared = owner.places_[kShared];
    ET_CHECK_OR_RETURN_ERROR(
        shared && (shared == places_[kShared] || !is_lending_), InvalidState,
        "All instances must share the state of one owner");
    places_[kShared] = shared;
    prepare();
    owner.is_lending_ = owner.is_state_chosen_ = is_state_chosen_ = true;
    return Error::Ok;
  }

  // Makes a method that could share its state use its own copy.
  void keep_own_state() {
    static_assert(Needs::kOwnsState, "This instance has no room for state");
    frame();
    if (places_[kShared] != memory_ + kSharedStart) {
      places_[kShared] = memory_ + kSharedStart;
      prepare();
    }
    is_state_chosen_ = true;
  }

 protected:
  bool is_started() const {
    return self_ == this && Needs::started.may_have(this);
  }

  Frame& frame() {
    if (!is_started()) {
      Needs::started.add(this);
      self_ = this;
      has_failed_ = is_lending_ = is_state_chosen_ = false;
      frame_ = Frame();
      std::memset(memory_, 0, kPlannedBytes);
      init_platform_for_logging();
      places_[kNowhere] = nullptr;
      places_[kWeights] = const_cast<uint8_t*>(Needs::kPlan.weights);
      places_[kState] = memory_ + kStateStart;
      places_[kShared] = Needs::kOwnsState ? memory_ + kSharedStart : nullptr;
      divide(Needs::kOwnsArena ? memory_ : nullptr);
      prepare();
      if constexpr (Needs::kHasInitialValues) {
        frame_.set_initial_values(kState);
      }
      if constexpr (Needs::kHasInitialValues && Needs::kOwnsState && Needs::kSharedBytes != 0) {
        frame_.set_initial_values(kShared);
      }
    }
    return frame_;
  }

  uint8_t* temp_memory() {
    return memory_ + kTempStart;
  }

 private:
  template <class>
  friend class Instance;

  // `memory_` has the arena, the state, the shared state and the temporary memory, in that order.
  static constexpr size_t kOwnSharedBytes = Needs::kOwnsState ? Needs::kSharedBytes : 0;
  static constexpr size_t kPlannedBytes =
      Needs::kOwnsArena ? Needs::kArenaBytes : Needs::kStateBytes + kOwnSharedBytes;
  static constexpr size_t kSharedStart = kPlannedBytes - kOwnSharedBytes;
  static constexpr size_t kStateStart = kSharedStart - Needs::kStateBytes;
  static constexpr size_t kTempStart =
      (kPlannedBytes + Needs::kAlignment - 1) / Needs::kAlignment * Needs::kAlignment;
  static constexpr size_t kMemoryIds = sizeof Needs::kMemoryBytes / sizeof(size_t);

  static constexpr bool kKeepsAll = ATEN_CODEGEN_KEEP_ALL_TENSORS;
  static constexpr uint32_t kLastingCells = kKeepsAll ? Needs::kTensors : Needs::kHeldTensors;
  static constexpr uint32_t kCellsForOneCall = kKeepsAll ? 0 : Needs::kMostOthersInACall;

  static constexpr size_t at_least_one(size_t count) {
    return count ? count : 1;
  }

  // A function, because `index < Needs::kInputs` would trigger -Wtype-limits if the count is 0.
  static bool is_below(size_t index, size_t count) {
    return index < count;
  }

  static bool can_hold(const void* memory, size_t bytes, size_t needed) {
    const auto address = reinterpret_cast<uintptr_t>(memory);
    return needed == 0 || (memory && bytes >= needed && address % Needs::kAlignment == 0);
  }

  uint8_t*& memory_at(size_t id) {
    return places_[kArena + id - 1];
  }

  void divide(uint8_t* arena) {
    for (size_t id = 1; id < kMemoryIds; ++id) {
      memory_at(id) = arena ? arena + Needs::kMemoryStarts[id] : nullptr;
    }
  }

  // Returns whether each memory that is needed has an address, and no two of them overlap.
  bool has_arena() {
    if constexpr (!Needs::kOwnsArena) {
      frame();
      const auto start = [this](size_t id) { return reinterpret_cast<uintptr_t>(memory_at(id)); };
      for (size_t id = 1; id < kMemoryIds; ++id) {
        for (size_t other = 1; other < kMemoryIds && Needs::kMemoryBytes[id] != 0; ++other) {
          const bool is_inside = start(id) - start(other) < Needs::kMemoryBytes[other];
          if (!memory_at(id) || (other != id && is_inside)) {
            return false;
          }
        }
      }
    }
    return true;
  }

  bool has_failed() const {
    return is_started() && has_failed_;
  }

  static bool is_tensor(const Port& port) {
    return port.kind == Port::kTensor || port.kind == Port::kCallersTensor;
  }

  static const Port& input_port(size_t index) {
    ET_CHECK_MSG(is_below(index, Needs::kInputs), "There is no input %u", unsigned(index));
    return Needs::kPlan.ports[index];
  }

  static const Port& output_port(size_t index) {
    ET_CHECK_MSG(is_below(index, Needs::kOutputs), "There is no output %u", unsigned(index));
    return Needs::kPlan.ports[Needs::kInputs + index];
  }

  void prepare() {
    frame_.prepare(Needs::kPlan, {places_, cells_, kLastingCells, dimensions_, numbers_});
  }

  Tensor tensor_at(const Port& port) {
    ET_CHECK_MSG(is_tensor(port), "This is no tensor; use input_value or output_value");
    ET_CHECK_MSG(has_arena(), "Call set_arena or set_memory first");
    return frame().tensor(port.index);
  }

  EValue value_at(const Port& port) {
    return is_tensor(port)           ? EValue(tensor_at(port))
        : port.kind == Port::kNumber ? EValue(frame().number(port.index))
        : port.kind == Port::kString ? string_value(Needs::kPlan.strings[port.index])
                                     : EValue();
  }

  Error run(MemoryAllocator* temp) {
    frame();
    has_failed_ = false;
    ET_CHECK_OR_RETURN_ERROR(
        has_arena(), InvalidState, "Call set_arena, or set_memory with a separate buffer for each");
    if constexpr (Needs::kMayShareState || !Needs::kOwnsState) {
      ET_CHECK_OR_RETURN_ERROR(
          is_state_chosen_, InvalidState, "Call share_state_with or keep_own_state first");
    }
    if constexpr (Needs::kHasCallersTensors) {
      for (size_t i = 0; i < Needs::kInputs + Needs::kOutputs; ++i) {
        const Port& port = Needs::kPlan.ports[i];
        if (port.kind == Port::kCallersTensor) {
          const Tensor& tensor = frame_.tensor(port.index);
          ET_CHECK_OR_RETURN_ERROR(
              tensor.const_data_ptr() || tensor.numel() == 0, InvalidState,
              "The plan leaves a tensor to the caller, and set_input or set_output has not given "
              "it");
        }
      }
    }
    const Error error = frame_.run(temp);
    has_failed_ = error != Error::Ok;
    return error;
  }

  alignas(Needs::kAlignment) uint8_t memory_[at_least_one(kTempStart + Needs::kTempBytes)] = {};
  Frame frame_;
  uint8_t* places_[kArena + kMemoryIds - 1] = {};
  Room<Scalar> numbers_[at_least_one(Needs::kNumbers)] = {};
  Cell cells_[at_least_one(kLastingCells + kCellsForOneCall)] = {};
  int32_t dimensions_[at_least_one(Needs::kDimensions)] = {};
  const Instance* self_ = nullptr;
  bool has_failed_ = false;
  bool is_lending_ = false; // Whether another instance uses this instance's state.
  bool is_state_chosen_ = false;
};

} // namespace aten_codegen::direct

#endif
