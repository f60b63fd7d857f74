"""The field numbers of a .pte, as TABLE_FIELD. A union takes two: its tag, then its value."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from codegen.formats.contents import DamagedModel
from codegen.formats.flatbuffer import Buffer, Table
from codegen.model.kernels import ValueTag

_T = TypeVar("_T")

PROGRAM_PLANS, PROGRAM_CONSTANTS, PROGRAM_DELEGATE_DATA, PROGRAM_SEGMENTS = 1, 2, 3, 4
PROGRAM_CONSTANT_SEGMENT, PROGRAM_MUTABLE_SEGMENTS, PROGRAM_NAMED_DATA = 5, 6, 7
PLAN_NAME, PLAN_VALUES, PLAN_INPUTS, PLAN_OUTPUTS, PLAN_CHAINS = 0, 2, 3, 4, 5
PLAN_OPERATORS, PLAN_DELEGATES, PLAN_BUFFER_SIZES = 6, 7, 8
CHAIN_INSTRUCTIONS = 2
BUNDLE_PROGRAM = 2
TENSOR_DTYPE, TENSOR_STORAGE_OFFSET, TENSOR_SIZES, TENSOR_DIM_ORDER = 0, 1, 2, 3
TENSOR_DATA, TENSOR_ALLOCATION, TENSOR_DYNAMISM, TENSOR_EXTRA = 5, 6, 8, 9
EXTRA_NAME, EXTRA_LOCATION, EXTRA_DEVICE = 1, 2, 3
KERNEL_CALL, DELEGATE_CALL, MOVE_CALL, JUMP_CALL, FREE_CALL = 1, 2, 3, 4, 5  # An instruction's tag.

_TAGS = {tag.value: tag for tag in ValueTag}


def item(items: Sequence[_T], index: int) -> _T:
    if not 0 <= index < len(items):
        raise DamagedModel("an instruction refers to something that is not there")
    return items[index]


def tag_of(value: Table) -> ValueTag:
    tag = _TAGS.get(value.number(0, "B"))
    if tag is None:
        raise DamagedModel("a value is of an unknown kind")
    return tag


def segments_start(buffer: Buffer) -> int | None:
    """Returns None for a file without the header that says so."""
    return buffer.number("Q", 24) if bytes(buffer.data[8:12]) == b"eh00" else None
