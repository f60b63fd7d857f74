"""ExecuTorch programs."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import TypeVar

from codegen.model.dtypes import ScalarType
from codegen.model.kernels import Call, TensorMeta
from codegen.selection.models.contents import DamagedModel, ModelContents, ModelFile, operator_name
from codegen.selection.models.flatbuffer import Buffer, Table, mapped

_T = TypeVar("_T")

# Field numbers, as TABLE_FIELD. A union takes two: its tag, then its value.
_PROGRAM_PLANS, _PROGRAM_CONSTANTS, _PROGRAM_DELEGATE_DATA, _PROGRAM_SEGMENTS = 1, 2, 3, 4
_PLAN_VALUES, _PLAN_CHAINS, _PLAN_OPERATORS, _PLAN_DELEGATES = 2, 5, 6, 7
_CHAIN_INSTRUCTIONS, _TENSOR_DTYPE, _TENSOR_DIM_ORDER = 2, 0, 3
# Tags of the unions.
_KERNEL_CALL, _TENSOR, _TENSOR_LISTS = 1, 5, (10, 11)
_NUMBERS = {2: "Long", 3: "Bool", 4: "Double", 7: "Long", 8: "Double", 9: "Bool"}


def read_pte(file: ModelFile) -> ModelContents:
    with mapped(file.stream) as buffer:
        return _contents(buffer, file.with_calls)


def _contents(buffer: Buffer, with_calls: bool) -> ModelContents:
    program = buffer.root
    _check_whole(buffer, program)
    calls: dict[str, dict[Call, None]] = {}
    delegates = set()
    for plan in program.tables(_PROGRAM_PLANS):
        names = [operator_name(op.string(0), op.string(1)) for op in plan.tables(_PLAN_OPERATORS)]
        calls_by_index = [calls.setdefault(name, {}) for name in names]
        delegates |= {delegate.string(0) for delegate in plan.tables(_PLAN_DELEGATES)}
        for index, call in _kernel_calls(plan) if with_calls else ():
            _item(calls_by_index, index)[call] = None
    return ModelContents(
        list(calls), sorted(delegates), None, {n: tuple(c) for n, c in calls.items()}
    )


def _kernel_calls(plan: Table) -> Iterator[tuple[int, Call]]:
    values = plan.tables(_PLAN_VALUES)

    @cache
    def tag_of(index: int) -> int:
        return _item(values, index).number(0, "B")

    @cache
    def meta_of(index: int) -> TensorMeta:
        tensor = values[index].table(1)
        return TensorMeta(tensor.number(_TENSOR_DTYPE, "B"), tensor.numbers(_TENSOR_DIM_ORDER, "B"))

    for chain in plan.tables(_PLAN_CHAINS):
        for instruction in chain.tables(_CHAIN_INSTRUCTIONS):
            if instruction.number(0, "B") != _KERNEL_CALL:
                continue
            call = instruction.table(1)
            slots = [(index, tag_of(index)) for index in call.numbers(1, "i")]
            lists = [values[index].table(1) for index, tag in slots if tag in _TENSOR_LISTS]
            listed = [index for items in lists for index in items.numbers(0, "i") if index != -1]
            numbers = [(slot, _NUMBERS[t]) for slot, (_, t) in enumerate(slots) if t in _NUMBERS]
            yield (
                call.number(0, "i"),
                Call(
                    tuple(meta_of(index) for index, tag in slots if tag == _TENSOR),
                    True,
                    frozenset(meta_of(index).dtype for index in listed if tag_of(index) == _TENSOR),
                    tuple((slot, ScalarType[name]) for slot, name in numbers),
                ),
            )


def _item(items: list[_T], index: int) -> _T:
    if not 0 <= index < len(items):
        raise DamagedModel("an instruction refers to something that is not there")
    return items[index]


def _check_whole(buffer: Buffer, program: Table) -> None:
    """Shows a file that is cut off in its weights, without reading them."""
    for field in (_PROGRAM_CONSTANTS, _PROGRAM_DELEGATE_DATA):
        for inline in program.tables(field):
            inline.extent(0)
    if buffer.data[8:12] == b"eh00":
        program_size, segments_start = buffer.number("Q", 16), buffer.number("Q", 24)
        buffer.require(0, program_size)
        for segment in program.tables(_PROGRAM_SEGMENTS):
            if size := segment.number(1, "Q"):
                buffer.require(segments_start + segment.number(0, "Q"), size)
