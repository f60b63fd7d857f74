// Support code of aten-codegen: the constant tables from which operators are registered.
//
// A registration shard is plain data and includes only this file, so it compiles quickly.
#pragma once

#include "UnboxingConfig.h"

#include <cstdint>
#include <vector>

// Declares a wrapper as exported but bound at link time, so that the dynamic loader need not look
// up a symbol for each operator.
#if defined(__ELF__)
#define ATEN_CODEGEN_WRAPPER __attribute__((visibility("protected")))
#else
#define ATEN_CODEGEN_WRAPPER ATEN_CODEGEN_API
#endif

namespace c10 {
struct IValue;
}

namespace aten_codegen {

using Stack = std::vector<c10::IValue>;

namespace tables {

using Index = std::uint32_t; // A row of another table, or an offset into the text.

// clang-format off
enum class Type : std::uint8_t {
  Tensor, Scalar, Int, SymInt, Float, Bool, SymBool, String, ScalarType, Layout, Device,
  DeviceIndex, MemoryFormat, QScheme, Generator, Storage, Stream, Dimname,
};
// clang-format on
enum class Shape : std::uint8_t { Plain, Optional, List, OptionalList, ListOfOptional };
enum class Passed : std::uint8_t { ByPosition, ByKeyword };
enum class Default : std::uint8_t { Required, One, List };

struct Operator {
  void (*wrapper)(Stack&);
  Index name;
  Index overload;
  // The operator's arguments and results are the next entries of `Shard::slots`. Each entry is an
  // index into `Shard::arguments`.
  std::uint16_t argument_count;
  std::uint16_t return_count;
};

struct Argument {
  Index name;
  Type type;
  Shape shape;
  Passed passed;
  Default default_kind;
  Index first_value;
  std::uint16_t value_count;
  std::uint16_t list_size; // 0 if the schema gives none.
  Index alias;
};

struct Alias {
  // Text offsets of the alias sets on each side of `->` in `Tensor(a|b -> c)`, joined by `|`.
  Index before;
  Index after;
  bool is_write;
};

// A default value, or one element of a list that is a default.
struct Value {
  enum class Kind : std::uint8_t { None, Boolean, Integer, Real, String } kind;
  Index length; // The length of a string.
  std::int64_t integer; // Also holds a boolean, or a string's offset into the text.
  double real;
};

constexpr Value none() {
  return {Value::Kind::None, 0, 0, 0};
}
constexpr Value boolean(bool value) {
  return {Value::Kind::Boolean, 0, value, 0};
}
constexpr Value integer(std::int64_t value) {
  return {Value::Kind::Integer, 0, value, 0};
}
constexpr Value real(double value) {
  return {Value::Kind::Real, 0, 0, value};
}
constexpr Value string(Index offset, Index length) {
  return {Value::Kind::String, length, offset, 0};
}

struct Shard {
  const Operator* operators;
  Index operator_count;
  const Index* slots;
  const Argument* arguments;
  Index argument_count;
  const Alias* aliases;
  const Value* values;
  const char* text;
};

// Defined in UnboxingRegistry.h. It is a template so that two generated libraries can both define
// it and still be linked together.
template <class = void>
C10_HIDDEN void register_operators(const Shard& shard);

} // namespace tables
} // namespace aten_codegen
