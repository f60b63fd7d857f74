"""ExecuTorch kernel libraries, and the calls that a program makes of them."""

from __future__ import annotations

import re
from typing import NamedTuple

from codegen.diagnostics import Position
from codegen.model.function import NativeFunction

# In the order of their numbers.
DTYPES = (
    "Byte", "Char", "Short", "Int", "Long", "Half", "Float", "Double", "ComplexHalf",
    "ComplexFloat", "ComplexDouble", "Bool", "QInt8", "QUInt8", "QInt32", "BFloat16", "QUInt4x2",
    "QUInt2x4", "Bits1x8", "Bits2x4", "Bits4x2", "Bits8", "Bits16", "Float8_e5m2",
    "Float8_e4m3fn", "Float8_e5m2fnuz", "Float8_e4m3fnuz", "UInt16", "UInt32", "UInt64",
)  # fmt: skip


class TensorMeta(NamedTuple):
    dtype: int
    dim_order: tuple[int, ...]

    def __str__(self) -> str:
        return f"{self.dtype};{','.join(map(str, self.dim_order))}"


Key = tuple[TensorMeta, ...]  # One item for each stack slot that holds a plain tensor.


def key_text(key: Key) -> str:
    return "v1/" + "|".join(map(str, key))


def parse_key(text: str) -> Key | None:
    """None for `default`, and for a key that this release does not understand."""
    item = r"[0-9]{1,2};(?:[0-9]{1,2}(?:,[0-9]{1,2})*)?"
    match = re.fullmatch(rf"v[0-9]+/({item}(?:\|{item})*)", text)
    if match is None:
        return None
    parts = [part.partition(";") for part in match[1].split("|")]
    return tuple(
        TensorMeta(int(dtype), tuple(int(dim) for dim in order.split(",") if dim))
        for dtype, _, order in parts
    )


class Kernel(NamedTuple):
    name: str  # As written, which is without `native`.
    key: Key | None  # None for the fallback, which takes every dtype and dim order.
    position: Position


class KernelEntry(NamedTuple):
    """What one library has for one operator."""

    function: NativeFunction
    kernels: tuple[Kernel, ...]
    position: Position


class Call(NamedTuple):
    """What is known of one call. A selector gives only the key, and a program the rest too."""

    key: Key
    is_from_program: bool = False
    list_dtypes: frozenset[int] = frozenset()
    numbers: tuple[tuple[int, int], ...] = ()  # Slot and dtype of each int, float and bool.
