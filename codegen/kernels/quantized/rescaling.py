"""What turns the integer sums of a quantized layer into its results."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from codegen.kernels.memory import Array

SHIFTS = range(-62, 32)


def requantized(values: ArrayLike, multiplier: ArrayLike, shift: ArrayLike) -> Array:
    """Returns `values * multiplier * 2**(shift - 31)`, rounded as the `cortex_m` operators do.

    They round twice: halves up after the multiplication, and away from zero after the shift.
    """
    left, right = np.maximum(shift, 0, dtype="int64"), -np.minimum(shift, 0, dtype="int64")
    high = (np.asarray(values, "int64") << left) * multiplier + 2**30 >> 31
    result: Array = high + (1 << right >> 1) - ((high < 0) & (right > 0)) >> right
    return result.astype("int32").astype("int64")


def fixed_point(scale: ArrayLike) -> tuple[Array, Array]:
    """Returns the multiplier and the shift that stand for a scale."""
    fraction, shift = np.frexp(np.asarray(scale, "float64"))
    multiplier = np.clip(np.rint(fraction * 2**31), 1 - 2**31, 2**31 - 1)
    return multiplier.astype("int64"), shift.astype("int64")


@dataclass(frozen=True, eq=False)
class Rescaling:
    """Gives `(sum + bias) * scale + zero_point` for each channel, within `low` and `high`.

    An "exact" one must match `requantized`. A "nearest" one stands for float arithmetic, so its
    bias may have a fraction. A "float" one returns `(sum + bias) * scale` as it is.
    """

    kind: Literal["exact", "nearest", "float"]
    bias: Array
    multiplier: Array
    shift: Array
    zero_point: int = 0
    low: int = -128
    high: int = 127

    @property
    def scale(self) -> Array:
        result: Array = np.ldexp(self.multiplier.astype("float64"), self.shift - 31)
        return result

    @property
    def has_one_scale(self) -> bool:
        return not (np.ptp(self.multiplier) or np.ptp(self.shift))

    def results(self, sums: Array) -> Array:
        """The last dimension of `sums` is the channel."""
        if self.kind == "exact":
            scaled = requantized(sums + self.bias, self.multiplier, self.shift)
        else:
            scaled = np.rint((sums + self.bias) * self.scale)
        result: Array = np.clip(scaled + self.zero_point, self.low, self.high)
        return result.astype("int64")

    def never_overflows(self, sums: Array) -> Array:
        """Returns whether 32 bits suffice for each channel, given its least and greatest sum."""
        largest = abs(sums + self.bias).max(0) * np.exp2(np.maximum(self.shift, 0))
        result: Array = (largest < 2**31 - 256) | (self.kind != "exact")
        return result

    def limits(self, sums: Array) -> Array:
        """Returns the least and greatest result of each channel, given those of its sums."""
        ends = np.sort(self.results(sums), 0)
        if self.kind != "exact":  # A kernel may round a sum near a half the other way.
            ends = np.clip(ends + [[-1], [1]] * (ends[0] < ends[1]), self.low, self.high)
        return np.where(self.never_overflows(sums), ends, [[self.low], [self.high]])

    def of_channels(self, kept: Array) -> Rescaling:
        return replace(
            self, bias=self.bias[kept], multiplier=self.multiplier[kept], shift=self.shift[kept]
        )

    def with_constants(self, chosen: Array, sums: Array) -> Rescaling:
        """Returns one in which a sum of 0 gives the one result that each chosen channel has.

        Training leaves such channels with extreme biases and scales, which would rule out the fast
        forms for their whole layer.
        """
        if self.has_one_scale and self.kind == "exact":
            nearest = np.clip(0, *(sums + self.bias))
            return replace(self, bias=np.where(chosen, nearest, self.bias))
        shift = int(np.clip(self.shift[~chosen].max(initial=-8), -8, -1))
        bias = (self.results(sums)[0] - self.zero_point) * 2 ** (1 - shift)
        return replace(
            self,
            bias=np.where(chosen, bias, self.bias),
            multiplier=np.where(chosen, 2**30, self.multiplier),
            shift=np.where(chosen, shift, self.shift),
        )
