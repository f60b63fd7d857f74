"""Prints numbers as the initialiser of a C array."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.lang.c.expressions import C_TYPES, literal

_NUMBERS_IN_A_LINE = 6


def initialiser_lines(values: NDArray[Any]) -> list[str]:
    """Takes one dimension. Each value keeps its bits, except that all NaNs become the same."""
    dtype = values.dtype.name
    if values.dtype.kind == "f" and np.isfinite(values).all():
        texts = [str(each) + "f" * (dtype == "float32") for each in values]
    else:
        texts = [literal(each, C_TYPES[dtype]).text for each in values.tolist()]
    starts = range(0, len(texts), _NUMBERS_IN_A_LINE)
    return [", ".join(texts[start : start + _NUMBERS_IN_A_LINE]) + "," for start in starts]
