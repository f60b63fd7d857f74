"""The loops and functions that the C target's built-in kernels use beyond the public language."""

import math
from collections.abc import Callable
from typing import NamedTuple


def unrolled(count: int) -> range:
    """Like `range`, but the C has a copy of the body for each iteration."""
    return range(count)


def lanes(count: int) -> range:
    """Like `range`, for 1, 4 or 8 independent iterations that may run as one vector."""
    return range(count)


class Intrinsic(NamedTuple):
    """A function of floats that is one operation of the IR, and returns a float."""

    name: str
    in_python: Callable[..., float]

    def __call__(self, *operands: float) -> float:
        return float(self.in_python(*operands))


multiply_add = Intrinsic("multiply_add", lambda a, b, c: a * b + c)
floor = Intrinsic("math.floor", math.floor)
ceil = Intrinsic("math.ceil", math.ceil)
trunc = Intrinsic("math.trunc", math.trunc)
nearest = Intrinsic("math.nearbyint", round)
