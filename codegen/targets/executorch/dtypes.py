"""Which dtypes each kernel must keep. One too many costs bytes; one too few aborts the app."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from codegen.model.dtypes import ScalarType
from codegen.model.kernels import Call
from codegen.model.schema import FunctionSchema, OperatorName
from codegen.model.types import BaseType

ALL: frozenset[int] = frozenset(ScalarType)


def _numbers(*names: str) -> frozenset[int]:
    return frozenset(ScalarType[name] for name in names)


_SCALARS = _numbers("Bool", "Long", "Double")
_INTEGRAL = _numbers("Byte", "Char", "Short", "Int", "Long", "Bool")
# If a call has all dtypes on the left, its kernel may compute in those on the right.
_IMPLIED = [
    (_numbers(*given), _numbers(*computed))
    for given, computed in (
        (["ComplexHalf"], ["Half", "ComplexFloat"]),
        (["ComplexFloat", "Double"], ["ComplexDouble"]),
        (["ComplexFloat"], ["Float"]),
        (["ComplexDouble"], ["Double"]),
        (["Byte", "Char"], ["Short"]),
        (["Half"], ["Float"]),
        (["BFloat16"], ["Float"]),
        (["Double"], ["Float"]),  # A float scalar with an integer tensor.
    )
]
# Habits of single kernels in ExecuTorch's portable library.
_INTEGERS_COMPUTE_IN = {
    **dict.fromkeys(["pow", "fmod"], _numbers("Double")),
    **dict.fromkeys(["div", "atan2", "sigmoid"], _numbers("Float")),
}
_BORROWED_LABELS = {
    "rand": ["randn"],
    "embedding": ["op_embedding"],
    "full_like": ["scalar_tensor"],
    "linear": ["mm"],
    "_native_batch_norm_legit": ["native_batch_norm_legit_no_training"],
}


def needed_dtypes(schema: FunctionSchema, calls: Sequence[Call] | None) -> frozenset[int]:
    """`calls` is None if the operator was asked for by name alone."""
    if calls is None:
        return ALL
    scalars = {
        i for i, argument in enumerate(schema.arguments) if argument.type.base is BaseType.SCALAR
    }
    has_list = any(a.type.is_list_of(BaseType.TENSOR) for a in schema.arguments)
    needed: set[int] = set()
    for call in calls:
        dtypes = {item.dtype for item in call.key} | call.list_dtypes
        if has_list and not call.is_from_program:
            return ALL  # A key does not tell what a list holds.
        if dtypes & _INTEGRAL:
            dtypes |= _INTEGERS_COMPUTE_IN.get(schema.name.plain, frozenset())
        if call.is_from_program:
            dtypes |= {dtype for slot, dtype in call.numbers if slot in scalars}
        elif scalars:
            dtypes |= _SCALARS
        for given, computed in _IMPLIED:
            if given <= dtypes:
                dtypes |= computed
        needed |= dtypes
    return frozenset(needed) if needed <= ALL else ALL


def labels_of(name: OperatorName) -> Iterable[str]:
    """A kernel passes a label from its source, which may name another overload or operator.

    Labels are compared without namespace, overload, and underscores at either end.
    """
    return [name.name.strip("_"), *_BORROWED_LABELS.get(name.name, ())]
