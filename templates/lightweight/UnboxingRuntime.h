// Support code of aten-codegen: conversions between the stack and C++ values, once for each type.
//
// Only the first wrapper shard includes this file.
#pragma once

#include "UnboxingAdapters.h"

#include <ATen/core/Generator.h>
#include <ATen/core/IListRef.h>
#include <ATen/core/ivalue.h>

#include <algorithm>
#include <cstdio>
#include <limits>

// Inlines IValue's small member functions, which would otherwise be called through the PLT.
#if defined(__GNUC__)
#define ATEN_CODEGEN_HOT __attribute__((flatten))
#else
#define ATEN_CODEGEN_HOT
#endif

namespace aten_codegen {
namespace {

using c10::IValue;
using std::size_t;

// The state of one call. It owns the memory of converted arguments, such as lists and optionals.
class Frame {
 public:
  Frame(IValue* first, size_t size) : arguments(first), count(size) {}
  Frame(const Frame&) = delete;
  ~Frame() {
    while (C10_UNLIKELY(cleanups_)) {
      Cleanup* cleanup = std::exchange(cleanups_, cleanups_->next);
      cleanup->run(cleanup->object);
    }
  }

  // Returns uninitialised memory that lasts until the end of the call.
  template <class T>
  C10_ALWAYS_INLINE T* allocate(size_t elements = 1) {
    const size_t bytes = (sizeof(T) * elements + 15) & ~size_t{15};
    if (C10_UNLIKELY(bytes > sizeof scratch_ - used_)) {
      return static_cast<T*>(allocate_on_heap(bytes));
    }
    return static_cast<T*>(static_cast<void*>(scratch_ + std::exchange(used_, used_ + bytes)));
  }

  template <class T>
  void destroy_later(T* object) {
    defer([](void* owned) { static_cast<T*>(owned)->~T(); }, object);
  }

  IValue* const arguments;
  const size_t count;
  size_t index = 0; // The index of the argument that is being converted.

 private:
  struct alignas(16) Cleanup {
    void (*run)(void*);
    void* object;
    Cleanup* next;
  };

  C10_NOINLINE void defer(void (*run)(void*), void* object) {
    Cleanup* place = allocate<Cleanup>();
    cleanups_ = ::new (place) Cleanup{run, object, cleanups_};
  }

  C10_NOINLINE void* allocate_on_heap(size_t bytes) {
    constexpr std::align_val_t alignment{alignof(Cleanup)};
    void* block = ::operator new(sizeof(Cleanup) + bytes, alignment);
    const auto release = [](void* owned) { ::operator delete(owned, alignment); };
    cleanups_ = ::new (block) Cleanup{release, block, cleanups_};
    return cleanups_ + 1;
  }

