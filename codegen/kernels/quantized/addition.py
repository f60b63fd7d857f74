"""`cortex_m::quantized_add`, which rescales three times, and one multiplication each if it can."""

from itertools import product
from typing import NamedTuple

import numpy as np

from codegen.kernels.memory import Array
from codegen.kernels.quantized import formulas
from codegen.kernels.quantized.rescaling import requantized
from codegen.kernels.terms import Apply, Formula, Term

_HEADROOM = 20  # The operator shifts its operands left by this, before it rescales them.
_WIDENED = Formula(f"x, zero_point: (x - zero_point) * {2**_HEADROOM}")
_SUM = Formula("x, y: x + y")
_CHANGES = sorted(product(range(-3, 4), repeat=2), key=lambda pair: abs(pair[0]) + abs(pair[1]))


class Scaling(NamedTuple):
    zero_point: int
    multiplier: int
    shift: int

    @property
    def scale(self) -> float:
        return self.multiplier * 2.0 ** (self.shift - 31)


def added(x: Term, y: Term, scalings: list[Scaling], low: int, high: int) -> Term:
    """`scalings` are those of `x`, `y` and the result."""
    *given, result = scalings
    if fit := _fit(scalings, low, high):
        first, second, start, shift = fit
        total = formulas.weighted_sum([(x, first), (y, second)], start, shift)
        return Apply(formulas.CLAMPED, (total, 0, low, high), "int8")
    parts = (
        formulas.requantized(Apply(_WIDENED, (each, zero), "int32"), multiplier, shift)
        for each, (zero, multiplier, shift) in zip((x, y), given, strict=True)
    )
    total = formulas.requantized(Apply(_SUM, tuple(parts), "int32"), *result[1:])
    return Apply(formulas.CLAMPED, (total, result.zero_point, low, high), "int8")


def _fit(scalings: list[Scaling], low: int, high: int) -> tuple[int, int, int, int] | None:
    """Looks for `(x * a + y * b + start) >> shift` with the same result for all 65,536 pairs."""
    *given, result = scalings
    y = np.arange(-128, 128)
    x = y[:, None]
    first, second = (
        requantized((each - zero) << _HEADROOM, multiplier, shift)
        for each, (zero, multiplier, shift) in zip((x, y), given, strict=True)
    )
    total: Array = requantized((first + second).astype("int32"), *result[1:]) + result.zero_point
    wanted = np.clip(total.astype("int32"), low, high).astype("int64")
    factors = [each.scale * result.scale * 2**_HEADROOM for each in given]
    shift = 31 - int(256 * sum(map(abs, factors)) + 130).bit_length()
    for changes in _CHANGES if shift > 0 else ():
        a, b = (round(f * 2**shift) + change for f, change in zip(factors, changes, strict=True))
        starts = (wanted << shift) - x * a - y * b
        least = int(starts.max(initial=-(2**40), where=wanted > low))
        most = int(starts.min(initial=2**40, where=wanted < high)) + 2**shift - 1
        start = min(max(0, least), most)
        if least <= most and 128 * (abs(a) + abs(b)) + abs(start) < 2**31:
            return a, b, start, shift
    return None
