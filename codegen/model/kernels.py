"""The kernels of ExecuTorch kernel libraries, their keys, and the calls that models make."""

import re
from enum import Enum
from typing import NamedTuple

from codegen.diagnostics import Position


class TensorMeta(NamedTuple):
    """One tensor's part of a kernel key."""

    dtype: int  # A ScalarType, or the number of a dtype that a later release has added.
    dim_order: tuple[int, ...]

    def __str__(self) -> str:
        return f"{self.dtype:d};{','.join(map(str, self.dim_order))}"


KernelKey = tuple[TensorMeta, ...]  # One item for each stack slot that holds a single tensor.


def key_text(key: KernelKey) -> str:
    return "v1/" + "|".join(map(str, key))


def parse_key(text: str) -> KernelKey | None:
    """Parses `v1/6;0,1|...`. Returns None for `default`, and for any unknown form."""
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
    name: str  # As spelled in the YAML, without the `native` namespace that generated C++ adds.
    key: KernelKey | None  # None for the fallback, which takes every dtype and dim order.
    position: Position


class ValueTag(Enum):
    """The kind of a value in a program. The numbers are the tags in a .pte."""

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


NUMBER_TAGS = frozenset({ValueTag.INT, ValueTag.BOOL, ValueTag.DOUBLE})


class StackValue(NamedTuple):
    """What is known before run time about one stack slot of a call in an ExecuTorch program."""

    tag: ValueTag
    dtypes: frozenset[int] = frozenset()  # The dtypes of the tensors that the slot can hold.
    # Whether the slot starts as a number or None, and an instruction overwrites it at run time.
    is_computed: bool = False  # If so, the new value's type may differ from `tag`.
    number: int = 0  # An int's value, clamped to -1..64: it is only checked as an enum value.


class LiteCall(NamedTuple):
    """A call in a lite-interpreter model, which stores only how many arguments it passes."""

    method: str
    argument_count: int


class Call(NamedTuple):
    """A kernel call. A selector file gives only its key; a program also gives its stack."""

    key: KernelKey
    stack: tuple[StackValue, ...] | None = None
    method: str = ""
    has_only_dtypes: bool = False  # Whether `key` is only a dtype that an operator list names.
