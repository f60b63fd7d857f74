"""An ExecuTorch program, as its file has it. Instructions and lists refer to values by index."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

from codegen.model.kernels import ValueTag
from codegen.model.schema import OperatorName


class Extent(NamedTuple):
    """A run of bytes."""

    start: int
    size: int


class Dynamism(IntEnum):
    STATIC = 0
    BOUNDED = 1
    UNBOUNDED = 2


class Allocation(NamedTuple):
    """Where the memory plan puts a tensor."""

    memory_id: int
    offset: int


class ProgramTensor(NamedTuple):
    dtype: int  # A ScalarType, or the number of one that a later release has added.
    sizes: tuple[int, ...]
    dim_order: tuple[int, ...]
    dynamism: Dynamism
    allocation: Allocation | None
    data: Extent | None  # In the file, from its first byte to the end of its segment.
    storage_offset: int
    name: str
    is_external: bool  # Its data is in a .ptd file.
    is_on_cpu: bool


class Value(NamedTuple):
    """One field is in use, by the tag. The lists of ints and tensors hold indices; -1 is None."""

    tag: ValueTag
    number: int | float | bool = 0
    text: bytes = b""
    items: tuple[int, ...] = ()
    numbers: tuple[float, ...] = ()  # Of a list of floats or bools.
    tensor: ProgramTensor | None = None


class KernelCall(NamedTuple):
    operator: OperatorName
    stack: tuple[int, ...]


class DelegateCall(NamedTuple):
    delegate: int
    stack: tuple[int, ...]


class Move(NamedTuple):
    source: int
    target: int


class JumpIfFalse(NamedTuple):
    condition: int
    destination: int


class Free(NamedTuple):
    tensor: int


Instruction = KernelCall | DelegateCall | Move | JumpIfFalse | Free


class Delegate(NamedTuple):
    backend: str
    processed: Extent
    compile_specs: Sequence[tuple[str, Extent]]
    named_data_keys: Sequence[str]  # What it will ask for, as far as its format is known.
    temp_bytes: int | None  # What a run takes from the temporary memory, if that is known.


class Method(NamedTuple):
    name: str
    values: Sequence[Value]
    inputs: Sequence[int]
    outputs: Sequence[int]
    instructions: Sequence[Instruction]  # Of all chains.
    delegates: Sequence[Delegate]
    buffer_sizes: Sequence[int]  # By memory id. The first is not used.


class Program(NamedTuple):
    methods: Sequence[Method]
    named_data: Mapping[str, Extent]  # For delegates.
    content: memoryview  # The whole file.
