"""ExecuTorch programs."""

from __future__ import annotations

from collections.abc import Iterator

from codegen.formats import pte_fields as fields
from codegen.formats.contents import (
    DamagedModel,
    Detail,
    ModelContents,
    ModelFile,
    operator_name,
)
from codegen.formats.flatbuffer import Buffer, Table, mapped
from codegen.formats.pte_fields import item
from codegen.model.kernels import Call, StackValue, TensorMeta, ValueTag
from codegen.model.origin import Origin

_NUMBERS = (ValueTag.INT, ValueTag.BOOL, ValueTag.DOUBLE)
_TENSOR_LISTS = (ValueTag.TENSOR_LIST, ValueTag.OPTIONAL_TENSOR_LIST)
_GIVE_INTS = ("aten::sym_size.int", "aten::sym_numel")  # So their placeholder is of the right kind.
_BEYOND_ENUMS = 64


def read_pte(file: ModelFile) -> ModelContents:
    return program_contents(mapped(file.stream), file.detail)


def read_bundled_program(file: ModelFile) -> ModelContents:
    """Reads the program of a .bpte, which also has test cases."""
    bundle = mapped(file.stream)
    return program_contents(bundle.part(*bundle.root.extent(fields.BUNDLE_PROGRAM)), file.detail)


def program_contents(buffer: Buffer, detail: Detail) -> ModelContents:
    if bytes(buffer.data[4:8]) != b"ET12":
        raise DamagedModel("what it holds is no ExecuTorch program")
    contents = _contents(buffer, detail >= Detail.CALLS)
    # Which core they were exported for shows only in the sizes of their tensors.
    has_cortex_m = any(name.startswith("cortex_m::") for name in contents.operators)
    if detail < (Detail.CALLS if has_cortex_m else Detail.PROGRAM):
        return contents
    from codegen.formats.pte_program import read_program

    return contents._replace(program=read_program(buffer.part(0, buffer.size)))


def _contents(buffer: Buffer, with_calls: bool) -> ModelContents:
    program = buffer.root
    _check_whole(buffer, program)
    calls: dict[str, dict[Call, None]] = {}
    delegates = set()
    for plan in program.tables(fields.PROGRAM_PLANS):
        names = [
            operator_name(op.string(0), op.string(1)) for op in plan.tables(fields.PLAN_OPERATORS)
        ]
        calls_by_index = [calls.setdefault(name, {}) for name in names]
        delegates |= {delegate.string(0) for delegate in plan.tables(fields.PLAN_DELEGATES)}
        for index, call in _Method(plan, names).calls() if with_calls else ():
            item(calls_by_index, index)[call] = None
    by_name = {name: tuple(each) for name, each in calls.items()}
    contents = ModelContents(Origin.PROGRAM, list(calls), sorted(delegates), calls=by_name)
    return contents._replace(has_inline_weights=len(program.tables(fields.PROGRAM_CONSTANTS)) > 1)


class _Method:
    """Reads the kernel calls of one execution plan."""

    def __init__(self, plan: Table, operators: list[str]) -> None:
        self._name = plan.string(fields.PLAN_NAME)
        self._values = plan.tables(fields.PLAN_VALUES)
        self._known: dict[int, StackValue] = {}
        self._calls: list[tuple[int, tuple[int, ...]]] = []
        self._moved_from: dict[int, list[int]] = {}
        for chain in plan.tables(fields.PLAN_CHAINS):
            for instruction in chain.tables(fields.CHAIN_INSTRUCTIONS):
                tag = instruction.number(0, "B")
                if tag == fields.KERNEL_CALL:
                    call = instruction.table(1)
                    self._calls.append((call.number(0, "i"), call.numbers(1, "i")))
                elif tag == fields.MOVE_CALL:
                    move = instruction.table(1)
                    self._moved_from.setdefault(move.number(1, "i"), []).append(move.number(0, "i"))
        self._results = {
            slots[-1]
            for index, slots in self._calls
            if slots and item(operators, index) not in _GIVE_INTS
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
        return fields.tag_of(item(self._values, index))

    def _meta(self, index: int) -> TensorMeta:
        tensor = self._values[index].table(1)
        return TensorMeta(
            tensor.number(fields.TENSOR_DTYPE, "B"), tensor.numbers(fields.TENSOR_DIM_ORDER, "B")
        )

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


def _check_whole(buffer: Buffer, program: Table) -> None:
    """Shows a file that is cut off in its weights, without reading them."""
    for field in (fields.PROGRAM_CONSTANTS, fields.PROGRAM_DELEGATE_DATA):
        for inline in program.tables(field):
            inline.extent(0)
    if (segments_start := fields.segments_start(buffer)) is not None:
        buffer.require(0, buffer.number("Q", 16))
        for segment in program.tables(fields.PROGRAM_SEGMENTS):
            if size := segment.number(1, "Q"):
                buffer.require(segments_start + segment.number(0, "Q"), size)
