"""Decides whether an output is close enough to the expected one. A self-test has the same rule."""

from typing import NamedTuple

import numpy as np

from codegen.targets.executorch.checking.arrays import Array

DEFAULT_RTOL = 1e-3


class Tolerance(NamedTuple):
    """As for `torch.isclose`, but ints have no `rtol`. None stands for the default."""

    rtol: float | None = None
    atol: float | None = None

    def limits(self, expected: Array) -> tuple[float, float]:
        """Returns `rtol` and `atol` for one tensor."""
        if expected.dtype.kind != "f":
            return 0, 0 if expected.dtype == bool else int(self.atol or 0)
        rtol = DEFAULT_RTOL if self.rtol is None else self.rtol
        # A fixed number would accept anything if all elements are small. A share of the typical
        # size would accept anything for the small elements beside a mask of -1e9.
        return rtol, rtol * min(typical_size(expected), 1) if self.atol is None else self.atol

    def mismatches(self, actual: Array, expected: Array) -> Array:
        """Returns whether each element is too far from the expected one."""
        rtol, atol = self.limits(expected)
        if expected.dtype.kind != "f":
            return np.asarray(distances(actual, expected) > atol)
        with np.errstate(all="ignore"):
            return ~np.isclose(actual, expected, rtol, atol, equal_nan=True)


def typical_size(values: Array) -> float:
    """Returns the median of the absolute values that are finite and not 0."""
    sizes = abs(values[np.isfinite(values) & (values != 0)].astype("float64"))
    return float(np.median(sizes)) if sizes.size else 0.0


def is_all_nan(values: Array) -> bool:
    """Such an expected output is no test, because nearly every fault would give it too."""
    return bool(values.size and np.isnan(values).all())


def distances(actual: Array, expected: Array) -> Array:
    """Returns each element's absolute difference. It is infinite if only one of them is NaN."""
    with np.errstate(all="ignore"):
        if expected.dtype.kind != "f":
            high, low = np.maximum(actual, expected), np.minimum(actual, expected)
            return np.asarray(high.astype("uint64") - low.astype("uint64"))
        are_same = (actual == expected) | (np.isnan(actual) & np.isnan(expected))
        differences = abs(actual.astype("float64") - expected)
    return np.where(are_same, 0, np.where(np.isnan(differences), np.inf, differences))
