"""Builds a method's graph instruction by instruction, without torch or a .pte file."""

from array import array
from math import prod
from textwrap import dedent

from codegen.graph.lifting.lifter import lift
from codegen.graph.passes.optimising import run_passes
from codegen.graph.printer import graph_text
from codegen.model.dtypes import ScalarType
from codegen.model.kernels import ValueTag
from codegen.model.program import (
    Allocation,
    Delegate,
    DelegateCall,
    Dynamism,
    Extent,
    JumpIfFalse,
    KernelCall,
    Method,
    Move,
    Program,
    ProgramTensor,
    Value,
)
from codegen.model.schema import FunctionSchema, OperatorName

CODES = {
    "Float": "f",
    "Double": "d",
    "Long": "q",
    "Int": "i",
    "Char": "b",
    "Bool": "B",
    "Byte": "B",
}
TAGS = {int: ValueTag.INT, bool: ValueTag.BOOL, float: ValueTag.DOUBLE}


class Slot(int):
    """An index into the method's table of values."""


class Builder:
    """Tensors take the first slots, so that they are %0, %1 and so on, in the order of creation."""

    def __init__(self, *schemas):
        self.tensors, self.others, self.instructions, self.delegates = [], [], [], []
        self.content, self.memories, self.inputs = bytearray(16), {1: 0}, []
        self.schemas = {each.name: each for each in map(FunctionSchema.parse, schemas)}

    def tensor(self, *sizes, dtype="Float", at=None, memory=1, order=None, **fields):
        """Adds a planned tensor. It gets new memory, or the address of the tensor `at`."""
        size = prod(sizes) * array(CODES[dtype]).itemsize
        place = Allocation(memory, self.memories.get(memory, 0))
        if at is not None:
            base, offset = at if isinstance(at, tuple) else (at, 0)
            place = self.tensors[base].allocation
            place = place._replace(offset=place.offset + offset)
        end = max(self.memories.get(place.memory_id, 0), place.offset + size)
        self.memories[place.memory_id] = end + -end % 16
        order = tuple(order or range(len(sizes)))
        fields = {"allocation": place, **fields}
        self.tensors.append(ProgramTensor(ScalarType[dtype], order, sizes, **fields))
        return Slot(len(self.tensors) - 1)

    def input(self, *sizes, **options):
        self.inputs.append(self.tensor(*sizes, **options))
        return self.inputs[-1]

    def dynamic(self, *sizes, **options):
        return self.tensor(*sizes, dynamism=Dynamism.BOUNDED, **options)

    def constant(self, *sizes, dtype="Float", values=None):
        """Adds a constant, which counts from 0 unless `values` are given."""
        data = array(CODES[dtype], range(prod(sizes)) if values is None else values).tobytes()
        extent = Extent(len(self.content), len(data))
        self.content += data + bytes(16 + -len(data) % 16)
        order = tuple(range(len(sizes)))
        self.tensors.append(ProgramTensor(ScalarType[dtype], order, sizes, data=extent))
        return Slot(len(self.tensors) - 1)

    def slot(self, value):
        if isinstance(value, Slot):
            return value
        if isinstance(value, list):
            items = tuple(map(self.slot, value))
            is_tensors = items and items[0] >= 0
            value = Value(ValueTag.TENSOR_LIST if is_tensors else ValueTag.INT_LIST, items=items)
        else:
            value = Value(ValueTag.NONE) if value is None else Value(TAGS[type(value)], value)
        self.others.append(value)
        return Slot(-len(self.others))  # Renumbered when the tensors are all known.

    def call(self, name, *stack):
        """Adds a call, and returns its result: the last argument, or the first if in place."""
        operator, slots = OperatorName.split(name), list(map(self.slot, stack))
        if operator.is_inplace or "out" in operator.overload:
            slots.append(slots[0 if operator.is_inplace else -1])
        self.instructions.append(KernelCall(operator, tuple(slots)))
        return stack[0] if operator.is_inplace else stack[-1]

    def like(self, tensor, **options):
        stored = self.tensors[tensor]
        return self.tensor(*stored.sizes, dtype=ScalarType(stored.dtype).name, **options)

    def relu(self, x, **options):
        return self.call("relu.out", x, self.like(x, **options))

    def clone(self, x, **options):
        return self.call("clone.out", x, None, self.like(x, **options))

    def permute(self, x, *order):
        result = self.tensor(*(self.tensors[x].sizes[each] for each in order))
        return self.call("permute_copy.out", x, list(order), result)

    def slice(self, x, dimension, start, end):
        sizes = list(self.tensors[x].sizes)
        sizes[dimension] = end - start
        return self.call("slice_copy.Tensor_out", x, dimension, start, end, 1, self.tensor(*sizes))

    def delegate(self, *stack, counts=None):
        self.instructions.append(DelegateCall(len(self.delegates), stack))
        self.delegates.append(Delegate("Npu", Extent(0, 0), (), (), 0, counts))

    def cond(self, condition, first, second, result):
        """Adds two branches as the exporter does. Each function returns its branch's result."""
        start = len(self.instructions)
        self.instructions.append(None)
        self.instructions += [Move(first(), result), None]
        middle = len(self.instructions)
        self.instructions.append(Move(second(), result))
        self.instructions[start] = JumpIfFalse(condition, middle)
        self.instructions[middle - 1] = JumpIfFalse(self.slot(False), len(self.instructions))
        return result

    def loop(self, count, body):
        """Adds a loop as the exporter does. `body` takes the counter."""
        start, counter, is_done = len(self.instructions), self.slot(0), self.slot(False)
        body(counter)
        self.call("executorch_prim::add.Scalar", counter, 1, counter)
        self.call("executorch_prim::eq.Scalar", counter, count, is_done)
        self.instructions.append(JumpIfFalse(is_done, start))
        self.call("executorch_prim::sub.Scalar", counter, count, counter)

    def method(self, *outputs, name="f"):
        def final(slot):
            return slot if slot >= 0 else len(self.tensors) - slot - 1

        def renumbered(each):
            if isinstance(each, Move):
                return Move(*map(final, each))
            if isinstance(each, JumpIfFalse):
                return each._replace(condition=final(each.condition))
            return each._replace(stack=tuple(map(final, each.stack)))

        values = [Value(ValueTag.TENSOR, tensor=each) for each in self.tensors]
        values += [each._replace(items=tuple(map(final, each.items))) for each in self.others]
        sizes = [self.memories.get(memory, 0) for memory in range(max(self.memories) + 1)]
        instructions, outputs = list(map(renumbered, self.instructions)), list(map(final, outputs))
        return Method(name, values, self.inputs, outputs, instructions, self.delegates, sizes)

    def lifted(self, *outputs, names="f", keeps_inputs=True):
        methods = [self.method(*outputs, name=name) for name in names]
        program = Program(methods, {}, memoryview(bytes(self.content)))
        # Small tensors can make the alignment look larger than the exporter's usual 16 bytes.
        padding = Method("padding", [], [], [], [], [], [0, 16])
        program = program._replace(methods=[*methods, padding] if len(names) == 1 else methods)
        lifted = lift(program, self.schemas.get, keeps_inputs)
        return lifted._replace(methods=lifted.methods[: len(names)])

    def graph(self, *outputs, **options):
        return self.lifted(*outputs, **options).methods[0].graph


def assert_text(graph, text):
    assert graph_text(graph) == dedent(text).strip() + "\n"


def assert_rewrites(rewrite, graph, before, after):
    """Checks a graph's text before and after a pass, and returns the verified result."""
    assert_text(graph, before)
    assert_text(result := run_passes(graph, [rewrite]), after)
    return result


def assert_keeps(rewrite, graph):
    assert graph_text(run_passes(graph, [rewrite])) == graph_text(graph)
