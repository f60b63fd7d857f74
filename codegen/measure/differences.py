"""Describes how far one tensor is from another."""

from typing import NamedTuple

import numpy as np

from codegen.targets.executorch.checking.arrays import Array
from codegen.targets.executorch.checking.cases import Values
from codegen.targets.executorch.checking.tolerance import Tolerance, distances


class Difference(NamedTuple):
    name: str
    elements: int
    mismatches: int  # The elements that are beyond the tolerance.
    largest: float
    example: str  # The worst of the mismatches.

    def __str__(self) -> str:
        share = f"{self.mismatches:,} of {self.elements:,} elements"
        return f"{self.name} differs in {share}; {self.example}"


class LayerDifference(NamedTuple):
    layer: int
    difference: Difference
    is_noise: bool  # Whether it is as small as the rounding error of the layer's inputs.


class LayerCheck(NamedTuple):
    """The result of comparing every layer with PyTorch."""

    differing: list[LayerDifference]  # In the order in which they ran.
    is_quantized: bool
    has_ties: bool  # Whether a quantized element was rounded the other way.
    outputs: Values  # What PyTorch computes from the last layers' results.
    own_outputs: Values  # What PyTorch computes from the inputs alone.


def difference(name: str, actual: Array, expected: Array, tolerance: Tolerance) -> Difference:
    apart, are_wrong = distances(actual, expected), tolerance.mismatches(actual, expected)
    example = ""
    if np.any(are_wrong):
        worst = np.unravel_index(np.argmax(np.where(are_wrong, apart, 0)), actual.shape)
        example = f"{list(map(int, worst))} is {actual[worst]!s}, and should be {expected[worst]!s}"
    return Difference(name, actual.size, int(are_wrong.sum()), float(apart.max(initial=0)), example)


def differences(actual: Values, expected: Values, tolerance: Tolerance) -> list[Difference]:
    return [difference(name, each, expected[name], tolerance) for name, each in actual.items()]
