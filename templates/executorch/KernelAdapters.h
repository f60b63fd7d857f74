// Support code of aten-codegen: calls a kernel with the values on ExecuTorch's stack.
//
// Each C++ signature gets a list of type codes and an adapter. `run` follows the codes to unbox
// each argument into a slot, and the adapter passes the slots to the kernel. Nothing here uses the
// heap or aborts.
// The including file defines ATEN_CODEGEN_MOST_ARGUMENTS and ATEN_CODEGEN_ARGUMENT_TYPES.
#pragma once

#if !__has_include(<torch/headeronly/util/Half.h>) && __has_include(<c10/util/Half.h>)
#error "aten-codegen's code needs the headers of ExecuTorch 1.0 or later"
#include <stopping, because more errors would only hide that one>
#endif

#include <executorch/runtime/core/evalue.h>
#include <executorch/runtime/kernel/kernel_runtime_context.h>
#include <executorch/runtime/kernel/operator_registry.h>
#include <executorch/runtime/platform/profiler.h>

#include <cstdint>
#include <exception>
#include <new>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>

// A call's name is compiled in only if the build has a tracer or a profiler to show it.
#if defined(ET_EVENT_TRACER_ENABLED) || defined(PROFILING_ENABLED)
#define ATEN_CODEGEN_LABEL(name) "native_call_" name
#else
#define ATEN_CODEGEN_LABEL(name) ::aten_codegen::NoLabel()
#endif

