"""Summarises each kernel call of a .pte method: its kernel key, and its arguments' types."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache

from codegen.model.kernels import NUMBER_TAGS, Call, KernelKey, StackValue, TensorMeta, ValueTag
from codegen.model.program import Instruction, KernelCall, Move, Value
from codegen.model.schema import OperatorName

_TENSOR_LISTS = (ValueTag.TENSOR_LIST, ValueTag.OPTIONAL_TENSOR_LIST)
# These operators always return an int, so their result's type is known before run time.
_RETURN_INTS = ("aten::sym_size.int", "aten::sym_numel")
_ABOVE_EVERY_ENUM = 64  # Ints are only checked as enum values, so larger ints are clamped to this.


def kernel_key(stack: Iterable[Value]) -> KernelKey:
    """Returns the key under which the interpreter looks up the kernel for a call's stack."""
    return tuple(TensorMeta(v.tensor.dtype, v.tensor.dim_order) for v in stack if v.tensor)


def describe_calls(
    method: str, instructions: Sequence[Instruction], value_at: Callable[[int], Value]
) -> Iterator[tuple[OperatorName, Call]]:
    """Yields each kernel call with its operator. `value_at` looks up a value by its index."""
    calls = [each for each in instructions if isinstance(each, KernelCall)]
    results = {c.stack[-1] for c in calls if c.stack and c.operator.qualified not in _RETURN_INTS}
    moved_from: dict[int, list[int]] = {}
    for move in instructions:
        if isinstance(move, Move):
            moved_from.setdefault(move.target, []).append(move.source)

    @cache
    def describe(index: int) -> StackValue:
        value = value_at(index)
        parts = value.items if value.tag in _TENSOR_LISTS else (index, *moved_from.get(index, ()))
        tensors = (value_at(part).tensor for part in parts if part != -1)
        is_written = index in results or index in moved_from
        number = int(value.number) if value.tag is ValueTag.INT else 0
        return StackValue(
            value.tag,
            frozenset(tensor.dtype for tensor in tensors if tensor),
            is_computed=is_written and (value.tag in NUMBER_TAGS or value.tag is ValueTag.NONE),
            number=max(-1, min(number, _ABOVE_EVERY_ENUM)),
        )

    for call in calls:
        key = kernel_key(map(value_at, call.stack))
        yield call.operator, Call(key, tuple(map(describe, call.stack)), method)
