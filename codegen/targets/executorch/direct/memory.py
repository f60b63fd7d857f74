"""Lays out the arenas and the weights, and checks that each tensor lies inside them."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping
from enum import Enum
from functools import reduce
from operator import or_
from typing import NamedTuple

from codegen.model.program import Extent, Method, ProgramTensor
from codegen.targets.executorch.direct.refusals import CannotCompile, damaged
from codegen.targets.executorch.direct.state import SHARED_MEMORY_ID
from codegen.targets.executorch.direct.tensors import byte_count, element_size, label

MIN_ALIGNMENT, MAX_ALIGNMENT = 16, 128
_MAX_BYTES = 2**31 - 2**20  # Linkers can address only 2 GiB of static data.


class Place(Enum):
    """The memory that holds a tensor's data. The values are the names in DirectFrame.h."""

    NOWHERE = "Nowhere"
    ARENA = "Arena"
    WEIGHTS = "Weights"
    SHARED = "Shared"


class Location(NamedTuple):
    place: Place
    offset: int = 0


def alignment_of(offsets: Iterable[int]) -> int:
    """Returns the largest power of two that divides all the offsets, clamped to 16..128."""
    bits = reduce(or_, offsets, MAX_ALIGNMENT)
    return max(MIN_ALIGNMENT, bits & -bits)


def check_size(size: int, subject: str) -> None:
    if size > _MAX_BYTES:
        raise CannotCompile(f"{subject} {size:,} bytes, and the limit is 2 GiB")


def _aligned(offset: int, alignment: int) -> int:
    return -(-offset // alignment) * alignment


class Arena:
    """One block of memory that holds all the buffers in a method's memory plan, end to end."""

    def __init__(self, method: Method, alignment: int, has_shared: bool) -> None:
        self._sizes = method.buffer_sizes
        self._starts = [0, 0]
        for size in self._sizes[1:]:
            if size < 0:
                raise damaged("a planned buffer has a negative size")
            self._starts.append(_aligned(self._starts[-1] + size, alignment))
        self.size, self.alignment = self._starts[-1], alignment
        self._has_shared = has_shared and len(self._sizes) == SHARED_MEMORY_ID + 1
        self.shared_size = self.size - self._starts[SHARED_MEMORY_ID] if self._has_shared else 0

    def locate(self, tensor: ProgramTensor, index: int) -> Location:
        assert tensor.allocation
        buffer, offset = tensor.allocation
        if not 0 < buffer < len(self._sizes) or offset + byte_count(tensor) > self._sizes[buffer]:
            hint = "the model is damaged; export it again, or else change its memory planning"
            raise CannotCompile(f"{label(tensor, index)} lies outside the planned memory", hint)
        if offset % element_size(tensor):
            hint = "plan the memory with an alignment of at least its element's size"
            raise CannotCompile(f"{label(tensor, index)} is not aligned", hint)
        if self._has_shared and buffer == SHARED_MEMORY_ID:
            return Location(Place.SHARED, offset)
        return Location(Place.ARENA, self._starts[buffer] + offset)


def data_extent(tensor: ProgramTensor, index: int) -> Extent:
    """Returns where the file stores a constant, or a mutable buffer's initial value."""
    assert tensor.data
    if byte_count(tensor) > tensor.data.size:
        raise damaged(f"the data of {label(tensor, index)} is cut short")
    return Extent(tensor.data.start, byte_count(tensor))


class Weights:
    """An array with an aligned copy of each used byte range of the .pte. Overlaps are merged."""

    def __init__(self, content: memoryview, alignments: Mapping[Extent, int], padding: int) -> None:
        self.alignment = max([MIN_ALIGNMENT, *alignments.values()])
        runs: list[list[int]] = []  # The merged extents, each as [start, end, alignment].
        for (start, size), alignment in sorted(alignments.items()):
            if size and runs and start < runs[-1][1]:
                runs[-1][1:] = max(runs[-1][1], start + size), max(runs[-1][2], alignment)
            elif size:
                runs.append([start, start + size, alignment])
        self._starts = [start for start, _, _ in runs]
        self._offsets: list[int] = []
        pieces: list[bytes | memoryview] = []
        size = 0
        for start, end, alignment in runs:
            self._offsets.append(_aligned(size, alignment))
            pieces += [bytes(self._offsets[-1] - size), content[start:end]]
            size = self._offsets[-1] + end - start
        check_size(size, "its weights are")
        self.data = b"".join([*pieces, bytes(padding)])

    def offset_of(self, extent: Extent) -> int:
        if not extent.size:
            return 0
        run = bisect_right(self._starts, extent.start) - 1
        return self._offsets[run] + extent.start - self._starts[run]

    def locate(self, tensor: ProgramTensor, index: int) -> Location:
        offset = self.offset_of(data_extent(tensor, index))
        if offset % element_size(tensor):
            raise damaged(f"the data of {label(tensor, index)} is not aligned")
        return Location(Place.WEIGHTS, offset)
