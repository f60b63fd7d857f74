"""Chooses the cheapest arithmetic that provably gives a layer's results, and its constants.

Each form has three int32 constants. The first is added to the sum, modulo 2**32.

    form      constants                      result, before the clamp
    fitted    bias, multiplier, factor       (sum * factor + bias) * multiplier >> 32 + shift
    rounded   bias, multiplier, places       `requantized`, for sums of 30 bits and a right shift
    plain     bias, multiplier, shift        `requantized`, for anything
    scaled    offset, scale, bias            ((float)(sum + offset) + bias) * scale

"fitted" rounds only once. Like `requantized` it never falls as the sum rises, so the two are equal
for every input if they agree on both sides of each sum at which the result rises.
"""

from typing import Literal, NamedTuple

import numpy as np

from codegen.kernels.memory import Array
from codegen.kernels.quantized.rescaling import Rescaling

_SHIFTS = (16, 12)  # Layers with the same shift share their code.
_LARGEST_ERROR = 1 / 16  # Of a step, where a fit stands for float arithmetic.
# The changes to a multiplier that a fit tries, in rounds.
_CHANGES = [[0], [-1, 1], *([*range(-n, n + 1, 1 + n // 64)] for n in (8, 64, 512))]


class Form(NamedTuple):
    name: Literal["fitted", "rounded", "plain", "scaled"]
    width: int  # So many of the constants are stored for each channel, and the rest once.
    zero_point: int = 0
    low: int = -128
    high: int = 127
    shift: int = 0
    is_float: bool = False

    @property
    def has_assembly(self) -> bool:
        return self.name in ("fitted", "rounded")


class Constants(NamedTuple):
    form: Form
    shared: Array
    table: Array  # [channel, constant]


def constants(rescaling: Rescaling, sums: Array, offset: Array, unit: int) -> Constants:
    """`sums` has each channel's least and greatest sum. The kernel's own lack `offset`.

    A factor must be a multiple of `unit`. If that is 0, it does not look for a fit.
    """
    r, clamp = rescaling, (rescaling.low, rescaling.high)
    if unit and (fit := _fit(r, sums, unit)):
        shift, factor, bias, multiplier = fit
        form = Form("fitted", 2, 0, *clamp, shift)
        return _stored(form, bias + offset * factor, multiplier, np.array([factor]))
    if r.kind != "exact":
        with np.errstate(over="ignore"):
            scale, bias = (each.astype("float32").view("int32") for each in (r.scale, r.bias))
        form = Form("scaled", 3, r.zero_point, *clamp, is_float=r.kind == "float")
        return _stored(form, offset, scale, bias)
    width = 1 if r.has_one_scale else 3
    if abs(sums + r.bias).max() < 2**30 and -31 <= r.shift.min() <= r.shift.max() < 0:
        form = Form("rounded", width, r.zero_point, *clamp)
        return _stored(form, 2 * (r.bias + offset), r.multiplier, -1 - r.shift)
    return _stored(
        Form("plain", width, r.zero_point, *clamp), r.bias + offset, r.multiplier, r.shift
    )


def _stored(form: Form, *columns: Array) -> Constants:
    shared = np.array([each[0] for each in columns[form.width :]], "int64")
    return Constants(
        form, shared.astype("int32"), np.stack(columns[: form.width], 1).astype("int32")
    )


def _fit(rescaling: Rescaling, sums: Array, unit: int) -> tuple[int, int, Array, Array] | None:
    """Returns the shift, factor, biases and multipliers of a fitted form, if it finds one."""
    scale = rescaling.scale
    if rescaling.kind == "float" or scale.min() <= 0 or not rescaling.never_overflows(sums).all():
        return None
    centre = rescaling.bias + (rescaling.zero_point + 0.5) / scale
    largest = abs(sums + centre).max() + 2
    steps = _steps(rescaling, sums) if rescaling.kind == "exact" else None
    for shift in _SHIFTS:
        factor = int(min(2**31 / largest, 2**16)) // unit * unit
        if not factor or scale.max() * 2 ** (32 + shift) / factor > 2**31 - 1024:
            continue
        multiplier = np.rint(scale * 2 ** (32 + shift) / factor).astype("int64")
        bias = np.rint(centre * factor).astype("int64")
        if steps is None:
            error = (largest * factor + multiplier) / 2 ** (33 + shift)
            is_found = error.max() < _LARGEST_ERROR
        else:
            is_found = _adjust(steps, shift, factor, bias, multiplier)
        if is_found and abs(sums * factor + bias).max() < 2**31:
            return shift, factor, bias, multiplier
    return None


class _Steps(NamedTuple):
    """For each level above the lowest result and each channel, the sums on both sides of it."""

    levels: Array
    first: Array  # The first sum that reaches the level.
    is_reached: Array  # Whether any sum does.
    is_missed: Array  # Whether any sum does not. The last of those is `first - 1`.


def _steps(rescaling: Rescaling, sums: Array) -> _Steps:
    levels = np.arange(rescaling.low + 1, rescaling.high + 1)[:, None]
    below, above = (each + 0 * levels for each in (sums[0] - 1, sums[1] + 1))
    while (is_open := above - below > 1).any():
        middle = (below + above) // 2
        is_reached = rescaling.results(middle) >= levels
        above = np.where(is_open & is_reached, middle, above)
        below = np.where(is_open & ~is_reached, middle, below)
    return _Steps(levels, above, above <= sums[1], above > sums[0])


def _adjust(steps: _Steps, shift: int, factor: int, bias: Array, multiplier: Array) -> bool:
    """Changes each channel's bias and multiplier until all its steps are in the right place."""
    needed = steps.levels << 32 + shift
    for channel in range(len(bias)):
        first, is_reached, is_missed = (each[:, channel, None] for each in steps[1:])
        for changes in _CHANGES:
            tried = np.maximum(multiplier[channel] + changes, 1)
            least_bias = -(-needed // tried) - first * factor  # With it, `first` reaches the level.
            least = least_bias.max(0, initial=-(2**40), where=is_reached)
            most = least_bias.min(0, initial=2**40, where=is_missed) + factor - 1
            if (found := np.flatnonzero(least <= most)).size:
                multiplier[channel] = tried[found[0]]
                bias[channel] = np.clip(bias[channel], least[found[0]], most[found[0]])
                break
        else:
            return False
    return True
