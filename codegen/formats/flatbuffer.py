"""Reads FlatBuffers tables by field number, checking every offset.

The `flatbuffers` package checks no offsets, and the generator must not depend on that package.
"""

from __future__ import annotations

import mmap
from io import BytesIO
from struct import calcsize, unpack_from
from typing import BinaryIO

from codegen import limits
from codegen.formats.contents import DamagedModel

_TABLE_COST = 10  # Reading a table uses this much of limits.FLATBUFFER_ITEMS.


class Buffer:
    """Bytes that are read with bounds checks. A failed check raises DamagedModel."""

    def __init__(self, data: memoryview) -> None:
        self.data = data
        self.size = len(data)
        self._budget = limits.FLATBUFFER_ITEMS

    def part(self, start: int, size: int) -> Buffer:
        self.require(start, size)
        return Buffer(self.data[start : start + size])

    @property
    def root(self) -> Table:
        return Table(self, self.number("I", 0))

    def require(self, offset: int, length: int) -> None:
        if offset < 0 or offset + length > self.size:
            raise DamagedModel("it refers to data beyond its end")

    def number(self, code: str, offset: int) -> int:
        """Reads a little-endian number. `code` is its format character in `struct`."""
        self.require(offset, calcsize(code))
        value: int = unpack_from("<" + code, self.data, offset)[0]
        return value

    def spend(self, items: int) -> None:
        """Counts `items` towards the limit on items read, and raises DamagedModel past that limit.

        Tables can share children, so without a limit even a small file could take hours to read.
        """
        self._budget -= items
        if self._budget < 0:
            raise DamagedModel(f"it is past the limit of {limits.FLATBUFFER_ITEMS:,} entries")


def mapped(stream: BinaryIO) -> Buffer:
    """Memory-maps a file, so that only the pages that are accessed are read from disk."""
    if isinstance(stream, BytesIO):
        return Buffer(stream.getbuffer())
    return Buffer(memoryview(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)))


class Table:
    """A FlatBuffers table. Each method takes the number of a field."""

    def __init__(self, buffer: Buffer, offset: int) -> None:
        buffer.spend(_TABLE_COST)
        self._buffer = buffer
        self._offset = offset
        self._vtable = offset - buffer.number("i", offset)
        self._vtable_size = buffer.number("H", self._vtable)

    def _field(self, index: int) -> int | None:
        slot = 4 + 2 * index
        relative = self._buffer.number("H", self._vtable + slot) if slot < self._vtable_size else 0
        return self._offset + relative if relative else None

    def _target(self, index: int) -> int | None:
        place = self._field(index)
        return None if place is None else place + self._buffer.number("I", place)

    def number(self, index: int, code: str, default: int = 0) -> int:
        place = self._field(index)
        return default if place is None else self._buffer.number(code, place)

    def optional_table(self, index: int) -> Table | None:
        target = self._target(index)
        return None if target is None else Table(self._buffer, target)

    def table(self, index: int) -> Table:
        table = self.optional_table(index)
        if table is None:
            raise DamagedModel("a table is missing")
        return table

    def extent(self, index: int, item_size: int = 1) -> tuple[int, int]:
        """Returns a vector's start and length. It checks the bounds, but reads no element."""
        target = self._target(index)
        if target is None:
            return 0, 0
        length = self._buffer.number("I", target)
        self._buffer.require(target + 4, length * item_size)
        return target + 4, length

    def numbers(self, index: int, code: str) -> tuple[int, ...]:
        start, length = self.extent(index, calcsize(code))
        self._buffer.spend(length)
        return unpack_from(f"<{length}{code}", self._buffer.data, start)

    def string(self, index: int) -> str:
        return bytes(self.numbers(index, "B")).decode(errors="replace")

    def tables(self, index: int) -> list[Table]:
        start, _ = self.extent(index, 4)
        offsets = self.numbers(index, "I")
        return [Table(self._buffer, start + 4 * i + offset) for i, offset in enumerate(offsets)]
