"""The terms that quantize, dequantize and rescale elements."""

from collections.abc import Sequence
from functools import cache

from codegen.kernels.terms import Apply, Formula, Term, converted

# Each step is a term of its own, so that it is rounded to float32 as in PyTorch.
CENTRED = Formula("x, zero_point: x - zero_point")
DEQUANTIZED = Formula("centred, scale: centred * scale")
IN_STEPS = Formula("x, inverse: x * inverse")
QUANTIZED = Formula("steps, zero_point, low, high: quantize(steps, zero_point, low, high)")
ROUNDED = Formula("steps, zero_point, low, high: min(max(nearest(steps) + zero_point, low), high)")
CLAMPED = Formula("x, zero_point, low, high: clamp(x, zero_point, low, high)")
PRODUCT = Formula("x, x_zero, y, y_zero: (x - x_zero) * (y - y_zero)")
_HIGH_HALF = Formula("x, multiplier, left: ((x << left) * multiplier + 2**30) >> 31")
_SHIFTED = Formula("x, right: (((x - (x < 0)) >> (right - 1)) + 1) >> 1")


def dequantized(x: Term, scale: Term, zero_point: Term, dtype: str = "float32") -> Term:
    """`dtype` is that of the multiplication."""
    centred = Apply(CENTRED, (converted(x, "float32"), converted(zero_point, "float32")), "float32")
    return Apply(DEQUANTIZED, (converted(centred, dtype), converted(scale, dtype)), dtype)


def quantized(steps: Term, zero_point: Term, low: int, high: int, dtype: str) -> Term:
    """Rounds a value that is already divided by the scale."""
    is_small = isinstance(zero_point, int) and max(map(abs, (zero_point, low, high))) < 2**20
    return Apply(QUANTIZED if is_small else ROUNDED, (steps, zero_point, low, high), dtype)


def requantized(x: Term, multiplier: int, shift: int) -> Term:
    """Does what `rescaling.requantized` does."""
    high = Apply(_HIGH_HALF, (x, multiplier, max(shift, 0)), "int64")
    return converted(Apply(_SHIFTED, (high, -shift), "int64") if shift < 0 else high, "int32")


@cache
def _weighted_sum(count: int) -> Formula:
    names = [(f"x{n}", f"factor{n}") for n in range(count)]
    total = " + ".join(f"{x} * {factor}" for x, factor in names)
    return Formula(f"{', '.join(map(', '.join, names))}, start, shift: ({total} + start) >> shift")


def weighted_sum(pairs: Sequence[tuple[Term, int]], start: int, shift: int) -> Term:
    """Returns `(sum(x * factor) + start) >> shift`."""
    operands = (each for pair in pairs for each in pair)
    return Apply(_weighted_sum(len(pairs)), (*operands, start, shift), "int64")
