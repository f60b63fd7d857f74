// Support code of aten-codegen: builds complete schemas from the tables, and registers them.
//
// Only the first registration shard includes this file.
#pragma once

#include "UnboxingTables.h"

#include <ATen/record_function.h>
#include <torch/csrc/jit/runtime/operator.h>

#include <cstring>
#include <mutex>

namespace aten_codegen::tables {
namespace {

// Returns the type that the schema names, such as ScalarType rather than the int that stands for it
// on the stack. c10::Argument calls this the real type.
c10::TypePtr real_type_of(Type type) {
  switch (type) {
    case Type::Tensor:
      return c10::TensorType::get();
    case Type::Scalar:
      return c10::NumberType::get();
    case Type::Int:
    case Type::DeviceIndex:
      return c10::IntType::get();
    case Type::SymInt:
      return c10::SymIntType::get();
    case Type::Float:
      return c10::FloatType::get();
    case Type::SymBool:
#ifdef ATEN_CODEGEN_BOXES_SYM_BOOL
      return c10::SymBoolType::get();
#endif
    case Type::Bool:
      return c10::BoolType::get();
    case Type::String:
    case Type::Dimname:
      return c10::StringType::get();
    case Type::ScalarType:
      return c10::ScalarTypeType::get();
    case Type::Layout:
      return c10::LayoutType::get();
    case Type::Device:
      return c10::DeviceObjType::get();
    case Type::MemoryFormat:
      return c10::MemoryFormatType::get();
    case Type::QScheme:
      return c10::QSchemeType::get();
    case Type::Generator:
      return c10::GeneratorType::get();
    case Type::Storage:
      return c10::StorageType::get();
    case Type::Stream:
      break;
  }
  return c10::StreamObjType::get();
}

// Returns the type that the value has on the stack.
Type boxed_as(Type type) {
  const bool is_integer = type == Type::SymInt || type == Type::ScalarType ||
      type == Type::Layout || type == Type::MemoryFormat;
  return is_integer ? Type::Int : type;
}

// Returns the c10 type for a base type and shape. Types are immutable, so each is built only once.
C10_NOINLINE const c10::TypePtr& type_of(Type type, Shape shape) {
  constexpr auto types = static_cast<size_t>(Type::Dimname) + 1;
  constexpr auto shapes = static_cast<size_t>(Shape::ListOfOptional) + 1;
  static auto* const known = new c10::TypePtr[types * shapes];
  auto& slot = known[static_cast<size_t>(type) * shapes + static_cast<size_t>(shape)];
  if (slot) {
    return slot;
  }
  if (shape == Shape::Plain) {
    slot = real_type_of(type);
  } else if (shape == Shape::Optional || shape == Shape::OptionalList) {
    const Shape inner = shape == Shape::Optional ? Shape::Plain : Shape::List;
    slot = c10::OptionalType::create(type_of(type, inner));
  } else {
    const Shape inner = shape == Shape::List ? Shape::Plain : Shape::Optional;
    slot = c10::ListType::create(type_of(type, inner));
  }
  return slot;
}

C10_NOINLINE c10::IValue value_of(const Shard& shard, const Value& value, Type type) {
  switch (value.kind) {
    case Value::Kind::None:
      return {};
    case Value::Kind::Boolean:
      return value.integer != 0;
    case Value::Kind::Integer:
      return value.integer;
    case Value::Kind::Real:
      return value.real;
    case Value::Kind::String:
      break;
  }
  std::string text(shard.text + value.integer, value.length);
  return type == Type::Device ? c10::IValue(c10::Device(text)) : c10::IValue(std::move(text));
}

c10::IValue default_of(const Shard& shard, const Argument& row) {
  const Value* values = shard.values + row.first_value;
  if (row.default_kind == Default::One) {
    return value_of(shard, *values, row.type);
  }
  const Shape element = row.shape == Shape::ListOfOptional ? Shape::Optional : Shape::Plain;
  c10::impl::GenericList list(type_of(boxed_as(row.type), element));
  list.reserve(row.value_count);
  for (Index i = 0; i < row.value_count; ++i) {
    list.push_back(value_of(shard, values[i], row.type));
  }
  return list;
}

template <class Add>
void for_each_set(const char* names, Add add) {
  while (*names) {
    const size_t length = std::strcspn(names, "|");
    add(c10::Symbol::fromQualString(std::string("alias::").append(names, length)));
    names += length + (names[length] != '\0');
  }
}

c10::AliasInfo alias_of(const Shard& shard, const Argument& row) {
  const Alias& alias = shard.aliases[row.alias];
  c10::AliasInfo info;
  info.setIsWrite(alias.is_write);
  for_each_set(shard.text + alias.before, [&](c10::Symbol set) { info.addBeforeSet(set); });
  for_each_set(shard.text + alias.after, [&](c10::Symbol set) { info.addAfterSet(set); });
  if (row.shape == Shape::Plain || row.shape == Shape::Optional) {
    return info;
  }
  // On a list, the annotation applies to the elements, so c10 stores it as a contained type.
  c10::AliasInfo list;
  list.setIsWrite(alias.is_write);
  list.addContainedType(std::move(info));
  return list;
}

C10_NOINLINE c10::Argument argument_of(const Shard& shard, const Argument& row) {
  // These types are deduced because older torch releases use c10::optional, not std::optional.
  std::decay_t<decltype(c10::Argument().N())> size;
  std::decay_t<decltype(c10::Argument().default_value())> default_value;
  if (row.list_size) {
    size.emplace(row.list_size);
  }
  if (row.default_kind != Default::Required) {
    default_value.emplace(default_of(shard, row));
  }
  const auto make = [&](auto&&... alias) {
    return c10::Argument(
        shard.text + row.name, type_of(boxed_as(row.type), row.shape), type_of(row.type, row.shape),
        size, std::move(default_value), row.passed == Passed::ByKeyword, std::move(alias)...);
  };
  return row.alias ? make(alias_of(shard, row)) : make();
}

// Reads `count` indices from `slots`, advancing it, and returns those elements of `built`. Copying
// a c10::Argument is cheaper than building it again for each operator.
C10_NOINLINE std::vector<c10::Argument> take(
    const std::vector<c10::Argument>& built, const Index*& slots, Index count) {
  std::vector<c10::Argument> arguments;
  arguments.reserve(count);
  while (count--) {
    arguments.push_back(built[*slots++]);
  }
  return arguments;
}

// Calls a wrapper, and reports the call to an active profiler. It is only two pointers, so
// std::function stores it without allocating.
struct ProfiledWrapper {
  void (*wrapper)(Stack&);
  const char* name;

