"""The constants of a quantized convolution, and what they prove about its results."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from codegen.kernels.memory import Array
from codegen.kernels.quantized.rescaling import Rescaling

ANY_INT8 = np.array([[-128], [127]])


@dataclass(frozen=True, eq=False)
class Filters:
    """A channel's sum is that of `weight * (x - zero_point)`. Padding adds nothing to it."""

    weights: Array  # int8 [output channel, ky, kx, input channel of the group]
    zero_point: int
    rescaling: Rescaling

    @property
    def totals(self) -> Array:
        """The sum of each channel's weights."""
        result: Array = self.weights.sum((1, 2, 3), dtype="int64")
        return result

    def sums(self, inputs: Array = ANY_INT8) -> Array:
        """Returns the least and the greatest sum of each channel.

        `inputs` has the least and the greatest x, each broadcast to [output, input channel].
        """
        low, high = inputs - self.zero_point
        positive = np.maximum(self.weights, 0).sum((1, 2), dtype="int64")
        negative = np.minimum(self.weights, 0).sum((1, 2), dtype="int64")
        ends = positive * low + negative * high, positive * high + negative * low
        return np.stack([each.sum(1) for each in ends])

    def without_constant_inputs(self, inputs: Array) -> Filters:
        """Moves into the bias each input channel whose least value is its greatest."""
        is_constant = inputs[0] == inputs[1]
        parts = (
            self.weights.sum((1, 2), dtype="int64") * (inputs[0] - self.zero_point) * is_constant
        )
        rescaling = replace(self.rescaling, bias=self.rescaling.bias + parts.sum(1))
        return Filters(self.weights * ~is_constant[:, None, None], self.zero_point, rescaling)

    def without_constant_work(self, inputs: Array) -> Filters:
        """Zeroes the weights of the channels that have the same result for all `inputs`."""
        if self.rescaling.kind == "float":
            return self
        sums = self.sums(inputs)
        is_constant = np.equal(*self.rescaling.results(sums)) & self.rescaling.never_overflows(sums)
        weights = self.weights * ~is_constant[:, None, None, None]
        return replace(
            self, weights=weights, rescaling=self.rescaling.with_constants(is_constant, sums)
        )

    def of_channels(self, kept: Array) -> Filters:
        return Filters(self.weights[kept], self.zero_point, self.rescaling.of_channels(kept))
