"""Reads a whole ExecuTorch program, and checks each index and each extent in it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from codegen.formats import ethos_u, xnnpack
from codegen.formats import pte_fields as fields
from codegen.formats.contents import DamagedModel, operator_name
from codegen.formats.flatbuffer import Buffer, Table
from codegen.formats.pte_fields import item
from codegen.model.kernels import ValueTag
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


def read_program(buffer: Buffer) -> Program:
    return _Reader(buffer).program()


class _Reader:
    def __init__(self, buffer: Buffer) -> None:
        self._buffer, self._root = buffer, buffer.root
        root, start = self._root, fields.segments_start(buffer) or 0
        self._segments = [
            Extent(start + each.number(0, "Q"), each.number(1, "Q"))
            for each in root.tables(fields.PROGRAM_SEGMENTS)
        ]
        for segment in self._segments:
            buffer.require(segment.start if segment.size else 0, segment.size)
        self._inline_delegates = self._inline(fields.PROGRAM_DELEGATE_DATA)
        in_segment = root.optional_table(fields.PROGRAM_CONSTANT_SEGMENT)
        self._constants = self._parts(in_segment) or self._inline(fields.PROGRAM_CONSTANTS)
        mutable = root.tables(fields.PROGRAM_MUTABLE_SEGMENTS)
        self._initial_values = self._parts(mutable[0] if mutable else None)

    def _inline(self, field: int) -> list[Extent]:
        return [Extent(*each.extent(0)) for each in self._root.tables(field)]

    def _parts(self, table: Table | None) -> list[Extent]:
        """Returns what follows each offset into a segment. The first one is only a placeholder."""
        offsets = table.numbers(1, "Q") if table else ()
        if table is None or len(offsets) < 2:
            return []
        segment = item(self._segments, table.number(0, "I"))
        if max(offsets) > segment.size:
            raise DamagedModel("a tensor's data lies beyond its segment")
        return [Extent(segment.start + offset, segment.size - offset) for offset in offsets]

    def program(self) -> Program:
        methods = list(map(self._method, self._root.tables(fields.PROGRAM_PLANS)))
        named_data = {
            each.string(0): item(self._segments, each.number(1, "I"))
            for each in self._root.tables(fields.PROGRAM_NAMED_DATA)
        }
        return Program(methods, named_data, self._buffer.data)

    def _method(self, plan: Table) -> Method:
        values = list(map(self._value, plan.tables(fields.PLAN_VALUES)))
        for value in values:
            may_be_none = value.tag is ValueTag.OPTIONAL_TENSOR_LIST
            _indices(values, [index for index in value.items if index != -1 or not may_be_none])
        delegates = list(map(self._delegate, plan.tables(fields.PLAN_DELEGATES)))
        return Method(
            plan.string(fields.PLAN_NAME),
            values,
            _indices(values, plan.numbers(fields.PLAN_INPUTS, "i")),
            _indices(values, plan.numbers(fields.PLAN_OUTPUTS, "i")),
            list(_instructions(plan, values, delegates)),
            delegates,
            plan.numbers(fields.PLAN_BUFFER_SIZES, "q"),
        )

    def _value(self, value: Table) -> Value:
        tag = fields.tag_of(value)
        if tag is ValueTag.NONE:
            return Value(tag)
        table = value.table(1)
        match tag:
            case ValueTag.INT:
                return Value(tag, table.number(0, "q"))
            case ValueTag.BOOL:
                return Value(tag, bool(table.number(0, "B")))
            case ValueTag.DOUBLE:
                return Value(tag, float(table.number(0, "d")))
            case ValueTag.STRING:
                return Value(tag, text=bytes(table.numbers(0, "B")))
            case ValueTag.TENSOR:
                return Value(tag, tensor=self._tensor(table))
            case ValueTag.DOUBLE_LIST | ValueTag.BOOL_LIST:
                code = "d" if tag is ValueTag.DOUBLE_LIST else "?"
                return Value(tag, numbers=table.numbers(0, code))
            case _:
                return Value(tag, items=table.numbers(0, "q" if tag is ValueTag.INT_LIST else "i"))

    def _tensor(self, table: Table) -> ProgramTensor:
        allocation = data = None
        if planned := table.optional_table(fields.TENSOR_ALLOCATION):
            offset = planned.number(1, "I") | planned.number(2, "I") << 32
            allocation = Allocation(planned.number(0, "I"), offset)
        extra = table.optional_table(fields.TENSOR_EXTRA)
        is_external = bool(extra and extra.number(fields.EXTRA_LOCATION, "B"))
        if (index := table.number(fields.TENSOR_DATA, "I")) and not is_external:
            data = item(self._initial_values if allocation else self._constants, index)
        return ProgramTensor(
            table.number(fields.TENSOR_DTYPE, "B"),
            table.numbers(fields.TENSOR_SIZES, "i"),
            table.numbers(fields.TENSOR_DIM_ORDER, "B"),
            item(list(Dynamism), table.number(fields.TENSOR_DYNAMISM, "B")),
            allocation,
            data,
            table.number(fields.TENSOR_STORAGE_OFFSET, "i"),
            extra.string(fields.EXTRA_NAME) if extra else "",
            is_external,
            is_on_cpu=not (extra and extra.number(fields.EXTRA_DEVICE, "B")),
        )

    def _delegate(self, table: Table) -> Delegate:
        reference = table.table(1)
        blobs = self._segments if reference.number(0, "B") else self._inline_delegates
        specs = [(spec.string(0), Extent(*spec.extent(1))) for spec in table.tables(2)]
        backend, blob = table.string(0), item(blobs, reference.number(1, "I"))
        data = self._buffer.part(*blob)
        if backend == xnnpack.XNNPACK_BACKEND:
            return Delegate(backend, blob, specs, xnnpack.named_data_keys(data), temp_bytes=0)
        if backend == ethos_u.ETHOS_U_BACKEND:
            keys = ethos_u.named_data_keys(data)
            return Delegate(backend, blob, specs, keys, ethos_u.scratch_bytes(data))
        return Delegate(backend, blob, specs, [], temp_bytes=None)


def _indices(values: Sequence[Value], indices: Sequence[int]) -> tuple[int, ...]:
    for index in indices:
        item(values, index)
    return tuple(indices)


def _instructions(
    plan: Table, values: Sequence[Value], delegates: Sequence[Delegate]
) -> Iterator[Instruction]:
    operators = [
        OperatorName.split(operator_name(each.string(0), each.string(1)))
        for each in plan.tables(fields.PLAN_OPERATORS)
    ]
    earlier = 0
    for chain in plan.tables(fields.PLAN_CHAINS):
        instructions = chain.tables(fields.CHAIN_INSTRUCTIONS)
        for instruction in instructions:
            tag, table = instruction.number(0, "B"), instruction.table(1)
            first = table.number(0, "i")
            if tag == fields.KERNEL_CALL:
                yield KernelCall(item(operators, first), _indices(values, table.numbers(1, "i")))
            elif tag == fields.DELEGATE_CALL:
                item(delegates, first)
                yield DelegateCall(first, _indices(values, table.numbers(1, "i")))
            elif tag == fields.MOVE_CALL:
                yield Move(*_indices(values, [first, table.number(1, "i")]))
            elif tag == fields.JUMP_CALL:
                destination = item(range(len(instructions) + 1), table.number(1, "i"))
                yield JumpIfFalse(_indices(values, [first])[0], earlier + destination)
            elif tag == fields.FREE_CALL:
                yield Free(*_indices(values, [first]))
            else:
                raise DamagedModel("an instruction is of an unknown kind")
        earlier += len(instructions)
