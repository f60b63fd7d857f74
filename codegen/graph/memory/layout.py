"""Joins the memories of a plan into one block: the arena, then the state, then the shared state."""

from codegen.graph.lifting.lifter import LiftedMethod, LiftedProgram
from codegen.graph.lifting.sharing import SHARED_MEMORY_ID
from codegen.graph.memory.plan import STATE, MemoryPlan
from codegen.graph.values import aligned

_MIN_ALIGNMENT = 16  # Enough for every dtype.


class Layout:
    """Each part is padded so that the next is aligned. The last part is not."""

    def __init__(self, program: LiftedProgram, lifted: LiftedMethod, plan: MemoryPlan) -> None:
        self.alignment = max(program.alignment, _MIN_ALIGNMENT)
        exported = list(lifted.method.buffer_sizes)
        self.shared_bytes = 0
        if program.sharing.is_possible and exported[SHARED_MEMORY_ID:]:
            self.shared_bytes = exported.pop()
        # By memory id. Item 0 is unused, and a method with no memory still has id 1.
        self.memory_bytes = [0]
        for memory in range(1, max(2, len(exported))):
            size = plan.size_of(memory)
            self.memory_bytes.append(size and size + lifted.padding(memory))
        self.memory_starts = []
        self.arena_bytes = 0
        for size in self.memory_bytes:
            self.memory_starts.append(aligned(self.arena_bytes, self.alignment) if size else 0)
            self.arena_bytes = max(self.arena_bytes, self.memory_starts[-1] + size)
        self.state_bytes = plan.size_of(STATE)
        if self.state_bytes or self.shared_bytes:
            self.arena_bytes = aligned(self.arena_bytes, self.alignment)
        if self.shared_bytes:
            self.state_bytes = aligned(self.state_bytes, self.alignment)

    @property
    def total_bytes(self) -> int:
        return self.arena_bytes + self.state_bytes + self.shared_bytes
