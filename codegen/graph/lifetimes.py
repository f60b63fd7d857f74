"""Finds the nodes between which each buffer must keep its contents."""

from dataclasses import dataclass, field

from codegen.graph.flow import loops
from codegen.graph.nodes import Graph
from codegen.graph.values import Buffer, Storage, tensors_in


@dataclass
class Lifetime:
    """Each int is a position in `Graph.nodes`; -1 is before the run, and `len(nodes)` after it."""

    first: int
    last: int
    reads: list[int] = field(default_factory=list)
    changes: list[int] = field(default_factory=list)
    is_output: bool = False

    @property
    def span(self) -> range:
        return range(self.first, self.last + 1)

    def cover(self, first: int, last: int) -> None:
        self.first, self.last = min(self.first, first), max(self.last, last)


def lifetimes(graph: Graph) -> dict[Buffer, Lifetime]:
    """Returns the lifetime of each buffer in use. Using an alias uses all its referents."""
    end = len(graph.nodes)
    found = {buffer: Lifetime(end, -1) for buffer in graph.buffers}
    for position, node in enumerate(graph.nodes):
        for buffer in {buffer for value in node.values for buffer in graph.buffers_of(value)}:
            found[buffer].cover(position, position)
        for buffer in {buffer for value in node.reads for buffer in graph.buffers_of(value)}:
            found[buffer].reads.append(position)
        for buffer in {buffer for tensor in node.changes for buffer in graph.buffers_of(tensor)}:
            found[buffer].changes.append(position)
    for tensor in tensors_in(graph.outputs):
        for buffer in graph.buffers_of(tensor):
            found[buffer].cover(end, end)
            found[buffer].is_output = True
    all_loops = loops(graph.nodes)
    for buffer, lifetime in found.items():
        if buffer.storage is Storage.INPUT and not graph.keeps_inputs:
            lifetime.cover(-1, -1)
        elif buffer.storage is not Storage.TEMPORARY:
            lifetime.cover(-1, end)
        _cover_loops(lifetime, all_loops)
    return found


def _cover_loops(lifetime: Lifetime, all_loops: list[range]) -> None:
    """Extends a lifetime over each loop in which the buffer may pass from one iteration on."""
    is_written_first = lifetime.changes[:1] == [lifetime.first]
    before = None
    while before != lifetime.span:
        before = lifetime.span
        for loop in all_loops:
            is_local = is_written_first and lifetime.first in loop and lifetime.last in loop
            if lifetime.first < loop.stop and loop.start <= lifetime.last and not is_local:
                lifetime.cover(loop.start, loop[-1])
