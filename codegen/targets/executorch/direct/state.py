"""Infers whether methods share their state (mutable buffers), which a .pte does not record.

An export with `share_mutable_buffers` puts the state in the planned buffer with memory id 2, which
is equally large in every method. Other exports can have that layout, so tensors are compared too.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from codegen.model.program import Method, Program, ProgramTensor
from codegen.targets.executorch.direct.analysis import Analysis
from codegen.targets.executorch.direct.tensors import byte_count

SHARED_MEMORY_ID = 2


class Sharing(NamedTuple):
    is_possible: bool = False  # Whether the methods' memory plans allow them to share state.
    methods: frozenset[str] = frozenset()  # The methods whose state overlaps another method's.
    is_certain: bool = False  # Whether overlapping buffers have equal names, proving sharing.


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


def duplicated_buffer_names(program: Program, sharing: Sharing) -> list[str]:
    """Returns the names of the buffers that several methods use, each with a separate copy."""
    if sharing.is_possible:
        return []
    users: dict[str, set[str]] = {}
    for method in program.methods:
        for tensor in (value.tensor for value in method.values):
            if tensor and tensor.name and tensor.allocation:
                users.setdefault(tensor.name, set()).add(method.name)
    return sorted(name for name, methods in users.items() if len(methods) > 1)


def _has_shared_layout(methods: Sequence[Method]) -> bool:
    """Returns whether at least two methods have planned memory, and in each of them the last
    buffer has memory id 2 and the same non-zero size."""
    sizes = [tuple(m.buffer_sizes[SHARED_MEMORY_ID:]) for m in methods if m.buffer_sizes[1:]]
    return len(sizes) > 1 and len(set(sizes)) == 1 == len(sizes[0]) and sizes[0][0] > 0


def _state(analysis: Analysis) -> list[ProgramTensor]:
    """Returns the tensors in memory id 2 whose values may come from an earlier run."""
    written = set(analysis.method.inputs)  # The values that are set so far in this run.
    read_first: set[int] = set()
    for step in analysis.steps:
        has_outs = step.schema is None or bool(step.schema.outs)
        # `reads` includes out arguments, so an out tensor is an input only if it appears twice.
        written.update(i for i in step.overwrites if has_outs and step.reads.count(i) == 1)
        read_first.update(set(step.reads) - written)
        if step.sets is not None:
            written.add(step.sets)
    read_first.update(set(analysis.method.outputs) - written)
    tensors = [
        value.tensor
        for index, value in enumerate(analysis.values)
        if value.tensor and (value.tensor.name or value.tensor.data or index in read_first)
    ]
    tensors = [t for t in tensors if t.allocation and t.allocation.memory_id == SHARED_MEMORY_ID]
    # Leave out views of a buffer: they overlap it, and have neither a name nor an initial value.
    buffers = [tensor for tensor in tensors if tensor.name or tensor.data]
    return [t for t in tensors if t in buffers or not any(_overlap(t, b) for b in buffers)]


def _overlap(a: ProgramTensor, b: ProgramTensor) -> bool:
    assert a.allocation and b.allocation
    start_a, start_b = a.allocation.offset, b.allocation.offset
    return start_a < start_b + byte_count(b) and start_b < start_a + byte_count(a)


def _differ(a: ProgramTensor, b: ProgramTensor, program: Program) -> bool:
    """Returns whether two overlapping tensors are certainly different buffers."""
    if a.name and b.name:
        return a.name != b.name
    first, second = (
        t.data and program.content[t.data.start : t.data.start + byte_count(t)] for t in (a, b)
    )
    return bool(first or second) and (a.allocation != b.allocation or first != second)
