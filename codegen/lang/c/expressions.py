"""Prints IR expressions as C that is also C++. The `py_` functions are in templates/c/support.h."""

import math
import re
from collections.abc import Mapping
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from codegen.cpp.identifiers import C_LIBRARY_NAMES
from codegen.lang import ir
from codegen.lang.ir.helper_names import INT_HELPERS
from codegen.lang.ir.unique_names import Names

C_TYPES = {"float32": "float", "float64": "double", "bool": "bool"} | {
    name: f"{name}_t" for name in (*ir.INT_LIMITS, "int64")
}
_FLOAT_FUNCTIONS = {
    "//": "py_float_floor_divide", "%": "py_float_modulo", "**": "py_pow", "math.pow": "py_pow",
    "abs": "fabs", "min": "py_fmin", "max": "py_fmax", "multiply_add": "py_multiply_add",
}  # fmt: skip
_PREFIXES = {"neg": "-", "not": "!", "invert": "~"}
_INFIXES = {"and": "&&", "or": "||", "//": "/"}
_RESERVED = ("restrict", "typeof", "float4", "float8", "int4", "int8", *C_LIBRARY_NAMES)


class Binding(IntEnum):
    """How tightly an expression binds. Other operators are always put in parentheses."""

    PRIMARY, PREFIX, PRODUCT, SUM, COMPARISON, AND, OTHER = range(7)


_BINDINGS = dict.fromkeys("*/%", Binding.PRODUCT) | dict.fromkeys("+-", Binding.SUM)
_BINDINGS |= dict.fromkeys(ir.COMPARISONS, Binding.COMPARISON) | {"&&": Binding.AND}


class Code(NamedTuple):
    text: str
    type: str
    binding: Binding = Binding.PRIMARY

    def within(self, loosest: Binding) -> str:
        return self.text if self.binding <= loosest else f"({self.text})"

    def cast(self, type_: str) -> "Code":
        if type_ == self.type:
            return self
        return Code(f"({type_}){self.within(Binding.PREFIX)}", type_, Binding.PREFIX)


class ExpressionPrinter:
    """`dtypes` has the dtype of each pointer. Floats are computed in the dtype `real`."""

    def __init__(self, dtypes: Mapping[ir.TensorVar, str], real: str) -> None:
        self.dtypes, self.real = dtypes, C_TYPES[real]
        self.types = {"bool": "bool", "int": "int64_t", "float": self.real}
        self.narrow: set[ir.Var] = set()  # The int variables that have 32 bits.
        self.names = Names(_RESERVED)
        self._names: dict[object, str] = {}
        for pointer in dtypes:
            self.name(pointer)

    def name(self, each: ir.Var | ir.TensorVar) -> str:
        if each not in self._names:
            # The IR's own numbers have gaps, and a user's name must not hide a helper or a macro.
            stem = re.sub(r"_\d+$", "", each.name)
            self._names[each] = self.names.new(re.sub(r"^(?=py_|_|[A-Z]|$)", "v", stem))
        return self._names[each]

    def type_of(self, each: ir.Var | ir.TensorVar) -> str:
        if isinstance(each, ir.TensorVar) and each in self.dtypes:
            return C_TYPES[self.dtypes[each]]
        return "int32_t" if each in self.narrow else self.types[each.kind]

    def text(self, value: ir.Expr) -> str:
        return self.code(value).text

    def element(self, element: ir.Load) -> Code:
        indices = "".join(f"[{self.text(index)}]" for index in element.indices)
        return Code(self.name(element.tensor) + indices, self.type_of(element.tensor))

    def code(self, value: ir.Expr) -> Code:
        match value:
            case ir.Const(number):
                return literal(number, self.real)
            case ir.Var():
                return Code(self.name(value), self.type_of(value))
            case ir.Load():
                element = self.element(value)
                if value.kind == "int":
                    return element if element.type == "int64_t" else element.cast("int32_t")
                return element.cast(self.types[value.kind])
            case ir.Op("narrow", (ir.Op(name) as inner,)) if name != "narrow":
                return self._integer(inner, True).cast("int32_t")
            case ir.Op("narrow", (inner,)):
                return self.code(inner).cast("int32_t")
            case ir.Op(kind="int"):
                return self._integer(value, False)
            case ir.Op(kind="float"):
                return self._float(value)
        return self._condition(value)

    def _integer(self, value: ir.Op, is_narrow: bool) -> Code:
        name, operands = value.name, list(map(self.code, value.operands))
        widest = "int64_t" if any(each.type == "int64_t" for each in operands) else "int32_t"
        first = operands[0]
        match name:
            case "int":
                return first.cast("int32_t" if first.type == "bool" else "int64_t")
            case "truncate32" | "truncate64":
                return _call(f"py_{name}{self._suffix}", operands, f"int{name[-2:]}_t")
            case "quantize":
                return _call("py_quantize", [first.cast("float"), *operands[1:]], "int32_t")
            case "clamp":
                return _call("py_clamp", [first.cast("int32_t"), *operands[1:]], "int32_t")
            case ">>" if operands[1].text.isdigit() and int(operands[1].text) < int(widest[3:5]):
                return operator(name, operands, widest)
            case _ if name in ir.INT_LIMITS:
                return first.cast(C_TYPES[name]).cast("int32_t")
            case "min" | "max":
                return _call(f"py_{name}{widest[3:5]}", operands, widest)
            case "+" | "-" | "*" | "neg" if value.is_native and not is_narrow:
                operands[0], widest = first.cast("int64_t"), "int64_t"
            case "from_end":
                return _call("py_from_end", operands, "int64_t")
            case _ if name in INT_HELPERS and not value.is_native:
                return _call(f"py_{INT_HELPERS[name]}", operands, "int64_t")
        return operator(name, operands, widest)

    def _float(self, value: ir.Op) -> Code:
        name, operands = value.name, list(map(self.code, value.operands))
        if name in ("float", "float32"):
            return operands[0].cast("float" if name == "float32" else self.real).cast(self.real)
        if name in _FLOAT_FUNCTIONS or name.startswith("math."):
            function = _FLOAT_FUNCTIONS.get(name, name.removeprefix("math."))
            return _call(function + self._suffix, operands, self.real)
        return operator(name, operands, self.real)

    def _condition(self, value: ir.Op) -> Code:
        name, operands = value.name, list(map(self.code, value.operands))
        match name:
            case "bool":
                zero = literal(0.0 if value.operands[0].kind == "float" else 0, self.real)
                return operator("!=", [operands[0], zero], "bool")
            case "is_index" | "fits_int":
                return _call(f"py_{name}{self._suffix * (name == 'fits_int')}", operands, "bool")
            case "math.isnan" | "math.isinf" | "math.isfinite":
                return _call(name.removeprefix("math."), operands, "int").cast("bool")
            case "&" | "|" | "^" | "min" | "max":  # The operands are pure, so && is as good as &.
                name = {"&": "and", "min": "and", "^": "!="}.get(name, "or")
        return operator(name, operands, "bool")

    @property
    def _suffix(self) -> str:
        return "f" if self.real == "float" else ""


