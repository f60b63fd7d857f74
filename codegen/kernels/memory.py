"""The places of a method's tensors while its layers are made, and queries about windows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from codegen.graph.values import Buffer, Place, Storage, Tensor
from codegen.graph.windows import Window
from codegen.kernels.dtypes import SCALAR_TYPES, dtype_of
from codegen.model.program import Allocation

ALIGNMENT = 16
IN_THE_ARENA = Allocation(1, 0)
Array = NDArray[Any]


class Extent(NamedTuple):
    """The bytes of a buffer from a window's lowest element to its highest."""

    buffer: Buffer
    start: int
    stop: int

    def overlaps(self, other: "Extent") -> bool:
        is_same = self.buffer is other.buffer
        return is_same and max(self.start, other.start) < min(self.stop, other.stop)

    @property
    def is_whole(self) -> bool:
        return self.stop - self.start == self.buffer.size


class Memory:
    def __init__(self, places: Mapping[Tensor, Place]) -> None:
        self.places = dict(places)
        # For a tensor that has lost channels: the dimension, and the indices that it still has.
        self.kept_channels: dict[Tensor, tuple[int, Array]] = {}

    def scratch(self, sizes: Sequence[int], dtype: str, name: str = "scratch") -> Window:
        """Returns a new contiguous tensor in the arena."""
        return self._placed(self._tensor(name, sizes, dtype))

    def scratch_like(self, tensor: Tensor, dtype: str = "") -> Window:
        scalar_type = SCALAR_TYPES[dtype or dtype_of(tensor)]
        return self._placed(replace(tensor, name=f"{tensor.name}_copy", dtype=scalar_type))

    def mirrored(self, window: Window, mirror: Window) -> Window:
        """Returns the window on `mirror`, which has its buffer's elements in the same order."""
        offset = self._first_element(window) + mirror.span.start
        return window._replace(tensor=mirror.tensor, offset=offset)

    def view(self, window: Window, mirror: Array) -> Array:
        """Does what `mirrored` does, for an array of one dimension."""
        strides = [stride * mirror.itemsize for stride in window.strides]
        offset = self._first_element(window) * mirror.itemsize
        return np.ndarray(window.sizes, mirror.dtype, mirror, offset, strides)

    def _first_element(self, window: Window) -> int:
        return self.places[window.tensor].offset // window.tensor.element_size + window.offset

    def _placed(self, tensor: Tensor) -> Window:
        buffer = Buffer(Storage.TEMPORARY, tensor.nbytes, ALIGNMENT, IN_THE_ARENA)
        self.places[tensor] = Place(buffer)
        return Window.of(tensor)

    def constant(self, values: Array, name: str = "table") -> Window:
        tensor = self._tensor(name, values.shape, values.dtype.name)
        data = memoryview(values.astype(values.dtype.newbyteorder("<"), copy=False).tobytes())
        self.places[tensor] = Place(Buffer(Storage.CONSTANT, len(data), ALIGNMENT, data=data))
        return Window.of(tensor)

    def _tensor(self, name: str, sizes: Sequence[int], dtype: str) -> Tensor:
        order = tuple(range(len(sizes)))
        return Tensor(f"%{name}_{len(self.places)}", SCALAR_TYPES[dtype], tuple(sizes), order)

    def values(self, window: Window) -> Array | None:
        """Returns a constant's elements, or None if the window is not on a constant."""
        buffer, offset = self.places[window.tensor]
        if buffer.data is None or not window.numel:
            return None
        dtype, size = np.dtype(dtype_of(window)).newbyteorder("<"), window.tensor.element_size
        strides = [stride * size for stride in window.strides]
        return np.ndarray(window.sizes, dtype, buffer.data, offset + window.offset * size, strides)

    def buffer(self, window: Window) -> Buffer:
        return self.places[window.tensor].buffer

    def extent(self, window: Window) -> Extent:
        (buffer, offset), span = self.places[window.tensor], window.span
        size = window.tensor.element_size
        return Extent(buffer, offset + span.start * size, offset + span.stop * size)

    def overlap(self, first: Window, second: Window) -> bool:
        return self.extent(first).overlaps(self.extent(second))

    def fills_buffer(self, window: Window) -> bool:
        return self.extent(window).is_whole and window.is_dense

    def are_same(self, first: Window, second: Window) -> bool:
        """Whether two windows have the same element at each index."""
        return self.extent(first) == self.extent(second) and are_alike(first, second)

    def move(self, buffer: Buffer, to: Place) -> None:
        """Puts all the tensors of a buffer at another place."""
        moved = [(tensor, at.offset) for tensor, at in self.places.items() if at.buffer is buffer]
        self.places |= {tensor: to.shifted(offset) for tensor, offset in moved}


def are_alike(first: Window, second: Window) -> bool:
    """Whether two windows differ only in where they start."""
    if first.sizes != second.sizes or first.tensor.dtype != second.tensor.dtype:
        return False
    return first.broadcast(first.sizes).strides == second.broadcast(first.sizes).strides
