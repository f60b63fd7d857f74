"""Random methods give the same results after the passes, in an arena that is full of garbage.

The reference runs the instructions on one array for each tensor, and knows nothing of the graph.
"""

import os
import random
from itertools import accumulate

import numpy as np
import pytest

from codegen.graph.memory import planner
from codegen.graph.memory.layout import Layout
from codegen.graph.memory.plan import STATE, memory_of
from codegen.graph.memory.planner import plan_memory
from codegen.graph.nodes import Kind
from codegen.graph.passes.optimising import optimise
from codegen.graph.values import Items, Storage, Tensor, Variable, aligned
from codegen.model.program import Allocation, JumpIfFalse, Move
from tests.support.methods import Builder

FIRST_SEED = int(os.environ.get("FUZZ_SEED", 0))
PRIM_OPS = {"add": lambda a, b: a + b, "sub": lambda a, b: a - b, "eq": lambda a, b: a == b}
KERNELS = {
    "sin": lambda x: np.sin(3 * x + 1),
    "maximum": lambda a, b: a / 2 + b,  # Unlike the real one, it shows any change of an input.
    "any": lambda x: x.sum() * 1000 % 2 > 1,
    "clone": lambda x, _: x,
    "permute_copy": np.transpose,
    "slice_copy": lambda x, dimension, start, end, _: x.take(range(start, end), dimension),
    "cat": np.concatenate,
    "select_copy": lambda x, dimension, index: x.take(index, dimension),
}


def call(name, arguments):
    if name == "copy_":
        arguments[0][...] = arguments[1]
    elif name == "neg_":
        arguments[0][...] = 0.5 - arguments[0]
    elif name == "et_copy_index":
        arguments[0][arguments[2]] = arguments[1]
    elif name in PRIM_OPS:
        return PRIM_OPS[name](*arguments)
    else:
        arguments[-1][...] = KERNELS[name](*arguments[:-1])