def operator(name: str, operands: list[Code], type_: str) -> Code:
    """Prints an operation for which C has an operator."""
    if name in _PREFIXES:
        return Code(_PREFIXES[name] + operands[0].within(Binding.PRIMARY), type_, Binding.PREFIX)
    if name == "select":
        parts = (each.within(Binding.COMPARISON) for each in operands)
        return Code("{} ? {} : {}".format(*parts), type_, Binding.OTHER)
    sign = _INFIXES.get(name, name)
    binding = _BINDINGS.get(sign, Binding.OTHER)
    # Compilers warn of `a + b & c`, of `a && b || c` and of `!a == b`.
    if sign in ("&&", "||"):
        left = right = Binding.AND if sign == "&&" else Binding.COMPARISON
    elif binding is Binding.OTHER or operands[0].type == "bool":
        left = right = Binding.PRIMARY
    else:
        left, right = min(binding, Binding.SUM), Binding(binding - 1)
    return Code(f"{operands[0].within(left)} {sign} {operands[1].within(right)}", type_, binding)


def _call(function: str, operands: list[Code], type_: str) -> Code:
    return Code(f"{function}({', '.join(each.text for each in operands)})", type_)


def literal(value: bool | int | float, real: str = "double") -> Code:
    """Prints a number. `real` is the C type of a float."""
    if isinstance(value, bool):
        return Code(str(value).lower(), "bool")
    if isinstance(value, int):
        type_ = "int32_t" if -(2**31) <= value < 2**31 else "int64_t"
        text = {-(2**31): "INT32_MIN", -(2**63): "INT64_MIN"}.get(value, str(value))
    else:
        with np.errstate(over="ignore"):
            number = np.float32(value) if real == "float" else np.float64(value)
        type_, text = real, str(number) + "f" * (real == "float")
        if not math.isfinite(number):
            word = "NAN" if math.isnan(number) else "INFINITY" if number > 0 else "-INFINITY"
            return Code(word, "float", Binding.PREFIX).cast(real)
    return Code(text, type_, Binding.PREFIX if text[0] == "-" else Binding.PRIMARY)
