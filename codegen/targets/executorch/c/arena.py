"""Lays out a model's one arena: the memory that its methods take turns in, and then the state."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from codegen.graph.memory.plan import STATE
from codegen.graph.passes.optimising import PlannedGraph
from codegen.graph.values import Buffer, Storage, Tensor, aligned
from codegen.kernels.memory import ALIGNMENT, IN_THE_ARENA
from codegen.targets.executorch.method_checks import check_size


class InitialValue(NamedTuple):
    offset: int
    tensor: Tensor
    data: Buffer


class Arena:
    def __init__(self, methods: Sequence[PlannedGraph], shares_state: bool) -> None:
        self._methods, self.offsets = methods, dict[Buffer, int]()
        self.size = max((plan.size_of(IN_THE_ARENA.memory_id) for _, plan in methods), default=0)
        self.state_start = aligned(self.size, ALIGNMENT)
        shared = None
        for graph, plan in methods:
            start = self._reserve(plan.size_of(STATE))
            for buffer, offset in plan.offsets.items():
                self.offsets[buffer] = offset if buffer.is_in_arena else start + offset
            # A method may hold the initial value of shared state that only the others use.
            buffers = dict.fromkeys(place.buffer for place in graph.places.values())
            for buffer in (each for each in buffers if each.storage is Storage.SHARED):
                if shared is None or not shares_state:
                    shared = self._reserve(buffer.size)
                self.offsets[buffer] = shared
        self.state_bytes = max(0, self.size - self.state_start)
        self.size = max(self.size, 1)  # C has no empty arrays.
        check_size(self.size, "its arena is")

    def _reserve(self, size: int) -> int:
        start = aligned(self.size, ALIGNMENT)
        self.size = start + size if size else self.size
        return start

    def initial_values(self) -> Iterator[InitialValue]:
        """Yields the state that does not start as zeros."""
        seen = set()
        for graph, _ in self._methods:
            for tensor, data in graph.initial_values.items():
                buffer, offset = graph.places[tensor]
                if buffer in self.offsets and data.data is not None and any(data.data):
                    if (at := self.offsets[buffer] + offset) not in seen:
                        yield InitialValue(at, tensor, data)
                    seen.add(at)
