"""Reads ExecuTorch programs (.pte and .bpte), and checks each index and byte range that it uses.

It decodes only what the requested `Detail` needs. So operators can be selected from a program whose
other parts this reader does not understand.
"""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property, partial
from typing import TypeVar

from codegen.formats.contents import DamagedModel, Detail, ModelContents, ModelFile, operator_name
from codegen.formats.delegate_blobs import blob_facts
from codegen.formats.flatbuffer import Buffer, Table, mapped
from codegen.model.calls import describe_calls
from codegen.model.kernels import Call, ValueTag
from codegen.model.origin import Origin
from codegen.model.program import (
    Allocation,
    Delegate,
    DelegateCall,
    Dynamism,
    Extent,
    Free,
    Instruction,
    JumpIfFalse,
    KernelCall,
    Method,
    Move,
    Program,
    ProgramTensor,
    Value,
)
from codegen.model.schema import OperatorName

_T = TypeVar("_T")

# Field numbers in ExecuTorch's program.fbs, as _<table>_<field>. A union is two fields: tag, value.
_PROGRAM_PLANS, _PROGRAM_CONSTANTS, _PROGRAM_DELEGATE_DATA, _PROGRAM_SEGMENTS = 1, 2, 3, 4
_PROGRAM_CONSTANT_SEGMENT, _PROGRAM_MUTABLE_SEGMENTS, _PROGRAM_NAMED_DATA = 5, 6, 7
_PLAN_NAME, _PLAN_VALUES, _PLAN_INPUTS, _PLAN_OUTPUTS, _PLAN_CHAINS = 0, 2, 3, 4, 5
_PLAN_OPERATORS, _PLAN_DELEGATES, _PLAN_BUFFER_SIZES = 6, 7, 8
_CHAIN_INSTRUCTIONS = _BUNDLE_PROGRAM = 2
_TENSOR_DTYPE, _TENSOR_STORAGE_OFFSET, _TENSOR_SIZES, _TENSOR_DIM_ORDER = 0, 1, 2, 3
_TENSOR_DATA, _TENSOR_ALLOCATION, _TENSOR_DYNAMISM, _TENSOR_EXTRA = 5, 6, 8, 9
_EXTRA_NAME, _EXTRA_LOCATION, _EXTRA_DEVICE = 1, 2, 3

_KERNEL_CALL, _DELEGATE_CALL, _MOVE, _JUMP, _FREE = 1, 2, 3, 4, 5  # The tags of instructions.
_VALUE_TAGS = {tag.value: tag for tag in ValueTag}
_HEADER_PROGRAM_SIZE, _HEADER_SEGMENTS_START = 16, 24  # Offsets in a file with an extended header.


def read_pte(file: ModelFile) -> ModelContents:
    return program_contents(mapped(file.stream), file.detail)


def read_bundled_program(file: ModelFile) -> ModelContents:
    """Reads the program in a .bpte, which bundles a program with test cases."""
    bundle = mapped(file.stream)
    return program_contents(bundle.part(*bundle.root.extent(_BUNDLE_PROGRAM)), file.detail)


def program_contents(buffer: Buffer, detail: Detail) -> ModelContents:
    if bytes(buffer.data[4:8]) != b"ET12":
        raise DamagedModel("its content is not an ExecuTorch program")
    data, plans = _DataLayout(buffer), buffer.root.tables(_PROGRAM_PLANS)
    operators = [name for plan in plans for name in _operator_names(plan)]
    backends = {each.string(0) for plan in plans for each in plan.tables(_PLAN_DELEGATES)}
    # targets/executorch/cortex_m.py checks these calls' tensor sizes, so decode everything.
    if detail is Detail.CALLS and any(name.startswith("cortex_m::") for name in operators):
        detail = Detail.PROGRAM
    calls: dict[str, dict[Call, None]] = {name: {} for name in operators}  # Ordered sets.
    methods, has_moves = [], False
    if detail >= Detail.CALLS:
        for plan in plans:
            reader = _MethodReader(plan, data, detail)
            for operator, call in describe_calls(reader.name, reader.instructions, reader.value):
                calls.setdefault(operator.qualified, {})[call] = None
            has_moves |= any(isinstance(each, Move) for each in reader.instructions)
            if detail is Detail.PROGRAM:
                methods.append(reader.method())
    return ModelContents(
        Origin.PROGRAM,
        operators,
        sorted(backends),
        calls={name: tuple(distinct) for name, distinct in calls.items()},
        program=Program(methods, data.named(), buffer.data) if detail is Detail.PROGRAM else None,
        read_program=partial(_whole_program, buffer),
        has_moves=has_moves,
        has_inline_weights=len(data.inline_constants) > 1,
    )