namespace aten_codegen {
namespace {

using ::executorch::aten::ArrayRef;
using ::executorch::aten::Device;
using ::executorch::aten::Layout;
using ::executorch::aten::MemoryFormat;
using ::executorch::aten::Scalar;
using ::executorch::aten::ScalarType;
using ::executorch::aten::Tensor;
using ::executorch::aten::TensorList;
using ::executorch::runtime::Error;
using ::executorch::runtime::EValue;
using ::executorch::runtime::Kernel;
using Context = ::executorch::runtime::KernelRuntimeContext;
using Stack = ::executorch::runtime::Span<EValue*>;

struct NoLabel {
  constexpr operator const char*() const {
    return "";
  }
};
using Label = std::decay_t<decltype(ATEN_CODEGEN_LABEL(""))>;

// Holds an argument's value. For a tensor that is not optional, it holds the address.
struct Slot {
  alignas(std::optional<Scalar>) unsigned char bytes[24];
};

// clang-format off
enum Code : std::uint8_t {
  kTensor, kScalar, kInt, kDouble, kBool, kString, kScalarType, kMemoryFormat, kLayout, kDevice,
  kInts, kDoubles, kBools, kTensors, kOptionalTensors, kScalars,
  kOptional = 0x80,
};

template <class T> constexpr int kCodeOf = -1;
template <> constexpr int kCodeOf<Tensor> = kTensor;
template <> constexpr int kCodeOf<Scalar> = kScalar;
template <> constexpr int kCodeOf<int64_t> = kInt;
template <> constexpr int kCodeOf<double> = kDouble;
template <> constexpr int kCodeOf<bool> = kBool;
template <> constexpr int kCodeOf<std::string_view> = kString;
template <> constexpr int kCodeOf<ScalarType> = kScalarType;
template <> constexpr int kCodeOf<MemoryFormat> = kMemoryFormat;
template <> constexpr int kCodeOf<Layout> = kLayout;
template <> constexpr int kCodeOf<Device> = kDevice;
template <> constexpr int kCodeOf<ArrayRef<int64_t>> = kInts;
template <> constexpr int kCodeOf<ArrayRef<double>> = kDoubles;
template <> constexpr int kCodeOf<ArrayRef<bool>> = kBools;
template <> constexpr int kCodeOf<TensorList> = kTensors;
template <> constexpr int kCodeOf<ArrayRef<std::optional<Tensor>>> = kOptionalTensors;
template <> constexpr int kCodeOf<ArrayRef<Scalar>> = kScalars;
template <class T> constexpr int kCodeOf<std::optional<T>> = kCodeOf<T> | kOptional;
// clang-format on

// A slot always holds a std::optional, even for a required parameter, so that `T` and `T?` share
// one conversion.
template <class T>
using Stored = std::optional<std::conditional_t<std::is_enum_v<T>, std::int8_t, T>>;

template <class T>
ET_INLINE Stored<T>& stored(Slot& slot) {
  static_assert(sizeof(Stored<T>) <= sizeof slot && std::is_trivially_destructible_v<Stored<T>>);
  return *std::launder(reinterpret_cast<Stored<T>*>(slot.bytes));
}

template <class T>
struct Load {
  ET_INLINE static decltype(auto) from(Slot& slot) {
    if constexpr (std::is_same_v<T, Tensor>) {
      return **stored<Tensor*>(slot);
    } else if constexpr (std::is_enum_v<T>) {
      return static_cast<T>(*stored<T>(slot));
    } else {
      return *stored<T>(slot);
    }
  }
};

template <class T>
struct Load<std::optional<T>> {
  ET_INLINE static decltype(auto) from(Slot& slot) {
    if constexpr (std::is_enum_v<T>) {
      return stored<T>(slot) ? std::optional<T>(Load<T>::from(slot)) : std::nullopt;
    } else {
      return stored<T>(slot);
    }
  }
};

template <class T, class... Listed>
constexpr bool kIsAmong = (std::is_same_v<T, Listed> || ...);

// Whether a wrapper of this library takes a T. Conversions to other types are left out.
template <class T>
constexpr bool kIsUsed = kIsAmong<T, ATEN_CODEGEN_ARGUMENT_TYPES>;

template <class T>
ET_INLINE bool store(Slot& slot, const T& value) {
  ::new (slot.bytes) Stored<T>(value);
  return true;
}

// Stores a list. The first overload uses `tryTo` (ExecuTorch 1.3 and later), and returns false for
// an element of the wrong type. Older releases get the second overload, which aborts instead.
template <class T, class Value>
ET_INLINE auto store_list(Slot& slot, Value& value, int)
    -> decltype(value.template tryTo<ArrayRef<T>>().ok()) {
  const auto list = value.template tryTo<ArrayRef<T>>();
  return list.ok() && store(slot, *list);
}

template <class T, class Value>
ET_INLINE bool store_list(Slot& slot, Value& value, long) {
  return store(slot, value.template to<ArrayRef<T>>());
}

// No EValue holds a list of Scalars, so this converts a list of numbers, in temporary memory.
template <class T>
bool store_scalars(Context& context, Slot& slot, ArrayRef<T> numbers) {
  if (numbers.empty()) {
    return store(slot, ArrayRef<Scalar>());
  }
  const auto memory = context.allocate_temp(numbers.size() * sizeof(Scalar), alignof(Scalar));
  if (!memory.ok()) {
    return false;
  }
  Scalar* scalars = static_cast<Scalar*>(*memory);
  for (size_t i = 0; i < numbers.size(); ++i) {
    ::new (scalars + i) Scalar(numbers[i]);
  }
  return store(slot, ArrayRef<Scalar>(scalars, numbers.size()));
}

ET_INLINE Scalar scalar_of(const EValue& value) {
  const auto& number = value.payload.copyable_union;
  return value.isInt() ? Scalar(number.as_int)
      : value.isBool() ? Scalar(number.as_bool)
                       : Scalar(number.as_double);
}

// The number of members in PyTorch's enums. ExecuTorch's enums have fewer, but models store
// PyTorch's values, so arguments are checked against these limits.
constexpr int kMemoryFormats = 4;
constexpr int kLayouts = 8;

ET_INLINE bool is_below(const EValue& value, int end) {
  return value.isInt() && value.toInt() >= 0 && value.toInt() < end;
}

// Converts `value` into `slot`. Returns false if it is not of the type that `code` stands for.
ET_INLINE bool unbox(Context& context, int code, EValue& value, Slot& slot) {
  if (code == kTensor) {
    return value.isTensor() && store(slot, &value.payload.as_tensor);
  }
  const bool is_none = (code & kOptional) && value.isNone();
#define ATEN_CODEGEN_UNBOX(T, stores)                            \
  if (kIsUsed<T> && (code & ~kOptional) == kCodeOf<T>) {         \
    return is_none ? (::new (slot.bytes) Stored<T>(), true) : (stores); \
  }
#define ATEN_CODEGEN_UNBOX_ENUM(T, end) \
  ATEN_CODEGEN_UNBOX(T, is_below(value, end) && store(slot, std::int8_t(value.toInt())))

  ATEN_CODEGEN_UNBOX(Tensor, value.isTensor() && store(slot, value.toTensor()))
  ATEN_CODEGEN_UNBOX(Scalar, value.isScalar() && store(slot, scalar_of(value)))
  ATEN_CODEGEN_UNBOX(int64_t, value.isInt() && store(slot, value.toInt()))
  ATEN_CODEGEN_UNBOX(double, value.isDouble() && store(slot, value.toDouble()))
  ATEN_CODEGEN_UNBOX(bool, value.isBool() && store(slot, value.toBool()))
  ATEN_CODEGEN_UNBOX(std::string_view, value.isString() && store(slot, value.toString()))
  ATEN_CODEGEN_UNBOX(Device, value.isInt() && store(slot, value.toDevice()))
  ATEN_CODEGEN_UNBOX_ENUM(ScalarType, int(ScalarType::NumOptions))
  ATEN_CODEGEN_UNBOX_ENUM(MemoryFormat, kMemoryFormats)
  ATEN_CODEGEN_UNBOX_ENUM(Layout, kLayouts)
  ATEN_CODEGEN_UNBOX(
      ArrayRef<int64_t>, value.isIntList() && store_list<int64_t>(slot, value, 0))
  ATEN_CODEGEN_UNBOX(
      ArrayRef<double>, value.isDoubleList() && store(slot, value.toDoubleList()))
  ATEN_CODEGEN_UNBOX(ArrayRef<bool>, value.isBoolList() && store(slot, value.toBoolList()))
  ATEN_CODEGEN_UNBOX(
      TensorList, value.isTensorList() && store_list<Tensor>(slot, value, 0))
  ATEN_CODEGEN_UNBOX(
      ArrayRef<std::optional<Tensor>>,
      value.isListOptionalTensor() && store_list<std::optional<Tensor>>(slot, value, 0))
  ATEN_CODEGEN_UNBOX(
      ArrayRef<Scalar>,
      value.isIntList() ? store_list<int64_t>(slot, value, 0) &&
              store_scalars(context, slot, *stored<ArrayRef<int64_t>>(slot))
          : value.isBoolList()
          ? store_scalars(context, slot, value.toBoolList())
          : value.isDoubleList() && store_scalars(context, slot, value.toDoubleList()))
  return false;
}

using Erased = void (*)(); // A kernel's address, cast to a common type.

struct Adapter {
  void (*invoke)(Context& context, Slot* slots, Erased kernel, EValue& result);
  std::uint16_t count;
  std::uint16_t outs;
  bool returns_nothing;
};

// The codes follow the adapter in memory, which saves a pointer.
template <size_t Count>
struct AdapterWithCodes {
  Adapter adapter;
  std::uint8_t codes[Count + 1];
};

[[maybe_unused]] ET_NOINLINE void run(
    Context& context, Stack stack, const Adapter& adapter, Erased kernel, Label label) {
  const size_t count = adapter.count;
  if (stack.size() != count + 1) {
    ET_LOG(Error, "Expected %u stack slots, got %u", unsigned(count + 1), unsigned(stack.size()));
    return context.fail(Error::InvalidProgram);
  }
  const auto* codes = reinterpret_cast<const std::uint8_t*>(&adapter) + sizeof adapter;
  Slot slots[ATEN_CODEGEN_MOST_ARGUMENTS];
  for (size_t i = 0; i < count; ++i) {
    if (!unbox(context, codes[i], *stack[i], slots[i])) {
      ET_LOG(
          Error, "Argument %u has the wrong type (tag %u)", unsigned(i), unsigned(stack[i]->tag));
      return context.fail(Error::InvalidType);
    }
  }

  namespace hooks = ::executorch::runtime::internal;
  const hooks::EventTracerProfileOpScope scope(context.internal_event_tracer(), label);
  EXECUTORCH_SCOPE_PROF(label);
#ifdef ATEN_CODEGEN_EXCEPTION_BOUNDARY
  try {
    adapter.invoke(context, slots, kernel, *stack[count]);
  } catch ([[maybe_unused]] const std::exception& exception) {
    ET_LOG(Error, "The kernel threw: %s", exception.what());
    return context.fail(Error::Internal);
  }
#else
  adapter.invoke(context, slots, kernel, *stack[count]);
#endif
  if (adapter.returns_nothing) {
    stack[count] = stack[count - adapter.outs];
  }
  // The outputs are the out arguments, or else what is in the return slot.
  const bool has_outs = adapter.outs && !adapter.returns_nothing;
  for (size_t i = has_outs ? count - adapter.outs : count; i < count + !has_outs; ++i) {
    hooks::event_tracer_log_evalue(context.internal_event_tracer(), *stack[i]);
  }
}

template <class Signature, int Outs>
struct Adapt;

template <int Outs, class Result, class... Parameters>
struct Adapt<Result(Parameters...), Outs> {
  using Pointer = Result (*)(Context&, Parameters...);

