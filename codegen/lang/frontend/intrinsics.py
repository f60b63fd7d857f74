"""The loops and functions that the C target's built-in kernels use beyond the public language."""

import math
from collections.abc import Callable
from typing import NamedTuple

from codegen.lang.ir import NumberKind


def unrolled(count: int) -> range:
    """Like `range`, but the C has a copy of the body for each iteration."""
    return range(count)


def lanes(count: int) -> range:
    """Like `range`, for 1, 4 or 8 independent iterations that may run as one vector."""
    return range(count)


class Intrinsic(NamedTuple):
    """A function that is one operation of the IR. `kinds` has its result's, then its operands'."""

    name: str
    in_python: Callable[..., float]
    kinds: tuple[NumberKind, ...] = ("float", "float")

    def __call__(self, *operands: float) -> float:
        return self.in_python(*operands)


def _quantized(scaled: float, zero_point: int, low: int, high: int) -> int:
    if math.isnan(scaled):
        return 0
    return round(min(max(scaled, low - zero_point), high - zero_point)) + zero_point


def _clamped(value: int, zero_point: int, low: int, high: int) -> int:
    return min(max((value + zero_point + 2**31) % 2**32 - 2**31, low), high)


multiply_add = Intrinsic("multiply_add", lambda a, b, c: a * b + c, ("float",) * 4)
quantize = Intrinsic("quantize", _quantized, ("int", "float", "int", "int", "int"))
clamp = Intrinsic("clamp", _clamped, ("int",) * 5)
int32 = Intrinsic("int32", lambda x: _clamped(x, 0, -(2**31), 2**31), ("int", "int"))
floor = Intrinsic("math.floor", math.floor)
ceil = Intrinsic("math.ceil", math.ceil)
trunc = Intrinsic("math.trunc", math.trunc)
nearest = Intrinsic("math.nearbyint", round)
