"""The values of a graph: tensors, the buffers that hold their data, and numbers.

Tensors, buffers and variables compare by identity. Several tensors in one buffer are views of each
other. A tensor in no buffer is an *alias*: a node points it at another tensor's data at run time.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from math import prod
from typing import NamedTuple

from codegen.model.dtypes import ScalarType
from codegen.model.kernels import ValueTag
from codegen.model.program import Allocation

_UNPLANNED = Allocation(0, 0)
_DTYPES_BY_SIZE = {  # Every other dtype has one byte.
    2: ("Short", "Half", "BFloat16", "Bits16", "UInt16"),
    4: ("Int", "Float", "ComplexHalf", "QInt32", "UInt32"),
    8: ("Long", "Double", "ComplexFloat", "UInt64"),
    16: ("ComplexDouble",),
}
_ELEMENT_SIZES = {ScalarType[n]: size for size, names in _DTYPES_BY_SIZE.items() for n in names}


@dataclass(frozen=True, eq=False)
class Tensor:
    name: str  # `%` and the tensor's index in the program's table of values.
    dtype: ScalarType
    sizes: tuple[int, ...]  # The upper bounds, if the shape is dynamic.
    dim_order: tuple[int, ...]
    is_dynamic: bool = False

    @property
    def element_size(self) -> int:
        return _ELEMENT_SIZES.get(self.dtype, 1)

    @cached_property
    def nbytes(self) -> int:
        return prod(self.sizes) * self.element_size

    @cached_property
    def strides(self) -> tuple[int, ...]:
        return strides_of(self.sizes, self.dim_order)

    @property
    def is_contiguous(self) -> bool:
        """Whether the data is in row-major order. A dimension of size 1 may be anywhere."""
        order = [dimension for dimension in self.dim_order if self.sizes[dimension] != 1]
        return order == sorted(order)

    @property
    def short_text(self) -> str:
        """Its dtype and shape, such as `int8[1,64,25,5]`."""
        return f"{self.dtype.torch_name}[{','.join(map(str, self.sizes))}]"

    @property
    def shape_text(self) -> str:
        text = f"{self.dtype.name}{list(self.sizes)}"
        if self.is_dynamic:
            text += " at most"
        if list(self.dim_order) != sorted(self.dim_order):
            text += f", dim order {list(self.dim_order)}"
        return text


class Storage(Enum):
    """Where a buffer is, and for how long it keeps its contents."""

    CONSTANT = "constant"
    INPUT = "input"  # In the arena. The app fills it before a run.
    TEMPORARY = "temporary"  # In the arena. Each run writes it before reading it.
    STATE = "state"  # Kept from one run to the next.
    SHARED = "shared state"  # State that other methods may use too, so its layout is fixed.
    UNPLANNED = "unplanned"  # The program leaves its memory to the app or to the runtime.


@dataclass(frozen=True, eq=False)
class Buffer:
    storage: Storage
    size: int
    alignment: int = 1
    exported: Allocation = _UNPLANNED  # Where the exporter's memory plan has it, if anywhere.
    data: memoryview | None = None  # A constant's bytes.

    @property
    def memory_id(self) -> int:
        return self.exported.memory_id

    @property
    def is_in_arena(self) -> bool:
        return self.storage in (Storage.INPUT, Storage.TEMPORARY)


class Place(NamedTuple):
    buffer: Buffer
    offset: int = 0

    def shifted(self, by: int) -> Place:
        return Place(self.buffer, self.offset + by)


class NumberType(Enum):
    INT = "int"
    DOUBLE = "float"
    BOOL = "bool"
    SCALAR = "Scalar"  # A kernel's result that may be any of the other three at run time.


@dataclass(frozen=True, eq=False)
class Variable:
    """A number that nodes set at run time, such as a size or a loop's counter."""

    name: str
    type: NumberType
    initial: int | float | bool | None  # None if a node must set it first.


@dataclass(frozen=True)
class Items:
    """A list that is passed as one argument."""

    tag: ValueTag
    items: tuple[Operand, ...]


Value = Tensor | Variable
Operand = Value | Items | int | float | bool | bytes | None  # `bytes` is a string.
_CONSTANT_TYPES = {int: NumberType.INT, float: NumberType.DOUBLE, bool: NumberType.BOOL}


def number_type(operand: Operand) -> NumberType | None:
    """Returns the type of a variable or a constant number, and None for any other operand."""
    return operand.type if isinstance(operand, Variable) else _CONSTANT_TYPES.get(type(operand))


def values_in(operands: Iterable[Operand]) -> Iterator[Value]:
    """Yields the tensors and variables among `operands`, including those in lists."""
    for operand in operands:
        if isinstance(operand, Items):
            yield from values_in(operand.items)
        elif isinstance(operand, Tensor | Variable):
            yield operand


def tensors_in(operands: Iterable[Operand]) -> tuple[Tensor, ...]:
    return tuple(value for value in values_in(operands) if isinstance(value, Tensor))


def strides_of(sizes: Sequence[int], dim_order: Sequence[int]) -> tuple[int, ...]:
    result, stride = [0] * len(sizes), 1
    for dimension in reversed(dim_order):
        result[dimension] = stride
        stride *= sizes[dimension] or 1
    return tuple(result)


def aligned(offset: int, alignment: int) -> int:
    return -(-offset // alignment) * alignment
