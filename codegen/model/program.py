"""An ExecuTorch program, as a .pte stores it. Instructions hold indices into `Method.values`."""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

from codegen.model.kernels import ValueTag
from codegen.model.schema import OperatorName


class Extent(NamedTuple):  # A range of bytes in the file.
    start: int
    size: int


class Dynamism(IntEnum):
    """Whether a tensor's sizes can change at run time."""

    STATIC = 0
    BOUNDED = 1
    UNBOUNDED = 2


class Allocation(NamedTuple):
    """Where the memory plan puts a tensor."""

    memory_id: int
    offset: int


class ProgramTensor(NamedTuple):
    dtype: int  # A ScalarType, or the number of a dtype that a later release has added.
    dim_order: tuple[int, ...]
    sizes: tuple[int, ...] = ()  # The upper bounds, if the shape is dynamic.
    dynamism: Dynamism = Dynamism.STATIC
    allocation: Allocation | None = None
    data: Extent | None = None  # Starts at the stored elements, and may run past their end.
    storage_offset: int = 0
    name: str = ""
    is_external: bool = False  # Whether the data is in a .ptd file.
    is_on_cpu: bool = True


class Value(NamedTuple):
    """A value of a method. The tag says which of the other fields is in use."""

    tag: ValueTag
    number: int | float | bool = 0
    text: bytes = b""
    # A list of ints or tensors, as indices into `Method.values`. -1 is None in a `Tensor?[]`.
    items: tuple[int, ...] = ()
    numbers: tuple[float, ...] = ()  # A list of floats or bools.
    tensor: ProgramTensor | None = None


class KernelCall(NamedTuple):
    operator: OperatorName
    stack: tuple[int, ...]  # The arguments, then the slot for the result.


class DelegateCall(NamedTuple):
    delegate: int  # An index into the method's delegates.
    stack: tuple[int, ...]  # The inputs, then the outputs.


class Move(NamedTuple):
    source: int
    target: int


class JumpIfFalse(NamedTuple):
    condition: int
    destination: int  # An index into the method's instructions.


class Free(NamedTuple):
    tensor: int


Instruction = KernelCall | DelegateCall | Move | JumpIfFalse | Free


class Delegate(NamedTuple):
    """A part of a method that a backend runs."""

    backend: str
    processed: Extent  # The blob that the backend made at export.
    compile_specs: Sequence[tuple[str, Extent]]
    named_data_keys: Sequence[str]  # The keys of the named data that it reads; empty if unknown.
    temp_bytes: int | None  # The temporary memory that one call needs, or None if unknown.
    argument_counts: tuple[int, int] | None = None  # Of inputs and outputs, if the blob has them.

    def output_count(self, arguments: int) -> int | None:
        """Returns how many of a call's arguments are outputs, or None if that is not known."""
        counts = self.argument_counts
        return counts[1] if counts and sum(counts) == arguments else None


class Method(NamedTuple):
    name: str
    values: Sequence[Value]
    inputs: Sequence[int]
    outputs: Sequence[int]
    instructions: Sequence[Instruction]  # The method's instruction lists ("chains"), concatenated.
    delegates: Sequence[Delegate]
    buffer_sizes: Sequence[int]  # The size of each planned buffer, by memory id. Id 0 is unused.


class Program(NamedTuple):
    methods: Sequence[Method]
    named_data: Mapping[str, Extent]  # The data that delegates look up by name.
    content: memoryview  # The whole file.