def random_method(rng):
    """Every value is Float[4, 4]. Returns the builder and the outputs."""
    b = Builder()
    state, constants = b.tensor(4, 4), [b.constant(4, 4), b.constant(4, 4)]
    inputs = [b.input(4, 4), b.input(4, 4)]

    def new(name, *arguments, sizes=(4, 4)):
        return b.call(name, *arguments, b.tensor(*sizes, memory=rng.choice([1, 1, 1, 2])))

    def block(values, writable, depth):
        values, writable = list(values), list(writable)
        for _ in range(rng.randint(1, 14 >> depth)):
            x, y = rng.choice(values[-3:]), rng.choice(values)
            along, cut, kind = (
                rng.randrange(2),
                rng.randint(1, 3),
                rng.randrange(13 - depth // 2 * 2),
            )
            if kind == 0:
                result = new("sin.out", x)
            elif kind == 1:
                result = new("maximum.out", x, y)
            elif kind in (2, 3):
                result = new("clone.out", rng.choice([x, y]), None)
            elif kind in (4, 5):
                result = b.permute(x, 1, 0)
            elif kind == 6:
                parts = [b.slice(x, along, 0, cut), b.slice(rng.choice([x, y]), along, cut, 4)]
                result = new("cat.out", parts, along)
            elif kind == 7:
                both = new("cat.out", [x, y], along, sizes=(8 - 4 * along, 4 + 4 * along))
                start = rng.choice([0, 4, cut])
                result = b.slice(both, along, start, start + 4)
            elif kind in (8, 9):
                b.call("neg_", rng.choice(writable[-3:]))
                continue
            elif kind == 10:
                if (target := rng.choice(writable)) != x:
                    b.call("copy_", target, x, False)
                continue
            elif kind == 11:
                flag = b.call("any.all_out", y, b.tensor(dtype="Bool"))

                def branch():
                    return rng.choice(block(values, writable, depth + 1)[-2:])

                values.append(b.cond(flag, branch, branch, b.tensor(4, 4)))
                continue
            else:
                result = b.tensor(4, 4)

                def body(counter):
                    source = block(values, writable, depth + 1)[-1]
                    row = new("select_copy.int_out", source, 0, counter, sizes=(4,))
                    b.call("executorch_prim::et_copy_index.tensor", result, row, counter)  # noqa: B023

                b.loop(4, body)
            values.append(result)
            writable.append(result)
        return values

    values = block([*constants, state, *inputs], [state], 0)
    return b, [values[-1], rng.choice(values)]


def reference(method, content):
    """Returns a function that runs the method's instructions."""
    slots = []
    for value in method.values:
        if tensor := value.tensor:
            dtype = np.float32 if tensor.dtype == 6 else bool
            data = content[tensor.data.start :] if tensor.data else bytearray(512)
            slots.append(np.ndarray(tensor.sizes, dtype, data))
        else:
            slots.append(value.number)

    def operand(index):
        return [slots[item] for item in method.values[index].items] or slots[index]

    def run(inputs):
        for index, data in zip(method.inputs, inputs, strict=True):
            slots[index][...] = data
        position = 0
        while position < len(method.instructions):
            each, position = method.instructions[position], position + 1
            if isinstance(each, Move):
                slots[each.target] = slots[each.source]
            elif isinstance(each, JumpIfFalse):
                position = position if slots[each.condition] else each.destination
            elif each.operator.name == "et_copy_index":
                call(each.operator.name, list(map(operand, each.stack)))
            elif (
                result := call(each.operator.name, list(map(operand, each.stack[:-1])))
            ) is not None:
                slots[each.stack[-1]] = result
        return [slots[index].tobytes() for index in method.outputs]

    return run


def planned(graph, plan, rng):
    """Returns a function that runs the graph in its planned memory."""
    memories = {memory: bytearray(plan.size_of(memory)) for memory in range(3)}
    current = {}

    def operand(x):
        if isinstance(x, Items):
            return list(map(operand, x.items))
        if isinstance(x, Variable):
            return current.get(x, x.initial)
        if not isinstance(x, Tensor):
            return x
        if x not in graph.places:
            return current[x]
        (buffer, offset), dtype = graph.places[x], np.float32 if x.dtype == 6 else bool
        if buffer.storage is Storage.CONSTANT:
            return np.ndarray(x.sizes, dtype, buffer.data, offset)
        return np.ndarray(
            x.sizes, dtype, memories[memory_of(buffer)], plan.offsets[buffer] + offset
        )

    def run(inputs):
        for memory in memories.keys() - {STATE}:
            memories[memory][:] = rng.randbytes(len(memories[memory]))
        for tensor, data in zip(graph.inputs, inputs, strict=True):
            operand(tensor)[...] = data
        labels = {node.target: i for i, node in enumerate(graph.nodes) if node.kind is Kind.LABEL}
        position = 0
        while position < len(graph.nodes):
            node, position = graph.nodes[position], position + 1
            arguments = list(map(operand, node.arguments))
            if node.kind is Kind.MOVE:
                current[node.sets] = arguments[0]
            elif node.kind is Kind.JUMP:
                position = position if arguments[0] else labels[node.target]
            elif node.has_code:
                current[node.sets] = call(node.operator.name, arguments)
        if graph.keeps_inputs:
            assert all((operand(t) == x).all() for t, x in zip(graph.inputs, inputs, strict=True))
        return [operand(tensor).tobytes() for tensor in graph.outputs]

    return run


def reuse_addresses(builder, outputs):
    """Gives the builder's tensors a tight plan, as an exporter would."""
    graph = builder.graph(*outputs, keeps_inputs=False)
    plan = plan_memory(graph)
    ends = {memory: aligned(plan.size_of(memory), 16) for memory in builder.memories}
    places = {int(t.name[1:]): p for t, p in graph.places.items() if p.buffer.is_in_arena}
    for index, tensor in enumerate(builder.tensors):
        if tensor.allocation:
            memory = tensor.allocation.memory_id
            if index in places:
                offset = plan.offsets[places[index].buffer]
            else:  # State, or the result of a `cond`.
                offset, ends[memory] = ends[memory], ends[memory] + 64
            builder.tensors[index] = tensor._replace(allocation=Allocation(memory, offset))
    builder.memories = ends


def one_after_another(blocks):
    return list(accumulate((aligned(block.size, 16) for block in blocks), initial=0))[:-1]


@pytest.mark.parametrize("packs_badly", [False, True])
@pytest.mark.parametrize("keeps_inputs", [True, False])
def test_results_stay_the_same_in_no_more_memory(keeps_inputs, packs_badly, monkeypatch):
    calls = removed = 0
    for seed in range(FIRST_SEED, FIRST_SEED + int(os.environ.get("FUZZ_METHODS", 60))):
        rng, numbers = random.Random(seed), np.random.default_rng(seed)
        builder, outputs = random_method(rng)
        reuse_addresses(builder, outputs)
        program = builder.lifted(*outputs, keeps_inputs=keeps_inputs)
        with monkeypatch.context() as patch:
            if packs_badly:  # The limit must hold however good the packing is.
                patch.setattr(planner, "pack", one_after_another)
            (lifted,), (result,) = program.methods, optimise(program)
        expected, actual = reference(lifted.method, program.program.content), planned(*result, rng)
        for _ in range(3):
            inputs = numbers.random((2, 4, 4), np.float32)
            assert actual(inputs) == expected(inputs), seed
        limit = sum(builder.memories.values()) + keeps_inputs * inputs.nbytes
        assert Layout(program, lifted, result.plan).total_bytes <= limit, seed
        calls += len(lifted.graph.nodes)
        removed += len(lifted.graph.nodes) - len(result.graph.nodes)
    assert removed > calls / 5
