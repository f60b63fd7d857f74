"""Finds the dtypes that a kernel must be compiled for. A call with any other dtype aborts."""

from collections.abc import Iterable, Iterator, Sequence

from codegen.model.dtypes import KeptDtype, OperatorPattern, ScalarType
from codegen.model.kernels import Call, StackValue, ValueTag
from codegen.model.schema import FunctionSchema
from codegen.model.types import BaseType
from codegen.targets.executorch.known_kernels import DtypeRules

Dtypes = frozenset[ScalarType] | None  # None for all dtypes, including those of later releases.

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
# If a call has all the dtypes on the left, its kernel may compute in the dtype on the right.
_IMPLIED = [
    ((_T.ComplexHalf,), _T.Half),
    ((_T.ComplexHalf,), _T.ComplexFloat),
    ((_T.ComplexFloat, _T.Double), _T.ComplexDouble),
    ((_T.ComplexFloat,), _T.Float),
    ((_T.ComplexDouble,), _T.Double),
    ((_T.Byte, _T.Char), _T.Short),
    ((_T.Half,), _T.Float),
    ((_T.BFloat16,), _T.Float),
    ((_T.Double,), _T.Float),  # Comparison kernels compute in Float if their dtypes differ.
]


def kept_dtypes(
    schema: FunctionSchema,
    calls: Sequence[Call] | None,
    rules: DtypeRules,
    requests: Sequence[OperatorPattern] = (),
) -> tuple[KeptDtype, ...]:
    """Returns the dtypes to keep, each with one reason. `calls=None` means any call may occur."""
    if calls is None:
        return (KeptDtype(None, "it is selected by name only, so any dtype may occur"),)
    found = [kept for call in calls for kept in _kept_for_tensors(schema, call)]
    if all(kept.dtype is not None for kept in found):
        found += [kept for call in calls for kept in _compute_dtypes(schema, call, rules)]
    asked = [d for request in requests if request.covers(schema.name) for d in request.dtypes]
    found += [KeptDtype(dtype, "--keep-dtypes asks for it") for dtype in asked]
    found += [kept for dtype in asked if dtype is not None for kept in _implied_by({dtype})]
    first = {kept.dtype: kept for kept in reversed(found)}
    return (first[None],) if None in first else tuple(sorted(first.values()))


def as_set(kept: Iterable[KeptDtype]) -> Dtypes:
    """Returns the dtypes without their reasons, or None for all dtypes."""
    dtypes = [each.dtype for each in kept]
    return None if None in dtypes else frozenset(d for d in dtypes if d is not None)


def _tensor_dtypes(call: Call) -> set[int]:
    return {item.dtype for item in call.key}.union(*(value.dtypes for value in call.stack or ()))


def _kept_for_tensors(schema: FunctionSchema, call: Call) -> Iterator[KeptDtype]:
    if call.stack is None and any(a.type.is_list_of(BaseType.TENSOR) for a in schema.arguments):
        yield KeptDtype(None, "a selector's kernel key omits the dtypes in a list of tensors")
    for number in _tensor_dtypes(call):
        if number < len(ScalarType):
            yield KeptDtype(ScalarType(number), "a call has a tensor of this dtype")
        else:
            yield KeptDtype(None, f"a call has the unknown dtype {number}")


def _compute_dtypes(schema: FunctionSchema, call: Call, rules: DtypeRules) -> Iterator[KeptDtype]:
    """Yields the dtypes that a kernel may switch on, beyond those of its tensors."""
    dtypes = set(map(ScalarType, _tensor_dtypes(call)))
    has_integers = not dtypes.isdisjoint(_INTEGRAL)
    for index, argument in enumerate(schema.arguments):
        if argument.type.base is not BaseType.SCALAR:
            continue
        for scalar in _scalar_dtypes(call.stack, index):
            if rules.may_switch_on_scalars:
                yield KeptDtype(scalar, f"the scalar '{argument.name}' may have this dtype")
            if scalar is _T.Double and has_integers:
                yield KeptDtype(_T.Float, f"integers promote with the scalar '{argument.name}'")
            if scalar is _T.Long and _T.Bool in _input_dtypes(call, schema):
                yield KeptDtype(_T.Long, f"Bool promotes with the scalar '{argument.name}'")
    if rules.non_float_compute_dtype is not None and not dtypes <= _FLOATING:
        reason = "the kernel computes non-floating-point inputs in this dtype"
        yield KeptDtype(rules.non_float_compute_dtype, reason)
    yield from _implied_by(dtypes)


def _implied_by(dtypes: set[ScalarType]) -> Iterator[KeptDtype]:
    """Yields the dtypes that a kernel may compute in, and adds them to `dtypes`."""
    for given, computed in _IMPLIED:
        if dtypes.issuperset(given):
            dtypes.add(computed)
            names = " with ".join(dtype.name for dtype in given)
            yield KeptDtype(computed, f"the kernel may compute {names} in this dtype")


def _input_dtypes(call: Call, schema: FunctionSchema) -> set[int]:
    """Returns the dtypes of a call's input tensors. If only the call's kernel key is known, the
    result includes the outputs' dtypes too."""
    if call.stack is None:
        return _tensor_dtypes(call)
    pairs = zip(schema.arguments, call.stack, strict=False)
    return {dtype for argument, value in pairs if not argument.is_out for dtype in value.dtypes}


def _scalar_dtypes(stack: Sequence[StackValue] | None, index: int) -> Sequence[ScalarType]:
    """Returns the dtypes that the Scalar in a stack slot can have."""
    if stack is None or index >= len(stack) or stack[index].is_computed:
        return _ANY_SCALAR
    return [_SCALARS[stack[index].tag]] if stack[index].tag in _SCALARS else []