def _whole_program(buffer: Buffer) -> Program:
    program = program_contents(buffer, Detail.PROGRAM).program
    assert program
    return program


def _operator_names(plan: Table) -> list[str]:
    return [operator_name(op.string(0), op.string(1)) for op in plan.tables(_PLAN_OPERATORS)]


def _item(items: Sequence[_T], index: int) -> _T:
    if not 0 <= index < len(items):
        raise DamagedModel("an instruction has an index that is out of range")
    return items[index]


class _DataLayout:
    """Locates a program's weights and delegate data. It detects truncation without reading them."""

    def __init__(self, buffer: Buffer) -> None:
        self.buffer, self._root = buffer, buffer.root
        self.inline_constants = self._inline(_PROGRAM_CONSTANTS)
        self.inline_blobs = self._inline(_PROGRAM_DELEGATE_DATA)
        start = 0
        if bytes(buffer.data[8:12]) == b"eh00":  # The magic of the extended header.
            buffer.require(0, buffer.number("Q", _HEADER_PROGRAM_SIZE))
            start = buffer.number("Q", _HEADER_SEGMENTS_START)
        self.segments = [
            Extent(start + each.number(0, "Q"), each.number(1, "Q"))
            for each in self._root.tables(_PROGRAM_SEGMENTS)
        ]
        for segment in self.segments:
            if segment.size:
                buffer.require(*segment)

    @cached_property
    def constants(self) -> list[Extent]:
        """The data of constant tensors, by a tensor's data index. Index 0 is a placeholder."""
        table = self._root.optional_table(_PROGRAM_CONSTANT_SEGMENT)
        return self._subsegments(table) or self.inline_constants

    @cached_property
    def initial_values(self) -> list[Extent]:
        """The initial values of mutable buffers, indexed like `constants`."""
        tables = self._root.tables(_PROGRAM_MUTABLE_SEGMENTS)
        return self._subsegments(tables[0] if tables else None)

    def named(self) -> dict[str, Extent]:
        entries = self._root.tables(_PROGRAM_NAMED_DATA)
        return {each.string(0): _item(self.segments, each.number(1, "I")) for each in entries}

    def _inline(self, field: int) -> list[Extent]:
        return [Extent(*each.extent(0)) for each in self._root.tables(field)]

    def _subsegments(self, table: Table | None) -> list[Extent]:
        """Returns the byte range from each offset in `table` to the end of the segment it names."""
        offsets = table.numbers(1, "Q") if table else ()
        if table is None or len(offsets) < 2:
            return []
        segment = _item(self.segments, table.number(0, "I"))
        if max(offsets) > segment.size:
            raise DamagedModel("a tensor's data lies beyond its segment")
        return [Extent(segment.start + offset, segment.size - offset) for offset in offsets]


