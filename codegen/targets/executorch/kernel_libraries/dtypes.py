"""Which dtypes each kernel must keep. One too many costs bytes; one too few aborts the app."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from codegen.model.dtypes import DtypeRequest, KeptDtype, ScalarType
from codegen.model.kernels import Call, StackValue, ValueTag
from codegen.model.schema import FunctionSchema
from codegen.model.types import BaseType
from codegen.targets.executorch.kernel_libraries.known_kernels import Habits

_T = ScalarType
_INTEGRAL = {_T.Byte, _T.Char, _T.Short, _T.Int, _T.Long, _T.Bool, _T.UInt16, _T.UInt32, _T.UInt64}
_FLOATING = {_T.Half, _T.BFloat16, _T.Float, _T.Double}
_ANY_SCALAR = (_T.Bool, _T.Long, _T.Double)
_SCALARS = {
    ValueTag.BOOL: _T.Bool,
    ValueTag.INT: _T.Long,
    ValueTag.DOUBLE: _T.Double,
    ValueTag.BOOL_LIST: _T.Bool,
    ValueTag.INT_LIST: _T.Long,
    ValueTag.DOUBLE_LIST: _T.Double,
}
# If a call has all dtypes on the left, its kernel may compute in the one on the right.
_IMPLIED = [
    ((_T.ComplexHalf,), _T.Half),
    ((_T.ComplexHalf,), _T.ComplexFloat),
    ((_T.ComplexFloat, _T.Double), _T.ComplexDouble),
    ((_T.ComplexFloat,), _T.Float),
    ((_T.ComplexDouble,), _T.Double),
    ((_T.Byte, _T.Char), _T.Short),
    ((_T.Half,), _T.Float),
    ((_T.BFloat16,), _T.Float),
    ((_T.Double,), _T.Float),  # Comparisons use it for operands of different dtypes.
]


def kept_dtypes(
    schema: FunctionSchema,
    calls: Sequence[Call] | None,
    habits: Habits,
    requests: Sequence[DtypeRequest] = (),
) -> tuple[KeptDtype, ...]:
    """Returns each dtype with the first reason for it. `calls` is None if any call may come."""
    if calls is None:
        return (KeptDtype(None, "it is selected without its calls"),)
    found = [kept for call in calls for kept in _of_tensors(schema, call)]
    if all(kept.dtype is not None for kept in found):
        found += [kept for call in calls for kept in _computed_in(schema, call, habits)]
    asked = (d for request in requests if request.covers(schema.name) for d in request.dtypes)
    found += [KeptDtype(dtype, "--keep-dtypes asks for it") for dtype in asked]
    first = {kept.dtype: kept for kept in reversed(found)}
    return (first[None],) if None in first else tuple(sorted(first.values()))


def _numbers(call: Call) -> set[int]:
    return {item.dtype for item in call.key}.union(*(value.dtypes for value in call.stack or ()))


def _of_tensors(schema: FunctionSchema, call: Call) -> Iterator[KeptDtype]:
    if call.stack is None and any(a.type.is_list_of(BaseType.TENSOR) for a in schema.arguments):
        yield KeptDtype(None, "a selector's key does not tell what a list holds")
    for number in _numbers(call):
        if number < len(ScalarType):
            yield KeptDtype(ScalarType(number), "a call has such a tensor")
        else:
            yield KeptDtype(None, f"a call has the unknown dtype {number}")


def _computed_in(schema: FunctionSchema, call: Call, habits: Habits) -> Iterator[KeptDtype]:
    """Yields the dtypes that a kernel may switch on, beyond those of its tensors."""
    dtypes = set(map(ScalarType, _numbers(call)))
    has_integers = not dtypes.isdisjoint(_INTEGRAL)
    for index, argument in enumerate(schema.arguments):
        if argument.type.base is not BaseType.SCALAR:
            continue
        for scalar in _scalar_dtypes(call.stack, index):
            if habits.may_switch_on_scalars:
                yield KeptDtype(scalar, f"the scalar '{argument.name}' may be one")
            if scalar is _T.Double and has_integers:
                yield KeptDtype(_T.Float, f"integers promote with the scalar '{argument.name}'")
            if scalar is _T.Long and _T.Bool in _promoted_inputs(call, schema):
                yield KeptDtype(_T.Long, f"Bool promotes with the scalar '{argument.name}'")
    if habits.others_compute_in is not None and not dtypes <= _FLOATING:
        yield KeptDtype(habits.others_compute_in, "the kernel uses it for what is not floating")
    for given, computed in _IMPLIED:
        if dtypes.issuperset(given):
            dtypes.add(computed)
            names = " with ".join(dtype.name for dtype in given)
            yield KeptDtype(computed, f"{names} may compute in it")


def _promoted_inputs(call: Call, schema: FunctionSchema) -> set[int]:
    """Returns the dtypes of the tensors that are no outputs, as far as the call tells."""
    if call.stack is None:
        return _numbers(call)
    pairs = zip(schema.arguments, call.stack, strict=False)
    return {dtype for argument, value in pairs if not argument.is_out for dtype in value.dtypes}


def _scalar_dtypes(stack: Sequence[StackValue] | None, index: int) -> Sequence[ScalarType]:
    if stack is None or index >= len(stack) or stack[index].is_computed:
        return _ANY_SCALAR
    return [_SCALARS[stack[index].tag]] if stack[index].tag in _SCALARS else []
