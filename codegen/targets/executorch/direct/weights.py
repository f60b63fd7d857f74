"""Lays out the constant data of a model in one array."""

from bisect import bisect_right
from collections.abc import Iterable

from codegen.graph.lifting.lifter import MIN_WEIGHT_ALIGNMENT
from codegen.graph.values import Buffer, Place, aligned
from codegen.targets.executorch.method_checks import check_size


class Weights:
    """An array with the used parts of constant buffers. Parts that overlap are stored once."""

    def __init__(self, parts: Iterable[tuple[Place, int]], padding: int) -> None:
        """Takes the start and the size of each part. `padding` zero bytes follow the last."""
        by_buffer: dict[Buffer, set[tuple[int, int]]] = {}
        for (buffer, start), size in parts:
            if size:
                by_buffer.setdefault(buffer, set()).add((start, start + size))
        self.alignment = max([MIN_WEIGHT_ALIGNMENT, *(buffer.alignment for buffer in by_buffer)])
        # For each run of used bytes, its start in the buffer and its offset in the array.
        self._runs: dict[Buffer, list[tuple[int, int]]] = {buffer: [] for buffer in by_buffer}
        pieces: list[bytes | memoryview] = []
        size = 0
        for buffer, spans in by_buffer.items():
            assert buffer.data is not None
            for start, end in _merged(spans):
                offset = aligned(size, buffer.alignment)
                self._runs[buffer].append((start, offset))
                pieces += [bytes(offset - size), buffer.data[start:end]]
                size = offset + end - start
        check_size(size, "its weights are")
        self.data = b"".join([*pieces, bytes(padding)])

    def offset_of(self, place: Place, size: int) -> int:
        if not size:
            return 0
        runs = self._runs[place.buffer]
        start, offset = runs[bisect_right(runs, place.offset, key=lambda run: run[0]) - 1]
        return offset + place.offset - start


def _merged(spans: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    runs: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if runs and start < runs[-1][1]:
            runs[-1] = runs[-1][0], max(runs[-1][1], end)
        else:
            runs.append((start, end))
    return runs
