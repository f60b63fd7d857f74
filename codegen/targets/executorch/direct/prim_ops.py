"""C++ expressions for the prim ops that compute a number. DirectPrimOps.h has their helpers."""

from collections.abc import Mapping
from enum import Enum
from typing import NamedTuple

from codegen.model.dtypes import ScalarType
from codegen.model.kernels import ValueTag
from codegen.model.types import BaseType, CustomClass

VIEW = "executorch_prim::et_view.default"
COPY_INDEX = "executorch_prim::et_copy_index.tensor"


class Number(Enum):
    """The type of a number. The value is its name in C++."""

    INT = "int64_t"
    DOUBLE = "double"
    BOOL = "bool"
    SCALAR = "Scalar"  # A kernel's result that may be an int, a double or a bool at run time.


NUMBER_OF_TYPE: Mapping[BaseType | CustomClass, Number] = {
    BaseType.INT: Number.INT,
    BaseType.SYM_INT: Number.INT,
    BaseType.FLOAT: Number.DOUBLE,
    BaseType.BOOL: Number.BOOL,
    BaseType.SYM_BOOL: Number.BOOL,
}
NUMBER_OF_TAG = {
    ValueTag.INT: Number.INT,
    ValueTag.DOUBLE: Number.DOUBLE,
    ValueTag.BOOL: Number.BOOL,
}
Operand = Number | ScalarType | None  # A number's type, a tensor's dtype, or None if neither.


class Formula(NamedTuple):
    result: Number
    expression: str  # A format string, with `{0}` for the first operand.


_I, _D, _B = Number.INT, Number.DOUBLE, Number.BOOL
_WITH_A_FLOAT = [(_D, _D), (_I, _D), (_D, _I)]
_Formulas = dict[tuple[Operand, ...], Formula]


def _arithmetic(on_ints: str, on_floats: str) -> _Formulas:
    formulas: _Formulas = dict.fromkeys(_WITH_A_FLOAT, Formula(_D, on_floats))
    return {(_I, _I): Formula(_I, on_ints), **formulas}


def _comparison(sign: str) -> _Formulas:
    as_floats = Formula(_B, f"double({{0}}) {sign} double({{1}})")
    exact = Formula(_B, f"{{0}} {sign} {{1}}")
    return {**dict.fromkeys(_WITH_A_FLOAT, as_floats), (_I, _I): exact, (_B, _B): exact}


def _rounding(function: str) -> _Formulas:
    return {(_D,): Formula(_I, f"prim::to_int(context, {function}({{0}}))")}


def _item(element: str, result: Number) -> Formula:
    return Formula(result, f"prim::item<{element}, {result.value}>(context, {{0}})")


_MOD: _Formulas = {(_I, _I): Formula(_I, "prim::mod(context, {0}, {1})")}
_OF_NUMBERS: Mapping[str, _Formulas] = {
    "add.Scalar": _arithmetic("prim::add({0}, {1})", "double({0}) + double({1})"),
    "sub.Scalar": _arithmetic("prim::sub({0}, {1})", "double({0}) - double({1})"),
    "mul.Scalar": _arithmetic("prim::mul({0}, {1})", "double({0}) * double({1})"),
    "floordiv.Scalar": _arithmetic(
        "prim::floor_div(context, {0}, {1})", "prim::floor_div(double({0}), double({1}))"
    ),
    "truediv.Scalar": dict.fromkeys(
        [(_I, _I), *_WITH_A_FLOAT], Formula(_D, "double({0}) / double({1})")
    ),
    "floordiv.int": {(_I, _I): Formula(_I, "prim::floor_div(context, {0}, {1})")},
    "mod.int": _MOD,
    "mod.Scalar": _MOD,
    "neg.Scalar": {(_I,): Formula(_I, "prim::sub(0, {0})"), (_D,): Formula(_D, "-({0})")},
    "eq.Scalar": _comparison("=="),
    "gt.Scalar": _comparison(">"),
    "lt.Scalar": _comparison("<"),
    "ge.Scalar": _comparison(">="),
    "le.Scalar": _comparison("<="),
    "ceil.Scalar": _rounding("std::ceil"),
    "trunc.Scalar": _rounding("std::trunc"),
    "round.Scalar": _rounding("prim::round_to_even"),
    "sym_max.Scalar": {(_I, _I): Formula(_I, "std::max<int64_t>({0}, {1})")},
    "sym_min.Scalar": {(_I, _I): Formula(_I, "std::min<int64_t>({0}, {1})")},
    "sym_not.Scalar": {(_B,): Formula(_B, "!{0}")},
    "sym_float.Scalar": {(each,): Formula(_D, "double({0})") for each in (_I, _D, _B)},
    "sym_int.Scalar": {
        **_rounding("std::trunc"),
        **{(each,): Formula(_I, "int64_t({0})") for each in (_I, _B)},
    },
    "sym_ite.Scalar": {(_B, each, each): Formula(each, "{0} ? {1} : {2}") for each in (_I, _D, _B)},
}
FORMULAS: Mapping[str, _Formulas] = {
    **{f"executorch_prim::{name}": formulas for name, formulas in _OF_NUMBERS.items()},
    "aten::sym_size.int": {
        (dtype, _I): Formula(_I, "prim::size(context, {0}, {1})") for dtype in ScalarType
    },
    "aten::sym_numel": {(dtype,): Formula(_I, "{0}.numel()") for dtype in ScalarType},
    "aten::_local_scalar_dense": {
        (ScalarType.Byte,): _item("uint8_t", _I),
        (ScalarType.Char,): _item("int8_t", _I),
        (ScalarType.Short,): _item("int16_t", _I),
        (ScalarType.Int,): _item("int32_t", _I),
        (ScalarType.Long,): _item("int64_t", _I),
        (ScalarType.Float,): _item("float", _D),
        (ScalarType.Double,): _item("double", _D),
        (ScalarType.Bool,): _item("uint8_t", _B),
    },
}
PRIM_OPS = frozenset({*FORMULAS, VIEW, COPY_INDEX})