  void operator()(Stack& stack) const {
    if (auto callbacks = at::getStepCallbacksUnlessEmpty(at::RecordScope::FUNCTION)) {
      return recorded(stack, std::move(*callbacks));
    }
    wrapper(stack);
  }

  C10_NOINLINE void recorded(Stack& stack, at::StepCallbacks&& callbacks) const {
    at::RecordFunction guard(std::move(callbacks));
    guard.before(name, c10::ArrayRef<const c10::IValue>());
    wrapper(stack);
  }
};

} // namespace

template <class>
void register_operators(const Shard& shard) {
  static std::mutex mutex; // Guards the cache in `type_of`.
  const std::lock_guard<std::mutex> lock(mutex);
  std::vector<c10::Argument> built;
  built.reserve(shard.argument_count);
  for (Index i = 0; i < shard.argument_count; ++i) {
    built.push_back(argument_of(shard, shard.arguments[i]));
  }
  const Index* slots = shard.slots;
  for (Index i = 0; i < shard.operator_count; ++i) {
    const Operator& row = shard.operators[i];
    const char* name = shard.text + row.name;
    auto arguments = take(built, slots, row.argument_count);
    torch::jit::registerOperator(
        torch::jit::Operator(
            name, shard.text + row.overload, std::move(arguments),
            take(built, slots, row.return_count),
            ProfiledWrapper{row.wrapper, std::strrchr(name, ':') + 1},
            c10::AliasAnalysisKind::FROM_SCHEMA));
  }
}

template void register_operators<>(const Shard&);

} // namespace aten_codegen::tables
