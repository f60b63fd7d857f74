"""Computes terms at generation, for tables and for constants."""

from collections.abc import Callable

import numpy as np

from codegen.graph.windows import Window
from codegen.kernels.memory import Array
from codegen.kernels.quantized import formulas
from codegen.kernels.terms import Apply, Produced, Term, parts_of

_WORK_ON_ARRAYS = (formulas.CENTRED, formulas.DEQUANTIZED, formulas.IN_STEPS)


def evaluated(term: Term, leaf: Callable[[Window | Produced], Array | None]) -> Array | None:
    """Returns None if `leaf` does, or if Python's arithmetic fails or gives a NaN."""
    values: dict[Term, Array] = {}

    def value_of(part: Term) -> Array:
        return values[part] if isinstance(part, Apply | Window | Produced) else np.array(part)

    for part in parts_of(term):
        if isinstance(part, Window | Produced):
            if (given := leaf(part)) is None:
                return None
            values[part] = given
        elif isinstance(part, Apply):
            try:
                with np.errstate(all="ignore"):
                    result = _applied(part, list(map(value_of, part.operands)))
            except (ArithmeticError, ValueError, TypeError):
                return None
            if result.dtype.kind == "c" or (result != result).any():
                return None
            values[part] = result.astype(part.dtype)
    return value_of(term)


def _applied(part: Apply, operands: list[Array]) -> Array:
    if not part.formula:
        return operands[0]
    if part.formula in _WORK_ON_ARRAYS:
        return np.asarray(part.formula.macro(*operands))
    results = np.frompyfunc(part.formula.macro, len(operands), 1)(*operands)
    return np.array(np.asarray(results).tolist())
