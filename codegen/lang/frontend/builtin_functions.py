"""The built-in and `math` functions that a kernel may call."""

import math
from functools import reduce
from typing import Any

from codegen.lang import ir
from codegen.lang.frontend.builder import Builder
from codegen.lang.ir.folding import converted, operation, widest

_UNARY_MATH = """sqrt exp expm1 log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh
    acosh atanh erf erfc fabs floor ceil trunc isnan isinf isfinite"""

# For each function, the numbers of arguments that it takes.
FUNCTIONS: dict[object, range] = {
    **dict.fromkeys((bool, int, float, abs, round), range(1, 2)),
    **{getattr(math, name): range(1, 2) for name in _UNARY_MATH.split()},
    **dict.fromkeys((pow, math.pow, math.atan2, math.hypot, math.copysign, math.fmod), range(2, 3)),
    **dict.fromkeys((min, max), range(2, 256)),
    math.log: range(1, 3),
}


def lowered_call(builder: Builder, function: Any, arguments: list[ir.Expr], place: str) -> ir.Expr:
    """Lowers a call of one of FUNCTIONS. `place` is its "file:line", for run-time errors."""
    name, first = function.__name__, arguments[0]
    if function in (bool, float):
        return converted(first, name)
    if function is abs:
        kind = widest(first.kind, "int")
        return operation("abs", kind, converted(first, kind))
    if function in (min, max, pow):
        sign = "**" if function is pow else name
        return reduce(lambda left, right: builder.binary(sign, left, right, place), arguments)
    if function in (int, round, math.floor, math.ceil, math.trunc):
        if function is not int and first.kind == "float":
            first = ir.Op(f"math.{'nearbyint' if function is round else name}", (first,), "float")
        return builder.truncated(first, place)
    floats = tuple(converted(each, "float") for each in arguments)
    if function is math.log:
        logarithms: list[ir.Expr] = [ir.Op("math.log", (each,), "float") for each in floats]
        return reduce(lambda value, base: builder.binary("/", value, base, place), logarithms)
    is_predicate = function in (math.isnan, math.isinf, math.isfinite)
    return ir.Op(f"math.{name}", floats, "bool" if is_predicate else "float")