  size_t used_ = 0;
  Cleanup* cleanups_ = nullptr;
  alignas(16) unsigned char scratch_[2048];
};

[[noreturn]] C10_NOINLINE void mismatch(Frame& frame, const char* expected, const IValue& value) {
  char message[200];
  const bool is_element = &value != frame.arguments + frame.index;
  std::snprintf(
      message, sizeof message, "Expected %s but got %s in %sargument %zu of %zu", expected,
      value.tagKind().c_str(), is_element ? "an element of " : "", frame.index + 1, frame.count);
  TORCH_CHECK(false, static_cast<const char*>(message));
}

[[noreturn]] C10_NOINLINE void too_short(size_t needed, size_t held) {
  char message[100];
  std::snprintf(message, sizeof message, "Expected %zu arguments but got %zu", needed, held);
  TORCH_CHECK(false, static_cast<const char*>(message));
}

#define ATEN_CODEGEN_EXPECT(condition, expected) \
  if (C10_UNLIKELY(!(condition)))                \
  mismatch(frame, expected, value)

// Each converter has `from(frame, value)`, which converts, and `must_destroy(result)`, which says
// whether the result's destructor must run.
template <class T>
struct Convert;

struct DestroyedAsUsual {
  template <class T>
  static constexpr bool must_destroy(const T&) {
    return !std::is_trivially_destructible_v<T>;
  }
};

// Makes a Tensor that borrows the stack's reference. The reference count is not incremented, so the
// Tensor's destructor must not run. Nothing leaks: the stack still owns the tensor.
template <>
struct Convert<at::Tensor> {
  C10_ALWAYS_INLINE static at::Tensor from(Frame& frame, const IValue& value) {
    ATEN_CODEGEN_EXPECT(value.isTensor(), "Tensor");
    using Pointer = c10::intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>;
    return at::Tensor(Pointer::reclaim(value.toTensor().unsafeGetTensorImpl()));
  }
  static constexpr bool must_destroy(const at::Tensor&) {
    return false;
  }
};

template <>
struct Convert<at::Scalar> {
  C10_ALWAYS_INLINE static at::Scalar from(Frame& frame, const IValue& value) {
    if (value.isInt()) {
      return value.toInt();
    }
    return value.isDouble() ? value.toDouble() : unusual(frame, value);
  }
  C10_NOINLINE static at::Scalar unusual(Frame& frame, const IValue& value) {
    // isScalar is false for unsigned integers, though toScalar accepts them.
    ATEN_CODEGEN_EXPECT(value.isScalar() || value.tagKind() == "UInt", "Scalar");
    return value.toScalar();
  }
  static bool must_destroy(const at::Scalar& scalar) {
    return scalar.isSymbolic();
  }
};

template <>
struct Convert<c10::SymInt> {
  C10_ALWAYS_INLINE static c10::SymInt from(Frame& frame, const IValue& value) {
    if (C10_LIKELY(value.isInt() && c10::SymInt::check_range(value.toInt()))) {
      return c10::SymInt(c10::SymInt::UNCHECKED, value.toInt());
    }
    return on_heap(frame, value);
  }
  C10_NOINLINE static c10::SymInt on_heap(Frame& frame, const IValue& value) {
    ATEN_CODEGEN_EXPECT(value.isInt() || value.isSymInt(), "Int");
    return value.toSymInt();
  }
  static bool must_destroy(const c10::SymInt& integer) {
#ifdef ATEN_CODEGEN_BOXES_SYM_BOOL // That is, torch 2.1 or later, which has is_heap_allocated.
    return integer.is_heap_allocated();
#else
    return integer.is_symbolic();
#endif
  }
};

template <>
struct Convert<int64_t> : DestroyedAsUsual {
  C10_ALWAYS_INLINE static int64_t from(Frame& frame, const IValue& value) {
    return C10_LIKELY(value.isInt()) ? value.toInt() : symbolic(frame, value);
  }
  C10_NOINLINE static int64_t symbolic(Frame& frame, const IValue& value) {
    return Convert<c10::SymInt>::on_heap(frame, value).guard_int(__func__, 0);
  }
};

#define ATEN_CODEGEN_CONVERT(T, expected, condition, result) \
  template <>                                                \
  struct Convert<T> : DestroyedAsUsual {                     \
    static T from(Frame& frame, const IValue& value) {       \
      ATEN_CODEGEN_EXPECT(condition, expected);              \
      return result;                                         \
    }                                                        \
  }
// PyTorch uses these enums as table indices, so their range must be checked.
#define ATEN_CODEGEN_CONVERT_ENUM(T, first, end)                                          \
  ATEN_CODEGEN_CONVERT(                                                                   \
      c10::T, "a valid " #T,                                                              \
      value.isInt() && value.toInt() >= (first) && value.toInt() < static_cast<int>(end), \
      static_cast<c10::T>(value.toInt()))

ATEN_CODEGEN_CONVERT(double, "Double", value.isDouble() || value.isSymFloat(), value.toDouble());
#ifdef ATEN_CODEGEN_BOXES_SYM_BOOL
ATEN_CODEGEN_CONVERT(bool, "Bool", value.isBool() || value.isSymBool(), value.toBool());
ATEN_CODEGEN_CONVERT(c10::SymBool, "Bool", value.isBool() || value.isSymBool(), value.toSymBool());
#else
ATEN_CODEGEN_CONVERT(bool, "Bool", value.isBool(), value.toBool());
ATEN_CODEGEN_CONVERT(c10::SymBool, "Bool", value.isBool(), value.toBool());
#endif
ATEN_CODEGEN_CONVERT(StringView, "String", value.isString(), value.toStringView());
ATEN_CODEGEN_CONVERT(at::Device, "Device", value.isDevice(), value.toDevice());
ATEN_CODEGEN_CONVERT(at::Generator, "Generator", value.isGenerator(), value.toGenerator());
ATEN_CODEGEN_CONVERT(at::Storage, "Storage", value.isStorage(), value.toStorage());
ATEN_CODEGEN_CONVERT(at::Stream, "Stream", value.isStream(), value.toStream());
ATEN_CODEGEN_CONVERT_ENUM(ScalarType, 0, c10::ScalarType::NumOptions);
ATEN_CODEGEN_CONVERT_ENUM(Layout, 0, c10::Layout::NumOptions);
ATEN_CODEGEN_CONVERT_ENUM(MemoryFormat, 0, c10::MemoryFormat::NumOptions);
ATEN_CODEGEN_CONVERT_ENUM(QScheme, 0, c10::QScheme::COMPILE_TIME_NUM_QSCHEMES);
ATEN_CODEGEN_CONVERT_ENUM(DeviceIndex, -1, std::numeric_limits<c10::DeviceIndex>::max() + 1);
#ifdef ATEN_CODEGEN_HAS_DIMNAME
ATEN_CODEGEN_CONVERT(at::Dimname, "String", value.isString(), value.toDimname());
#endif

// Constructs the converted value at `place`. If it needs destroying, the frame does that later.
template <class T>
C10_ALWAYS_INLINE T* keep_at(void* place, Frame& frame, const IValue& value) {
  T* kept = ::new (place) T(Convert<T>::from(frame, value));
  if (C10_UNLIKELY(Convert<T>::must_destroy(*kept))) {
    frame.destroy_later(kept);
  }
  return kept;
}

template <class T>
struct Convert<c10::ArrayRef<T>> : DestroyedAsUsual {
  ATEN_CODEGEN_HOT static c10::ArrayRef<T> from(Frame& frame, const IValue& value) {
    ATEN_CODEGEN_EXPECT(value.isList(), "a list");
    const auto items = value.toListRef();
    T* elements = frame.allocate<T>(items.size());
    for (size_t i = 0; i < items.size(); ++i) {
      keep_at<T>(elements + i, frame, items[i]);
    }
    return c10::ArrayRef<T>(elements, items.size());
  }
};

template <template <class> class Maybe, class T>
struct Convert<Maybe<T>> {
  C10_ALWAYS_INLINE static Maybe<T> from(Frame& frame, const IValue& value) {
    return value.isNone() ? Maybe<T>() : Maybe<T>(Convert<T>::from(frame, value));
  }
  static bool must_destroy(const Maybe<T>& optional) {
    return optional.has_value() && Convert<T>::must_destroy(*optional);
  }
};

template <class T>
struct Convert<c10::OptionalArrayRef<T>> : DestroyedAsUsual {
  static c10::OptionalArrayRef<T> from(Frame& frame, const IValue& value) {
    if (value.isNone()) {
      return {};
    }
    return Convert<c10::ArrayRef<T>>::from(frame, value);
  }
};

template <>
struct Convert<at::ITensorListRef> : DestroyedAsUsual {
  static at::ITensorListRef from(Frame& frame, const IValue& value) {
    return Convert<at::TensorList>::from(frame, value);
  }
};

template <>
struct Convert<c10::List<Optional<at::Tensor>>> : DestroyedAsUsual {
  static c10::List<Optional<at::Tensor>> from(Frame& frame, const IValue& value) {
    ATEN_CODEGEN_EXPECT(value.isList(), "a list");
    for (const IValue& item : value.toListRef()) {
      if (C10_UNLIKELY(!item.isTensor() && !item.isNone())) {
        mismatch(frame, "Tensor or None", item);
      }
    }
    if (C10_LIKELY(value.isOptionalTensorList())) {
      return value.toOptionalTensorList();
    }
    auto copy = value.toList().copy(); // The list has another element type, such as Tensor.
    copy.unsafeSetElementType(c10::getTypePtr<Optional<at::Tensor>>());
    return IValue(std::move(copy)).toOptionalTensorList();
  }
};

template <class T>
void unbox(Frame& frame, IValue& value, Slot& slot, [[maybe_unused]] size_t size) {
  if constexpr (std::is_same_v<T, at::Tensor&>) {
    ATEN_CODEGEN_EXPECT(value.isTensor(), "Tensor");
    slot.address = &value.toTensor();
  } else if constexpr (std::is_same_v<T, Bools>) {
    const auto bools = Convert<c10::ArrayRef<bool>>::from(frame, value);
    ATEN_CODEGEN_EXPECT(bools.size() == size, "a list of the schema's length");
    slot.address = address_of(bools.data());
  } else if constexpr (std::is_reference_v<T>) {
    using Value = std::decay_t<T>;
    slot.address = keep_at<Value>(frame.allocate<Value>(), frame, value);
  } else {
    static_assert(sizeof(T) <= sizeof slot && alignof(T) <= alignof(Slot));
    keep_at<T>(slot.bytes, frame, value);
  }
}

template <class T>
IValue boxed(T&& result) {
  return std::move(result);
}

#ifndef ATEN_CODEGEN_BOXES_SYM_BOOL
IValue boxed(c10::SymBool&& result) {
  return result.guard_bool(__FILE__, __LINE__);
}
#endif

// Uses a generic list for every element type, because each typed list would add its own code.
template <class T>
IValue boxed(std::vector<T>&& results) {
  using Element = std::conditional_t<std::is_same_v<T, c10::SymInt>, int64_t, T>;
  c10::impl::GenericList list(c10::getTypePtr<Element>());
  list.reserve(results.size());
  for (T& result : results) {
    list.push_back(IValue(std::move(result)));
  }
  return list;
}

// Boxes a result. A reference is copied; a value is moved and then destroyed.
template <class T>
IValue box(void* address) {
  auto* result = static_cast<std::remove_reference_t<T>*>(address);
  if constexpr (std::is_reference_v<T>) {
    return *result;
  } else {
    IValue value = boxed(std::move(*result));
    result->~T();
    return value;
  }
}

template <class List>
struct ByCode;
template <class... Types>
struct ByCode<TypeList<Types...>> {
  static constexpr void (*unboxers[])(Frame&, IValue&, Slot&, size_t) = {&unbox<Types>...};
  static constexpr IValue (*boxers[])(void*) = {&box<Types>...};
};

// Converts the argument inline if its type is among `Common`, which saves an indirect call. Returns
// false for any other type.
template <class... Common>
C10_ALWAYS_INLINE bool unbox_inline(unsigned code, Frame& frame, IValue& value, Slot& slot) {
  return ((code == Parameter<Common>::code && (unbox<Common>(frame, value, slot, 0), true)) || ...);
}

// Moves the stack's buffer aside during a call. If the kernel pushes onto the same stack, it gets a
// new buffer, so the arguments that it has borrowed are not reallocated.
class Withheld {
 public:
  C10_ALWAYS_INLINE explicit Withheld(Stack& stack) : stack_(stack), held_(std::move(stack)) {}
  Withheld(const Withheld&) = delete;
  C10_ALWAYS_INLINE ~Withheld() {
    stack_.swap(held_);
  }

