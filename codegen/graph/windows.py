"""A strided window on a tensor's data, and the ways to derive one window from another."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

from codegen.graph.values import Tensor


class Window(NamedTuple):
    """Some elements of a tensor, as in `torch.as_strided`. The numbers count elements."""

    tensor: Tensor
    sizes: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int = 0

    @staticmethod
    def of(tensor: Tensor) -> Window:
        return Window(tensor, tensor.sizes, tensor.strides)

    @property
    def rank(self) -> int:
        return len(self.sizes)

    @property
    def numel(self) -> int:
        return prod(self.sizes)

    @property
    def span(self) -> range:
        """The offsets from the lowest element to the highest."""
        if not self.numel:
            return range(0)
        reaches = [(n - 1) * stride for n, stride in zip(self.sizes, self.strides, strict=True)]
        low = self.offset + sum(reach for reach in reaches if reach < 0)
        return range(low, low + sum(map(abs, reaches)) + 1)

    @property
    def memory_order(self) -> list[int]:
        """The dimensions, from the longest stride to the shortest."""
        return sorted(range(self.rank), key=lambda dimension: -abs(self.strides[dimension]))

    @property
    def is_dense(self) -> bool:
        """Whether it has each element of its span exactly once, and no negative stride."""
        flat = self.permuted(self.memory_order).reshaped([self.numel])
        return flat is not None and (flat.strides == (1,) or self.numel < 2)

    def permuted(self, order: Sequence[int]) -> Window:
        sizes, strides = (tuple(each[i] for i in order) for each in (self.sizes, self.strides))
        return self._replace(sizes=sizes, strides=strides)

    def moved_last(self, *dimensions: int) -> Window:
        others = [each for each in range(self.rank) if each not in dimensions]
        return self.permuted([*others, *dimensions])

    def sliced(self, dimension: int, indices: range) -> Window:
        sizes, strides = list(self.sizes), list(self.strides)
        offset = self.offset + indices.start * strides[dimension]
        sizes[dimension] = len(indices)
        strides[dimension] *= indices.step if len(indices) > 1 else 1
        return Window(self.tensor, tuple(sizes), tuple(strides), offset)

    def selected(self, dimension: int, index: int) -> Window:
        others = [each for each in range(self.rank) if each != dimension]
        return self.sliced(dimension, range(index, index + 1)).permuted(others)

    def repeated(self, dimension: int, size: int = 1) -> Window:
        """Inserts a dimension along which the elements repeat."""
        sizes = (*self.sizes[:dimension], size, *self.sizes[dimension:])
        strides = (*self.strides[:dimension], 0, *self.strides[dimension:])
        return self._replace(sizes=sizes, strides=strides)

    def broadcast(self, sizes: Sequence[int]) -> Window:
        """Raises ValueError if the window cannot be broadcast to these sizes."""
        added = len(sizes) - self.rank
        if added < 0 or any(
            a not in (1, b) for a, b in zip(self.sizes, sizes[added:], strict=True)
        ):
            raise ValueError("the sizes do not broadcast")
        kept = (stride * (n != 1) for n, stride in zip(self.sizes, self.strides, strict=True))
        return self._replace(sizes=tuple(sizes), strides=(*[0] * added, *kept))

    def reshaped(self, sizes: Sequence[int]) -> Window | None:
        """Returns what `Tensor.view` would, or None if no strides give these sizes."""
        if prod(sizes) != self.numel:
            return None
        runs = joined_dimensions(self.sizes, self.strides)
        strides = []
        for size in reversed(sizes):
            if size == 1 or not self.numel:
                strides.append(0)
                continue
            left, stride = runs.pop()
            if left % size:
                return None
            strides.append(stride)
            runs += [(left // size, stride * size)] if left > size else []
        return self._replace(sizes=tuple(sizes), strides=tuple(strides[::-1]))


def joined_dimensions(sizes: Sequence[int], strides: Sequence[int]) -> list[tuple[int, int]]:
    """Returns the fewest sizes with their strides. Dimensions that are evenly spaced become one."""
    runs: list[tuple[int, int]] = []
    for size, stride in zip(sizes, strides, strict=True):
        if size > 1:
            is_joined = runs and runs[-1][1] == size * stride
            runs.append((size * runs.pop()[0] if is_joined else size, stride))
    return runs
