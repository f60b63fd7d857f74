"""ExecuTorch programs."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeVar

from codegen.model.kernels import Call, StackValue, TensorMeta, ValueTag
from codegen.selection.models.contents import DamagedModel, ModelContents, ModelFile, operator_name
from codegen.selection.models.flatbuffer import Buffer, Table, mapped
from codegen.selection.requests import Origin

_T = TypeVar("_T")

# Field numbers, as TABLE_FIELD. A union takes two: its tag, then its value.
_PROGRAM_PLANS, _PROGRAM_CONSTANTS, _PROGRAM_DELEGATE_DATA, _PROGRAM_SEGMENTS = 1, 2, 3, 4
_PLAN_NAME, _PLAN_VALUES, _PLAN_CHAINS, _PLAN_OPERATORS, _PLAN_DELEGATES = 0, 2, 5, 6, 7
_CHAIN_INSTRUCTIONS, _TENSOR_DTYPE, _TENSOR_DIM_ORDER = 2, 0, 3
_KERNEL_CALL, _MOVE_CALL = 1, 3  # Tags of an instruction.

_TAGS = {tag.value: tag for tag in ValueTag}
_NUMBERS = (ValueTag.INT, ValueTag.BOOL, ValueTag.DOUBLE)
_TENSOR_LISTS = (ValueTag.TENSOR_LIST, ValueTag.OPTIONAL_TENSOR_LIST)
_GIVE_INTS = ("aten::sym_size.int", "aten::sym_numel")  # So their placeholder is of the right kind.
_BEYOND_ENUMS = 64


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
        for index, call in _Method(plan, names).calls() if with_calls else ():
            _item(calls_by_index, index)[call] = None
    by_name = {name: tuple(each) for name, each in calls.items()}
    return ModelContents(Origin.PROGRAM, list(calls), sorted(delegates), calls=by_name)


class _Method:
    """Reads the kernel calls of one execution plan."""

    def __init__(self, plan: Table, operators: list[str]) -> None:
        self._name = plan.string(_PLAN_NAME)
        self._values = plan.tables(_PLAN_VALUES)
        self._known: dict[int, StackValue] = {}
        self._calls: list[tuple[int, tuple[int, ...]]] = []
        self._moved_from: dict[int, list[int]] = {}
        for chain in plan.tables(_PLAN_CHAINS):
            for instruction in chain.tables(_CHAIN_INSTRUCTIONS):
                tag = instruction.number(0, "B")
                if tag == _KERNEL_CALL:
                    call = instruction.table(1)
                    self._calls.append((call.number(0, "i"), call.numbers(1, "i")))
                elif tag == _MOVE_CALL:
                    move = instruction.table(1)
                    self._moved_from.setdefault(move.number(1, "i"), []).append(move.number(0, "i"))
        self._results = {
            slots[-1]
            for index, slots in self._calls
            if slots and _item(operators, index) not in _GIVE_INTS
        }

    def calls(self) -> Iterator[tuple[int, Call]]:
        """Yields each call, with the index of its operator."""
        for operator, slots in self._calls:
            stack = tuple(map(self._stack_value, slots))
            tensors = [
                i for i, value in zip(slots, stack, strict=True) if value.tag is ValueTag.TENSOR
            ]
            yield operator, Call(tuple(map(self._meta, tensors)), stack, self._name)

    def _tag(self, index: int) -> ValueTag:
        tag = _TAGS.get(_item(self._values, index).number(0, "B"))
        if tag is None:
            raise DamagedModel("a value is of an unknown kind")
        return tag

    def _meta(self, index: int) -> TensorMeta:
        tensor = self._values[index].table(1)
        return TensorMeta(tensor.number(_TENSOR_DTYPE, "B"), tensor.numbers(_TENSOR_DIM_ORDER, "B"))

    def _stack_value(self, index: int) -> StackValue:
        if index not in self._known:
            tag, holders = self._tag(index), [index, *self._moved_from.get(index, ())]
            if tag in _TENSOR_LISTS:
                holders = [i for i in self._values[index].table(1).numbers(0, "i") if i != -1]
            dtypes = {self._meta(i).dtype for i in holders if self._tag(i) is ValueTag.TENSOR}
            is_written = index in self._results or index in self._moved_from
            is_computed = is_written and (tag in _NUMBERS or tag is ValueTag.NONE)
            number = self._values[index].table(1).number(0, "q") if tag is ValueTag.INT else 0
            number = max(-1, min(number, _BEYOND_ENUMS))
            self._known[index] = StackValue(tag, frozenset(dtypes), is_computed, number)
        return self._known[index]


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
