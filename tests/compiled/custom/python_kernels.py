from dataclasses import dataclass
from typing import Annotated

import codegen

Matrix = Annotated[codegen.Tensor, "float32|float64[rows, cols]"]
Shifts = Annotated[codegen.Tensor, "int64[rows]"]


@dataclass
class Limits:
    low: float
    high: float


@codegen.macro
def clamp(v, limits):
    j = min(v, limits.high)  # The caller has a `j` too.
    return limits.low if v < limits.low else j


@codegen.kernel("written::roll_rows")
def roll_rows(x: Matrix, shifts: Shifts, limits: Limits, k: float = 2.0, *, out: Matrix):
    for i in range(x.shape[0]):
        for j in range(x.shape[1]):
            out[i, j] = clamp(x[i, j - shifts[i]] * k, limits) + j % -3


@codegen.kernel("random::fill")  # C has a function of that name.
def fill(shifts: Shifts, line: tuple[int, int], *, out: Shifts):
    for i in range(len(out)):
        out[i] = line[0] * shifts[i] + line[1]
