"""Infers whether methods share their state (mutable buffers), which a .pte does not record.

An export with `share_mutable_buffers` puts the state in the planned buffer with memory id 2, which
is equally large in every method. Other exports can have that layout, so tensors are compared too.
"""

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

from codegen.model.program import Method, Program, ProgramTensor

SHARED_MEMORY_ID = 2


class StateTensor(NamedTuple):
    method: str
    stored: ProgramTensor
    nbytes: int


class Sharing(NamedTuple):
    is_possible: bool = False  # Whether memory 2 holds state, laid out so that it can be shared.
    methods: frozenset[str] = frozenset()  # The methods whose state overlaps another method's.
    is_certain: bool = False  # Whether overlapping buffers have equal names, proving sharing.


def find_sharing(program: Program, all_state: Iterable[StateTensor]) -> Sharing:
    state = [
        each
        for each in all_state
        if each.stored.allocation and each.stored.allocation.memory_id == SHARED_MEMORY_ID
    ]
    if not (state and _has_shared_layout(program.methods)):
        return Sharing()
    pairs = [(a, b) for a, b in combinations(state, 2) if a.method != b.method and _overlap(a, b)]
    if any(_differ(a, b, program) for a, b in pairs):
        return Sharing()
    methods = frozenset(each.method for pair in pairs for each in pair)
    return Sharing(True, methods, any(a.stored.name and b.stored.name for a, b in pairs))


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


def _overlap(a: StateTensor, b: StateTensor) -> bool:
    assert a.stored.allocation and b.stored.allocation
    start_a, start_b = a.stored.allocation.offset, b.stored.allocation.offset
    return start_a < start_b + b.nbytes and start_b < start_a + a.nbytes


def _differ(a: StateTensor, b: StateTensor, program: Program) -> bool:
    """Returns whether two overlapping tensors are certainly different buffers."""
    if a.stored.name and b.stored.name:
        return a.stored.name != b.stored.name
    first, second = (
        (data := t.stored.data) and program.content[data.start : data.start + t.nbytes]
        for t in (a, b)
    )
    return bool(first or second) and (a.stored.allocation != b.stored.allocation or first != second)
