"""The built-in and `math` functions that a kernel may call."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial, reduce

from codegen.lang import ir
from codegen.lang.frontend.builder import Builder
from codegen.lang.ir.folding import converted, operation, widest

# Takes the builder, the call's "file:line" for error messages, and the arguments.
Lowering = Callable[[Builder, str, list[ir.Expr]], ir.Expr]

_UNARY = """sqrt exp expm1 log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh
    acosh atanh erf erfc fabs"""
_BINARY = "atan2 pow hypot copysign fmod"
_PREDICATES = "isnan isinf isfinite"


def _math(
    name: str, kind: ir.NumberKind, _: Builder, place: str, arguments: list[ir.Expr]
) -> ir.Expr:
    return ir.Op(f"math.{name}", tuple(converted(a, "float") for a in arguments), kind)


def _log(builder: Builder, place: str, arguments: list[ir.Expr]) -> ir.Expr:
    logarithms = [_math("log", "float", builder, place, [argument]) for argument in arguments]
    return reduce(lambda value, base: builder.binary("/", value, base, place), logarithms)


def _rounded(name: str, builder: Builder, place: str, arguments: list[ir.Expr]) -> ir.Expr:
    (value,) = arguments
    if value.kind == "float":
        value = _math(name, "float", builder, place, arguments)
    return builder.truncated(value, place)


def _min_or_max(name: str, builder: Builder, place: str, arguments: list[ir.Expr]) -> ir.Expr:
    return reduce(lambda best, other: builder.binary(name, best, other, place), arguments)


def _absolute(_: Builder, place: str, arguments: list[ir.Expr]) -> ir.Expr:
    kind = widest(arguments[0].kind, "int")
    return operation("abs", kind, converted(arguments[0], kind))


def _math_functions(
    names: str, count: int, kind: ir.NumberKind
) -> dict[object, tuple[range, Lowering]]:
    counts = range(count, count + 1)
    return {getattr(math, name): (counts, partial(_math, name, kind)) for name in names.split()}


_ONE, _SEVERAL = range(1, 2), range(2, 256)

# For each Python function, how many arguments it takes and how it is lowered.
FUNCTIONS: dict[object, tuple[range, Lowering]] = {
    bool: (_ONE, lambda _, place, arguments: converted(arguments[0], "bool")),
    float: (_ONE, lambda _, place, arguments: converted(arguments[0], "float")),
    int: (_ONE, lambda builder, place, arguments: builder.truncated(arguments[0], place)),
    abs: (_ONE, _absolute),
    min: (_SEVERAL, partial(_min_or_max, "min")),
    max: (_SEVERAL, partial(_min_or_max, "max")),
    pow: (range(2, 3), lambda builder, place, pair: builder.binary("**", pair[0], pair[1], place)),
    round: (_ONE, partial(_rounded, "nearbyint")),
    math.floor: (_ONE, partial(_rounded, "floor")),
    math.ceil: (_ONE, partial(_rounded, "ceil")),
    math.trunc: (_ONE, partial(_rounded, "trunc")),
    math.log: (range(1, 3), _log),
    **_math_functions(_UNARY, 1, "float"),
    **_math_functions(_BINARY, 2, "float"),
    **_math_functions(_PREDICATES, 1, "bool"),
}
