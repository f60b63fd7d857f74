"""Decides whether an output is close enough to the expected one. self_test.j2 has the same rule."""

from typing import NamedTuple

import numpy as np

from codegen.targets.executorch.checking.arrays import Array

_DEFAULT_RTOL = 1e-3


class Tolerance(NamedTuple):
    """As for `torch.isclose`, but ints have no `rtol`. None stands for the default."""

    rtol: float | None = None
    atol: float | None = None

    def limits(self, expected: Array) -> tuple[float, float]:
        """Returns `rtol` and `atol` for one tensor."""
        if expected.dtype.kind != "f":
            return 0, int(self.atol or 0)
        rtol = _DEFAULT_RTOL if self.rtol is None else self.rtol
        if self.atol is not None:
            return rtol, self.atol
        # A fixed number would accept anything for a tensor whose elements are all small.
        sizes = abs(expected[np.isfinite(expected) & (expected != 0)].astype("float64"))
        return rtol, rtol * float(np.median(sizes)) if sizes.size else 0.0

    def mismatches(self, actual: Array, expected: Array) -> Array:
        """Returns whether each element is too far from the expected one."""
        rtol, atol = self.limits(expected)
        if expected.dtype.kind != "f":
            return np.asarray(distances(actual, expected) > atol)
        with np.errstate(all="ignore"):
            return ~np.isclose(actual, expected, rtol, atol, equal_nan=True)


def distances(actual: Array, expected: Array) -> Array:
    """Returns each element's absolute difference. It is infinite if only one of them is NaN."""
    with np.errstate(all="ignore"):
        if expected.dtype.kind != "f":
            high, low = np.maximum(actual, expected), np.minimum(actual, expected)
            return np.asarray(high.astype("uint64") - low.astype("uint64"))
        are_same = (actual == expected) | (np.isnan(actual) & np.isnan(expected))
        differences = abs(actual.astype("float64") - expected)
    return np.where(are_same, 0, np.where(np.isnan(differences), np.inf, differences))