class _MethodReader:
    """Decodes one method, such as `forward`, which program.fbs calls an execution plan.

    For `Detail.CALLS` it decodes only the kernel calls and moves, only the values that are asked
    for, and only the dtype and dim order of a tensor.
    """

    def __init__(self, plan: Table, data: _DataLayout, detail: Detail) -> None:
        self._plan, self._data, self._only_calls = plan, data, detail is Detail.CALLS
        self._operators = list(map(OperatorName.split, _operator_names(plan)))
        self._delegates = plan.tables(_PLAN_DELEGATES)
        self._values = plan.tables(_PLAN_VALUES)
        self.value = cache(self._decode_value)
        self.name = plan.string(_PLAN_NAME)
        self.instructions = list(self._instructions())

    def method(self) -> Method:
        values = [self.value(index) for index in range(len(self._values))]
        for value in values:
            may_hold_none = value.tag is ValueTag.OPTIONAL_TENSOR_LIST
            self._value_indices(*(i for i in value.items if i != -1 or not may_hold_none))
        return Method(
            self.name,
            values,
            self._value_indices(*self._plan.numbers(_PLAN_INPUTS, "i")),
            self._value_indices(*self._plan.numbers(_PLAN_OUTPUTS, "i")),
            self.instructions,
            list(map(self._delegate, self._delegates)),
            self._plan.numbers(_PLAN_BUFFER_SIZES, "q"),
        )

    def _value_indices(self, *indices: int) -> tuple[int, ...]:
        """Returns the indices, after checking that each is the index of a value."""
        if indices:
            _item(self._values, min(indices))
            _item(self._values, max(indices))
        return indices

    def _instructions(self) -> Iterator[Instruction]:
        """Yields the instructions of all chains (instruction lists) as one sequence."""
        start = 0  # The index of this chain's first instruction. Stored jumps are relative to it.
        for chain in self._plan.tables(_PLAN_CHAINS):
            instructions = chain.tables(_CHAIN_INSTRUCTIONS)
            destinations = range(start, start + len(instructions) + 1)
            for instruction in instructions:
                tag = instruction.number(0, "B")
                if tag in (_KERNEL_CALL, _MOVE) or not self._only_calls:
                    yield self._instruction(tag, instruction.table(1), destinations)
            start += len(instructions)

    def _instruction(self, tag: int, table: Table, destinations: range) -> Instruction:
        first, checked = table.number(0, "i"), self._value_indices
        if tag == _KERNEL_CALL:
            return KernelCall(_item(self._operators, first), checked(*table.numbers(1, "i")))
        if tag == _DELEGATE_CALL:
            _item(self._delegates, first)
            return DelegateCall(first, checked(*table.numbers(1, "i")))
        if tag == _MOVE:
            return Move(*checked(first, table.number(1, "i")))
        if tag == _JUMP:
            return JumpIfFalse(checked(first)[0], _item(destinations, table.number(1, "i")))
        if tag == _FREE:
            return Free(*checked(first))
        raise DamagedModel("an instruction is of an unknown kind")

    def _decode_value(self, index: int) -> Value:
        value = _item(self._values, index)
        tag = _VALUE_TAGS.get(value.number(0, "B"))
        if tag is None:
            raise DamagedModel("a value is of an unknown kind")
        if tag is ValueTag.NONE:
            return Value(tag)
        table = value.table(1)
        match tag:
            case ValueTag.TENSOR:
                return Value(tag, tensor=self._tensor(table))
            case ValueTag.INT:
                return Value(tag, table.number(0, "q"))
            case ValueTag.BOOL:
                return Value(tag, bool(table.number(0, "B")))
            case ValueTag.DOUBLE:
                return Value(tag, float(table.number(0, "d")))
            case ValueTag.STRING:
                return Value(tag, text=bytes(table.numbers(0, "B")))
            case ValueTag.DOUBLE_LIST:
                return Value(tag, numbers=table.numbers(0, "d"))
            case ValueTag.BOOL_LIST:
                return Value(tag, numbers=table.numbers(0, "?"))
        return Value(tag, items=table.numbers(0, "q" if tag is ValueTag.INT_LIST else "i"))

    def _tensor(self, table: Table) -> ProgramTensor:
        dtype, dim_order = table.number(_TENSOR_DTYPE, "B"), table.numbers(_TENSOR_DIM_ORDER, "B")
        if self._only_calls:
            return ProgramTensor(dtype, dim_order)
        allocation = data = None
        if planned := table.optional_table(_TENSOR_ALLOCATION):
            offset = planned.number(1, "I") | planned.number(2, "I") << 32
            allocation = Allocation(planned.number(0, "I"), offset)
        extra = table.optional_table(_TENSOR_EXTRA)
        is_external = bool(extra and extra.number(_EXTRA_LOCATION, "B"))
        if (index := table.number(_TENSOR_DATA, "I")) and not is_external:
            data = _item(self._data.initial_values if allocation else self._data.constants, index)
        return ProgramTensor(
            dtype,
            dim_order,
            table.numbers(_TENSOR_SIZES, "i"),
            _item(list(Dynamism), table.number(_TENSOR_DYNAMISM, "B")),
            allocation,
            data,
            table.number(_TENSOR_STORAGE_OFFSET, "i"),
            extra.string(_EXTRA_NAME) if extra else "",
            is_external,
            is_on_cpu=not (extra and extra.number(_EXTRA_DEVICE, "B")),
        )

    def _delegate(self, table: Table) -> Delegate:
        backend, reference = table.string(0), table.table(1)
        blobs = self._data.segments if reference.number(0, "B") else self._data.inline_blobs
        extent = _item(blobs, reference.number(1, "I"))
        blob = self._data.buffer.part(*extent)
        specs = [(spec.string(0), Extent(*spec.extent(1))) for spec in table.tables(2)]
        return Delegate(backend, extent, specs, *blob_facts(backend, blob))
