"""ExecuTorch kernel libraries, and the calls that a program makes of them."""

from __future__ import annotations

import re
from enum import Enum
from typing import NamedTuple

from codegen.diagnostics import Position


class TensorMeta(NamedTuple):
    dtype: int  # A ScalarType, or the number of one that a later release has added.
    dim_order: tuple[int, ...]

    def __str__(self) -> str:
        return f"{self.dtype:d};{','.join(map(str, self.dim_order))}"


KernelKey = tuple[TensorMeta, ...]  # One item for each stack slot that holds a plain tensor.


def key_text(key: KernelKey) -> str:
    return "v1/" + "|".join(map(str, key))


def parse_key(text: str) -> KernelKey | None:
    """Parses `v1/6;0,1|...`. Returns None for `default`, and for a form that is not known."""
    item = r"[0-9]{1,2};(?:[0-9]{1,2}(?:,[0-9]{1,2})*)?"
    match = re.fullmatch(rf"v[0-9]+/({item}(?:\|{item})*)", text)
    if match is None:
        return None
    parts = [part.partition(";") for part in match[1].split("|")]
    return tuple(
        TensorMeta(int(dtype), tuple(int(dim) for dim in order.split(",") if dim))
        for dtype, _, order in parts
    )


class LibraryKernel(NamedTuple):
    """One kernel of an entry in a kernel file."""

    name: str  # As written, which is without `native`.
    key: KernelKey | None  # None for the fallback, which takes every dtype and dim order.
    position: Position


class ValueTag(Enum):
    """What a program stores for a value, by the number of its tag in a .pte."""

    NONE = 1
    INT = 2
    BOOL = 3
    DOUBLE = 4
    TENSOR = 5
    STRING = 6
    INT_LIST = 7
    DOUBLE_LIST = 8
    BOOL_LIST = 9
    TENSOR_LIST = 10
    OPTIONAL_TENSOR_LIST = 11


class StackValue(NamedTuple):
    """One slot of a call in an ExecuTorch program."""

    tag: ValueTag
    dtypes: frozenset[int] = frozenset()  # Of a tensor, or of the tensors in a list.
    is_computed: bool = False  # An instruction writes it, so the tag is only a placeholder.
    number: int = 0  # Of an int, clamped to just beyond the range of every enum.


class LiteCall(NamedTuple):
    """A call in a lite-interpreter model, which stores only how many arguments it passes."""

    method: str
    argument_count: int


class Call(NamedTuple):
    """What is known of one call. A selector gives only the key, and a program the stack too."""

    key: KernelKey
    stack: tuple[StackValue, ...] | None = None
    method: str = ""
    has_only_dtypes: bool = False  # Then the key lists dtypes, and is not that of any kernel.