 private:
  Stack& stack_;
  Stack held_;
};

C10_ALWAYS_INLINE void drop(Stack& stack, size_t count) {
  for (; count; --count) {
    stack.pop_back();
  }
}

// Results may refer to the arguments, so all results are boxed before the arguments are dropped.
C10_NOINLINE void replace_by_results(
    Stack& stack, Frame& frame, const std::uint16_t* codes, size_t count, const Slot* addresses) {
  IValue* results = frame.allocate<IValue>(count);
  for (size_t i = 0; i < count; ++i) {
    ::new (results + i) IValue(ByCode<ResultTypes>::boxers[codes[i]](addresses[i].address));
  }
  drop(stack, frame.count);
  for (size_t i = 0; i < count; ++i) {
    stack.push_back(std::move(results[i])); // A moved-from IValue needs no destructor.
  }
}

} // namespace

template <class>
ATEN_CODEGEN_HOT void run(Stack& stack, const std::uint16_t* codes, Erased op, Invoke invoke) {
  const size_t count = codes[0], result_count = codes[1];
  if (C10_UNLIKELY(stack.size() < count)) {
    too_short(count, stack.size());
  }
  IValue* const arguments = stack.data() + (stack.size() - count);
  constexpr size_t usual = 12;
  Slot usual_slots[usual];
  Cell usual_cell;
  Frame frame(arguments, count); // Destroys the slots' contents, so the slots must outlive it.
  const size_t slot_count = std::max(count, result_count);
  Slot* const slots =
      C10_LIKELY(slot_count <= usual) ? usual_slots : frame.allocate<Slot>(slot_count);
  Cell* const cells =
      C10_LIKELY(result_count <= 1) ? &usual_cell : frame.allocate<Cell>(result_count);
  for (size_t i = 0; i < count; ++i) {
    const unsigned code = codes[2 + i];
    IValue& value = arguments[i];
    frame.index = i;
    if (!unbox_inline<
            at::Tensor&, int64_t, const at::Scalar&, c10::SymIntArrayRef, at::IntArrayRef, bool,
            const Optional<at::Tensor>&, c10::SymInt, const at::ITensorListRef&>(
            code, frame, value, slots[i])) {
      const auto unboxer = ByCode<ParameterTypes>::unboxers[code % (1 << kSizeShift)];
      unboxer(frame, value, slots[i], code >> kSizeShift);
    }
  }

  void* const result = (Withheld(stack), invoke(cells, slots, op));
  const std::uint16_t* const result_codes = codes + 2 + count;
  if (result_count == 1) {
    // Fast path: move a new tensor, or an argument that is returned by reference, onto the stack.
    auto* const tensor = static_cast<at::Tensor*>(result);
    const auto offset =
        reinterpret_cast<uintptr_t>(result) - reinterpret_cast<uintptr_t>(arguments);
    const bool is_new = *result_codes == ResultTypes::code_of<at::Tensor>();
    if (C10_LIKELY(count && (is_new || offset < count * sizeof(IValue)))) {
      arguments[0] = IValue(std::move(*tensor));
      return drop(stack, count - 1);
    }
    slots[0].address = result;
  }
  replace_by_results(stack, frame, result_codes, result_count, slots);
}

template void run<>(Stack&, const std::uint16_t*, Erased, Invoke);

} // namespace aten_codegen