  template <size_t... I>
  ET_INLINE static Result load_and_call(
      Context& context, [[maybe_unused]] Slot* slots, Erased kernel, std::index_sequence<I...>) {
    return reinterpret_cast<Pointer>(kernel)(
        context, Load<std::decay_t<Parameters>>::from(slots[I])...);
  }

  static void invoke(
      Context& context, Slot* slots, Erased kernel, [[maybe_unused]] EValue& result) {
    const std::index_sequence_for<Parameters...> indices;
    if constexpr (Outs == 0) {
      result = EValue(load_and_call(context, slots, kernel, indices));
    } else {
      load_and_call(context, slots, kernel, indices);
    }
  }

  alignas(Adapter) static constexpr AdapterWithCodes<sizeof...(Parameters)> value = {
      {&invoke, sizeof...(Parameters), Outs, std::is_void_v<Result>},
      {kCodeOf<std::decay_t<Parameters>>...}};
};

// Calls `kernel`, whose last `Outs` parameters are out arguments.
template <class Signature, int Outs>
ET_INLINE void call(
    Context& context, Stack stack, typename Adapt<Signature, Outs>::Pointer kernel, Label label) {
  run(context, stack, Adapt<Signature, Outs>::value.adapter, reinterpret_cast<Erased>(kernel),
      label);
}

} // namespace
} // namespace aten_codegen
