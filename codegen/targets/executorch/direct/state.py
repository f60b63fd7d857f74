"""Decides whether methods share their state, which a program does not record.

`share_mutable_buffers` gives every method a second memory of one size. So may a plan for two memory
banks, so that layout alone shows only that they may.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from codegen.model.program import Method, Program, ProgramTensor
from codegen.targets.executorch.direct.analysis import Analysis
from codegen.targets.executorch.direct.tensors import byte_count

SHARED_MEMORY_ID = 2


class Sharing(NamedTuple):
    is_possible: bool = False  # Then the second memory can be another instance's.
    methods: frozenset[str] = frozenset()  # Those whose state is where another method has some.
    is_certain: bool = False  # Whether the buffers' names show that they are the same.


def find_sharing(program: Program, analyses: Sequence[Analysis]) -> Sharing:
    if not _has_shared_layout(program.methods):
        return Sharing()
    state = [(each.method.name, tensor) for each in analyses for tensor in _state(each)]
    pairs = [
        (first, second)
        for first, second in combinations(state, 2)
        if first[0] != second[0] and _overlap(first[1], second[1])
    ]
    if any(_differ(a, b, program) for (_, a), (_, b) in pairs):
        return Sharing()
    methods = frozenset(method for pair in pairs for method, _ in pair)
    return Sharing(True, methods, any(a.name and b.name for (_, a), (_, b) in pairs))


def unshared_namesakes(program: Program, sharing: Sharing) -> list[str]:
    """Returns the names of buffers of which several methods each have their own."""
    users: dict[str, set[str]] = {}
    for method in program.methods:
        for tensor in (value.tensor for value in method.values):
            if tensor and tensor.name and tensor.allocation and not sharing.is_possible:
                users.setdefault(tensor.name, set()).add(method.name)
    return sorted(name for name, methods in users.items() if len(methods) > 1)


def _has_shared_layout(methods: Sequence[Method]) -> bool:
    sizes = [tuple(m.buffer_sizes[SHARED_MEMORY_ID:]) for m in methods if m.buffer_sizes[1:]]
    return len(sizes) > 1 and len(set(sizes)) == 1 == len(sizes[0]) and sizes[0][0] > 0


def _state(analysis: Analysis) -> list[ProgramTensor]:
    """Returns the tensors of the second memory whose values may come from an earlier run."""
    fresh, lasting = set(analysis.method.inputs), set[int]()
    for step in analysis.steps:
        has_outs = step.schema is None or bool(step.schema.outs)
        fresh.update(i for i in step.overwrites if has_outs and step.reads.count(i) == 1)
        lasting.update(set(step.reads) - fresh)
        fresh.update([] if step.sets is None else [step.sets])
    lasting.update(set(analysis.method.outputs) - fresh)
    tensors = [
        value.tensor
        for index, value in enumerate(analysis.values)
        if value.tensor and (value.tensor.name or value.tensor.data or index in lasting)
    ]
    tensors = [t for t in tensors if t.allocation and t.allocation.memory_id == SHARED_MEMORY_ID]
    # A view has neither the name nor the initial value of its buffer.
    buffers = [tensor for tensor in tensors if tensor.name or tensor.data]
    return [t for t in tensors if t in buffers or not any(_overlap(t, b) for b in buffers)]


def _overlap(a: ProgramTensor, b: ProgramTensor) -> bool:
    assert a.allocation and b.allocation
    start_a, start_b = a.allocation.offset, b.allocation.offset
    return start_a < start_b + byte_count(b) and start_b < start_a + byte_count(a)


def _differ(a: ProgramTensor, b: ProgramTensor, program: Program) -> bool:
    """Whether two tensors in one place are certainly not one buffer."""
    if a.name and b.name:
        return a.name != b.name
    first, second = (
        t.data and program.content[t.data.start : t.data.start + byte_count(t)] for t in (a, b)
    )
    return bool(first or second) and (a.allocation != b.allocation or first != second)
