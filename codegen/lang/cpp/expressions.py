"""Prints IR expressions as C++. `py::` is `aten_codegen::py` (templates/kernels), not pybind11."""

import math

from codegen.cpp.literals import integer_literal
from codegen.lang import ir
from codegen.lang.ir.helper_names import INT_HELPERS

TYPES = {"bool": "bool", "int": "int64_t", "float": "double"}

_FLOAT_HELPERS = {
    "//": "py::float_floor_divide", "%": "py::float_modulo", "**": "std::pow", "abs": "std::fabs",
}  # fmt: skip
# The C++ for IR operations that describe the current call: its strides and its range of slices.
_CALL_PROPERTIES = {"is_contiguous": "Dense", "first_slice": "part.first", "end_slice": "part.last"}
_PREFIXES = {"neg": "-", "not": "!", "invert": "~"}
_INFIXES = {"and": "&&", "or": "||"}
_FAST_FUNCTIONS = ("exp", "expm1", "log", "log2", "log10", "log1p", "tanh", "erf", "sin", "cos")


class ExpressionPrinter:
    """Prints expressions. A float is a `double`, or with `fastmath` the template type `Real`."""

    def __init__(self, fastmath: bool) -> None:
        self.fastmath = fastmath
        self.types = TYPES | {"float": "Real"} if fastmath else TYPES

    def expression(self, value: ir.Expr) -> str:
        match value:
            case ir.Const(constant):
                text = literal(constant)
                return f"Real({text})" if self.fastmath and value.kind == "float" else text
            case ir.Var(name):
                return name
            case ir.Load():
                return f"{self.types[value.kind]}({self.element(value)})"
        return self._operation(value)

    def element(self, element: ir.Load) -> str:
        tensor = element.tensor
        name = tensor.name
        if tensor.storage == "table" and tensor.kind == "float":
            name += f"<{self.types['float']}>"
        return self._call(name, (*filter(None, [tensor.slice]), *element.indices))

    def _operation(self, value: ir.Op) -> str:
        name, operands, kind = value.name, value.operands, value.kind
        match value:
            case ir.Op("//" | "%", (left, ir.Const(int(n))), "int") if n > 0 and n.bit_count() == 1:
                tail = f">> {n.bit_length() - 1}" if name == "//" else f"& {n - 1}"
                return f"{self.operand(left)} {tail}"
            case ir.Op("//", (left, right), "int", is_native=True):
                return f"{self.operand(left)} / {self.operand(right)}"
            case ir.Op("small_power", (base, ir.Const(power))):
                return self._call(f"py::fast::power<{power}>", (base,))
            case ir.Op("half_power"):
                return self._call("py::fast::half_power", operands)
        if name in _CALL_PROPERTIES:
            return _CALL_PROPERTIES[name]
        if kind == "int" and name in INT_HELPERS and not value.is_native:
            return self._call(f"py::{INT_HELPERS[name]}", operands)
        if kind == "float" and name in _FLOAT_HELPERS:
            call = self._call(_FLOAT_HELPERS[name], operands)
            return f"Real({call})" if self.fastmath and name in ("//", "%") else call
        if name in _PREFIXES:
            return _PREFIXES[name] + self.operand(operands[0])
        if name == "select":
            return "{} ? {} : {}".format(*map(self.operand, operands))
        if kind == "bool" and name in ("&", "|", "^"):  # clang warns about & and | on two bools.
            return f"bool(int({self.expression(operands[0])}) {name} {self.operand(operands[1])})"
        if name in _INFIXES or not name[0].isalpha():
            return f" {_INFIXES.get(name, name)} ".join(map(self.operand, operands))
        if name == "bool":
            return f"{self.operand(operands[0])} != 0"
        if name in self.types:
            return self._call(self.types[name], operands)
        if name in ("min", "max"):
            return self._call(f"py::{name}<{self.types[kind]}>", operands)
        if (function := name.removeprefix("math.")) != name:
            is_fast = self.fastmath and function in _FAST_FUNCTIONS
            return self._call(f"{'py::fast' if is_fast else 'std'}::{function}", operands)
        return self._call(f"py::{name}", operands)  # Such as `is_index` and `from_end`.

    def _call(self, function: str, arguments: tuple[ir.Expr, ...]) -> str:
        return f"{function}({', '.join(map(self.expression, arguments))})"

    def operand(self, value: ir.Expr) -> str:
        """Prints an expression, in parentheses unless it is a name, a number or a single call."""
        text, depth = self.expression(value), 0
        for character in text:
            depth += (character == "(") - (character == ")")
            if character == " " and depth == 0:
                return f"({text})"
        return f"({text})" if text[0] in "-!~" else text


def literal(value: bool | int | float) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int):
        return integer_literal(value)
    if math.isnan(value):
        return "py::kNan"
    return repr(value).replace("inf", "py::kInfinity")
