// Support code of aten-codegen: conversions between the stack and C++ values, once for each type.
//
// Only the first wrapper shard includes this file.
#pragma once

#include "UnboxingAdapters.h"

#include <ATen/core/Generator.h>
#include <ATen/core/IListRef.h>
#include <ATen/core/ivalue.h>

#include <cstdio>
#include <limits>
#include <string>

#if __has_include(<ATen/core/Dimname.h>)
#include <ATen/core/Dimname.h>
#define ATEN_CODEGEN_HAS_DIMNAME
#endif

namespace aten_codegen {
namespace runtime {

using c10::IValue;
using std::size_t;

// Older releases have an optional and a string view of their own.
template <class Optional, class T>
struct Rebound;
template <template <class> class Optional, class Old, class T>
struct Rebound<Optional<Old>, T> {
  using type = Optional<T>;
};
template <class T>
using Optional = typename Rebound<decltype(c10::TensorOptions().layout_opt()), T>::type;
using StringView = decltype(IValue().toStringView());
using Results = c10::SmallVector<IValue, 12>;

// Where a value comes from, for an error message.
struct Slot {
  Frame& frame;
  size_t index;
};

[[noreturn]] ATEN_CODEGEN_SHARED inline void fail(std::string message) {
  TORCH_CHECK(false, message.c_str());
}

[[noreturn]] ATEN_CODEGEN_SHARED inline void mismatch(
    Slot slot, const char* expected, const IValue& value) {
  char message[200];
  const bool is_element = &value != slot.frame.arguments + slot.index;
  std::snprintf(
      message, sizeof message, "Expected %s but got %s in %sargument %zu of %zu", expected,
      value.tagKind().c_str(), is_element ? "an element of " : "", slot.index + 1,
      slot.frame.count);
  fail(message);
}

#define ATEN_CODEGEN_EXPECT(condition, expected) \
  if (C10_UNLIKELY(!(condition)))                \
  mismatch(slot, expected, value)

ATEN_CODEGEN_SHARED inline void* allocate_on_heap(Frame& frame, size_t bytes) {
  constexpr size_t header = 16;
  void* block = ::operator new(header + bytes);
  const auto release = [](Frame::Cleanup* self) { ::operator delete(self); };
  frame.cleanups = ::new (block) Frame::Cleanup{release, frame.cleanups};
  return static_cast<unsigned char*>(block) + header;
}

// Raw memory until the end of the call.
template <class T>
C10_ALWAYS_INLINE T* allocate(Frame& frame, size_t count = 1) {
  const size_t bytes = (sizeof(T) * count + 15) & ~size_t{15};
  if (C10_UNLIKELY(bytes > sizeof frame.scratch - frame.used)) {
    return static_cast<T*>(allocate_on_heap(frame, bytes));
  }
  void* place = frame.scratch + frame.used;
  frame.used += bytes;
  return static_cast<T*>(place);
}

// Has `object`, which is in the frame's memory, destroyed at the end of the call.
template <class T>
C10_NOINLINE T& own(Frame& frame, T* object) {
  struct Owner : Frame::Cleanup {
    T* owned;
  };
  const auto destroy = [](Frame::Cleanup* self) { static_cast<Owner*>(self)->owned->~T(); };
  Owner* place = allocate<Owner>(frame);
  frame.cleanups = ::new (place) Owner{{destroy, frame.cleanups}, object};
  return *object;
}

// Each converter has `from(slot, value)`. If the value is kept in the frame, `must_destroy`
// says whether it owns anything.
template <class T>
struct Convert;

struct OwnsNothing {
  template <class T>
  static constexpr bool must_destroy(const T&) {
    return false;
  }
};

// Borrows the stack's reference: the tensor is kept in the frame and never destroyed.
template <>
struct Convert<at::Tensor> : OwnsNothing {
  C10_ALWAYS_INLINE static at::Tensor from(Slot slot, const IValue& value) {
    ATEN_CODEGEN_EXPECT(value.isTensor(), "Tensor");
    using Pointer = c10::intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>;
    return at::Tensor(Pointer::reclaim(value.toTensor().unsafeGetTensorImpl()));
  }
};

template <>
struct Convert<at::Scalar> {
  C10_ALWAYS_INLINE static at::Scalar from(Slot slot, const IValue& value) {
    if (value.isInt()) {
      return value.toInt();
    }
    return value.isDouble() ? value.toDouble() : unusual(slot, value);
  }
  ATEN_CODEGEN_SHARED static at::Scalar unusual(Slot slot, const IValue& value) {
    // isScalar leaves out the unsigned integers that toScalar takes.
    ATEN_CODEGEN_EXPECT(value.isScalar() || value.tagKind() == "UInt", "Scalar");
    return value.toScalar();
  }
  static bool must_destroy(const at::Scalar& scalar) {
    return scalar.isSymbolic();
  }
};

template <>
struct Convert<int64_t> : OwnsNothing {
  C10_ALWAYS_INLINE static int64_t from(Slot slot, const IValue& value) {
    return C10_LIKELY(value.isInt()) ? value.toInt() : symbolic(slot, value);
  }
  ATEN_CODEGEN_SHARED static int64_t symbolic(Slot slot, const IValue& value) {
    ATEN_CODEGEN_EXPECT(value.isSymInt(), "Int");
    return value.toSymInt().guard_int(__func__, 0);
  }
};

template <>
struct Convert<c10::SymInt> {
  C10_ALWAYS_INLINE static c10::SymInt from(Slot slot, const IValue& value) {
    if (C10_LIKELY(value.isInt() && c10::SymInt::check_range(value.toInt()))) {
      return c10::SymInt(c10::SymInt::UNCHECKED, value.toInt());
    }
    return on_heap(slot, value);
  }
  ATEN_CODEGEN_SHARED static c10::SymInt on_heap(Slot slot, const IValue& value) {
    ATEN_CODEGEN_EXPECT(value.isInt() || value.isSymInt(), "Int");
    return value.toSymInt();
  }
  static bool must_destroy(const c10::SymInt& integer) {
    return integer.is_heap_allocated();
  }
};

#define ATEN_CODEGEN_CONVERT(T, expected, condition, result) \
  template <>                                                \
  struct Convert<T> : OwnsNothing {                          \
    static T from(Slot slot, const IValue& value) {          \
      ATEN_CODEGEN_EXPECT(condition, expected);              \
      return result;                                         \
    }                                                        \
  }
// PyTorch indexes tables with these, so a number out of range must not get through.
#define ATEN_CODEGEN_CONVERT_ENUM(T, first, end)                                          \
  ATEN_CODEGEN_CONVERT(                                                                   \
      c10::T, "a valid " #T,                                                              \
      value.isInt() && value.toInt() >= (first) && value.toInt() < static_cast<int>(end), \
      static_cast<c10::T>(value.toInt()))

ATEN_CODEGEN_CONVERT(double, "Double", value.isDouble() || value.isSymFloat(), value.toDouble());
ATEN_CODEGEN_CONVERT(bool, "Bool", value.isBool() || value.isSymBool(), value.toBool());
ATEN_CODEGEN_CONVERT(c10::SymBool, "Bool", value.isBool() || value.isSymBool(), value.toSymBool());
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

template <class T>
C10_ALWAYS_INLINE void keep_at(T* place, Slot slot, const IValue& value) {
  T* kept = ::new (place) T(Convert<T>::from(slot, value));
  if (C10_UNLIKELY(Convert<T>::must_destroy(*kept))) {
    own(slot.frame, kept);
  }
}

template <class T>
struct Convert<c10::ArrayRef<T>> : OwnsNothing {
  ATEN_CODEGEN_SHARED static c10::ArrayRef<T> from(Slot slot, const IValue& value) {
    ATEN_CODEGEN_EXPECT(value.isList(), "a list");
    const auto items = value.toListRef();
    T* elements = allocate<T>(slot.frame, items.size());
    for (size_t i = 0; i < items.size(); ++i) {
      keep_at(elements + i, slot, items[i]);
    }
    return {elements, items.size()};
  }
};

template <template <class> class Maybe, class T>
struct Convert<Maybe<T>> {
  C10_ALWAYS_INLINE static Maybe<T> from(Slot slot, const IValue& value) {
    return value.isNone() ? Maybe<T>() : Maybe<T>(Convert<T>::from(slot, value));
  }
  static bool must_destroy(const Maybe<T>& optional) {
    return optional.has_value() && Convert<T>::must_destroy(*optional);
  }
};

template <class T>
struct Convert<c10::OptionalArrayRef<T>> {
  static c10::OptionalArrayRef<T> from(Slot slot, const IValue& value) {
    if (value.isNone()) {
      return {};
    }
    return Convert<c10::ArrayRef<T>>::from(slot, value);
  }
};

template <>
struct Convert<at::ITensorListRef> : OwnsNothing {
  static at::ITensorListRef from(Slot slot, const IValue& value) {
    return Convert<at::TensorList>::from(slot, value);
  }
};

template <>
struct Convert<c10::List<Optional<at::Tensor>>> {
  using List = c10::List<Optional<at::Tensor>>;
  static List from(Slot slot, const IValue& value) {
    ATEN_CODEGEN_EXPECT(value.isList(), "a list");
    const auto items = value.toListRef();
    for (const IValue& item : items) {
      if (C10_UNLIKELY(!item.isTensor() && !item.isNone())) {
        mismatch(slot, "Tensor or None", item);
      }
    }
    if (C10_LIKELY(value.isOptionalTensorList())) {
      return value.toOptionalTensorList();
    }
    List copy; // The list has another element type, such as plain Tensor.
    for (const IValue& item : items) {
      copy.push_back(item.isNone() ? Optional<at::Tensor>() : item.toTensor());
    }
    return copy;
  }
  static bool must_destroy(const List&) {
    return true;
  }
};

template <class T>
struct Convert<const T&> {
  C10_ALWAYS_INLINE static const T& from(Slot slot, const IValue& value) {
    T* place = allocate<T>(slot.frame);
    keep_at(place, slot, value);
    return *place;
  }
};

template <>
struct Convert<at::Tensor&> {
  C10_ALWAYS_INLINE static at::Tensor& from(Slot slot, IValue& value) {
    ATEN_CODEGEN_EXPECT(value.isTensor(), "Tensor");
    return value.toTensor();
  }
};

ATEN_CODEGEN_SHARED inline void drop(Stack& stack, size_t count) {
  for (; count; --count) {
    stack.pop_back();
  }
}

ATEN_CODEGEN_SHARED inline void push(Stack& stack, IValue&& value) {
  stack.push_back(std::move(value));
}

ATEN_CODEGEN_SHARED inline void set_aside(Frame& frame, IValue&& value) {
  if (!frame.results) {
    frame.results = &own(frame, ::new (allocate<Results>(frame)) Results);
  }
  static_cast<Results*>(frame.results)->push_back(std::move(value));
}

} // namespace runtime

template <class>
void enter(Frame& frame, Stack& stack, std::size_t count) {
  if (C10_UNLIKELY(stack.size() < count)) {
    char message[100];
    std::snprintf(
        message, sizeof message, "Expected %zu arguments but the stack holds %zu", count,
        stack.size());
    runtime::fail(message);
  }
  frame.stack = &stack;
  frame.arguments = stack.data() + (stack.size() - count);
  frame.count = count;
  frame.used = 0;
  frame.results = nullptr;
}

template <class Parameter>
Parameter unbox(Frame& frame, std::size_t index) {
  return runtime::Convert<Parameter>::from({frame, index}, frame.arguments[index]);
}

template <class>
void unbox_bools(Frame& frame, std::size_t index, bool* to, std::size_t size) {
  const runtime::Slot slot{frame, index};
  const c10::IValue& value = frame.arguments[index];
  ATEN_CODEGEN_EXPECT(
      value.isList() && value.toListRef().size() == size, "a list of the schema's length");
  for (const c10::IValue& item : value.toListRef()) {
    *to++ = runtime::Convert<bool>::from(slot, item);
  }
}

template <class Result>
void box(Frame& frame, Result& result) {
  runtime::set_aside(frame, c10::IValue(std::move(result)));
}

template <class>
void leave(Frame& frame) {
  runtime::drop(*frame.stack, frame.count);
  if (frame.results) {
    for (c10::IValue& result : *static_cast<runtime::Results*>(frame.results)) {
      runtime::push(*frame.stack, std::move(result));
    }
  }
}

template <class>
void leave_with_new(Frame& frame, at::Tensor* result) {
  c10::IValue value(std::move(*result));
  result->~Tensor();
  runtime::drop(*frame.stack, frame.count);
  runtime::push(*frame.stack, std::move(value));
}

template <class>
void leave_with_argument(Frame& frame, const at::Tensor& result) {
  // Moving the argument into the result's place spares two atomic operations.
  for (std::size_t i = 0; i < frame.count; ++i) {
    c10::IValue& argument = frame.arguments[i];
    if (argument.isTensor() && &argument.toTensor() == &result) {
      frame.arguments[0] = std::move(argument);
      return runtime::drop(*frame.stack, frame.count - 1);
    }
  }
  box(frame, result);
  leave(frame);
}

template void enter<>(Frame&, Stack&, std::size_t);
template void unbox_bools<>(Frame&, std::size_t, bool*, std::size_t);
template void leave<>(Frame&);
template void leave_with_new<>(Frame&, at::Tensor*);
template void leave_with_argument<>(Frame&, const at::Tensor&);

// The types below are those of codegen/cpp/aten.py.
#define ATEN_CODEGEN_PARAMETER(T) template T unbox<T>(Frame&, std::size_t)
#define ATEN_CODEGEN_OPTIONAL_PARAMETER(T) \
  ATEN_CODEGEN_PARAMETER(T);               \
  ATEN_CODEGEN_PARAMETER(runtime::Optional<T>)
#define ATEN_CODEGEN_RESULT(T) template void box<T>(Frame&, T&)

ATEN_CODEGEN_PARAMETER(at::Tensor&);
ATEN_CODEGEN_PARAMETER(const runtime::Optional<at::Tensor>&);
ATEN_CODEGEN_PARAMETER(at::TensorList);
ATEN_CODEGEN_PARAMETER(const at::ITensorListRef&);
ATEN_CODEGEN_PARAMETER(const c10::List<runtime::Optional<at::Tensor>>&);
ATEN_CODEGEN_PARAMETER(const at::Scalar&);
ATEN_CODEGEN_PARAMETER(const runtime::Optional<at::Scalar>&);
ATEN_CODEGEN_PARAMETER(at::ArrayRef<at::Scalar>);
ATEN_CODEGEN_PARAMETER(at::IntArrayRef);
ATEN_CODEGEN_PARAMETER(at::OptionalIntArrayRef);
ATEN_CODEGEN_PARAMETER(c10::SymIntArrayRef);
ATEN_CODEGEN_PARAMETER(at::OptionalSymIntArrayRef);
ATEN_CODEGEN_OPTIONAL_PARAMETER(at::ArrayRef<double>);
ATEN_CODEGEN_OPTIONAL_PARAMETER(int64_t);
ATEN_CODEGEN_OPTIONAL_PARAMETER(double);
ATEN_CODEGEN_OPTIONAL_PARAMETER(bool);
ATEN_CODEGEN_OPTIONAL_PARAMETER(c10::SymInt);
ATEN_CODEGEN_OPTIONAL_PARAMETER(c10::SymBool);
ATEN_CODEGEN_OPTIONAL_PARAMETER(runtime::StringView);
ATEN_CODEGEN_OPTIONAL_PARAMETER(at::ScalarType);
ATEN_CODEGEN_OPTIONAL_PARAMETER(at::Layout);
ATEN_CODEGEN_OPTIONAL_PARAMETER(at::Device);
ATEN_CODEGEN_OPTIONAL_PARAMETER(at::DeviceIndex);
ATEN_CODEGEN_OPTIONAL_PARAMETER(at::MemoryFormat);
ATEN_CODEGEN_OPTIONAL_PARAMETER(at::QScheme);
ATEN_CODEGEN_OPTIONAL_PARAMETER(at::Generator);
ATEN_CODEGEN_OPTIONAL_PARAMETER(at::Storage);
ATEN_CODEGEN_OPTIONAL_PARAMETER(at::Stream);
#ifdef ATEN_CODEGEN_HAS_DIMNAME
ATEN_CODEGEN_OPTIONAL_PARAMETER(at::Dimname);
ATEN_CODEGEN_OPTIONAL_PARAMETER(at::DimnameList);
#endif

ATEN_CODEGEN_RESULT(at::Tensor);
ATEN_CODEGEN_RESULT(const at::Tensor);
ATEN_CODEGEN_RESULT(runtime::Optional<at::Tensor>);
ATEN_CODEGEN_RESULT(at::Scalar);
ATEN_CODEGEN_RESULT(int64_t);
ATEN_CODEGEN_RESULT(double);
ATEN_CODEGEN_RESULT(bool);
ATEN_CODEGEN_RESULT(c10::SymInt);
ATEN_CODEGEN_RESULT(c10::SymBool);
ATEN_CODEGEN_RESULT(std::string);
ATEN_CODEGEN_RESULT(at::ScalarType);
ATEN_CODEGEN_RESULT(at::Layout);
ATEN_CODEGEN_RESULT(at::Device);
ATEN_CODEGEN_RESULT(at::MemoryFormat);
ATEN_CODEGEN_RESULT(at::QScheme);
ATEN_CODEGEN_RESULT(std::vector<at::Tensor>);
ATEN_CODEGEN_RESULT(std::vector<int64_t>);
ATEN_CODEGEN_RESULT(std::vector<c10::SymInt>);
ATEN_CODEGEN_RESULT(std::vector<double>);

} // namespace aten_codegen
