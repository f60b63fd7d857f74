"""The memory plan of a graph, as plain data."""

from collections.abc import Mapping
from typing import NamedTuple

from codegen.graph.values import Buffer, Storage

STATE = 0  # Stands for the state, where a memory id is expected. The exporter does not use id 0.


class MemoryPlan(NamedTuple):
    """The offset of each buffer in the arena or the state. The arena has a part for each of the
    exporter's memories, and a buffer stays in the memory that the exporter chose for it."""

    offsets: Mapping[Buffer, int]

    def size_of(self, memory: int) -> int:
        """Returns the bytes of one memory of the arena, or of STATE."""
        ends = (at + b.size for b, at in self.offsets.items() if memory_of(b) == memory)
        return max(ends, default=0)


def memory_of(buffer: Buffer) -> int | None:
    """Returns the memory in which a plan must put the buffer, or None if it needs no offset."""
    if buffer.is_in_arena:
        return buffer.memory_id
    return STATE if buffer.storage is Storage.STATE else None
