"""Collects a model's constants into C arrays, in the order of their first use."""

from collections.abc import Iterable
from hashlib import sha256
from typing import NamedTuple
from zlib import crc32

import numpy as np

from codegen.graph.values import Buffer
from codegen.kernels.memory import Array, Extent
from codegen.lang.c.expressions import C_TYPES
from codegen.targets.executorch.c_arrays import initialiser_lines
from codegen.targets.executorch.method_checks import check_size

# Compilers need seconds and gigabytes for millions of numbers, but read a string quickly.
_MOST_BYTES_AS_NUMBERS = 2 << 20
_BYTES_IN_A_LINE = 256


class WeightRow(NamedTuple):
    name: str
    dtype: str
    data: memoryview

    @property
    def type(self) -> str:
        return C_TYPES[self.dtype]

    @property
    def length(self) -> int:
        return len(self.data) // np.dtype(self.dtype).itemsize

    @property
    def values(self) -> Array:
        return np.frombuffer(self.data, np.dtype(self.dtype).newbyteorder("<"))

    def numbers(self) -> list[str]:
        """Returns the lines of its initialiser."""
        return initialiser_lines(self.values)

    def string(self) -> str:
        """Returns its bytes as the lines of a string literal."""
        escapes = np.array([b"\\%03o" % byte for byte in range(256)], "S4").view("u4")
        text = escapes[np.frombuffer(self.data, "u1")].tobytes().decode("ascii")
        step = 4 * _BYTES_IN_A_LINE
        return '"' + '"\n"'.join(text[i : i + step] for i in range(0, len(text), step)) + '"'


class Weights:
    """Has an array for the used part of each constant. Equal arrays are stored once."""

    def __init__(self, prefix: str, used: Iterable[tuple[Extent, str]]) -> None:
        """`used` has the bytes of each use, with their dtype."""
        parts: dict[tuple[Buffer, str], range] = {}
        for (buffer, start, stop), dtype in used:
            old = parts.get((buffer, dtype), range(start, stop))
            parts[buffer, dtype] = range(min(start, old.start), max(stop, old.stop))
        rows: dict[tuple[bytes, str], WeightRow] = {}
        self._places = {}
        for (buffer, dtype), part in parts.items():
            assert buffer.data is not None
            row = WeightRow(f"{prefix}_{len(rows)}", dtype, buffer.data[part.start : part.stop])
            self._places[buffer, dtype] = (
                rows.setdefault((sha256(row.data).digest(), dtype), row),
                part,
            )
        self.rows = list(rows.values())
        self.size = sum(len(row.data) for row in self.rows)
        self.are_strings = self.size > _MOST_BYTES_AS_NUMBERS
        check_size(self.size, "its weights are")

    def checksum(self) -> int:
        """Returns the CRC-32 of the arrays, as they are once compiled."""
        crc = 0
        for row in self.rows:
            values = row.values
            if values.dtype.kind == "f" and not self.are_strings:
                values = np.where(np.isnan(values), values.dtype.type("nan"), values)
            crc = crc32(values.tobytes(), crc)
        return crc

    def row(self, extent: Extent, dtype: str) -> WeightRow:
        return self._places[extent.buffer, dtype][0]

    def address(self, extent: Extent, dtype: str) -> str:
        """Returns the C expression for the first element of a use."""
        row, part = self._places[extent.buffer, dtype]
        index = (extent.start - part.start) // np.dtype(dtype).itemsize
        return row.name + ".values" * self.are_strings + (f" + {index}" if index else "")
