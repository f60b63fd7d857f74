from dataclasses import dataclass
from typing import Annotated

import codegen

Matrix = Annotated[codegen.Tensor, "float32|float64[rows, cols]"]


@dataclass
class Limits:
    low: float
    high: float


@codegen.macro
def clamp(v, limits):
    return limits.low if v < limits.low else min(v, limits.high)


@codegen.kernel("acme::scale_rows")
def scale_rows(x: Matrix, limits: Limits, k: float = 2.0, *, out: Matrix):
    for i in range(x.shape[0]):
        for j in range(x.shape[1]):
            out[i, j] = clamp(x[i, j] * k, limits)
