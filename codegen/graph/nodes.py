"""A method as a graph: nodes in the order in which they run, and the place of each tensor."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property
from typing import NamedTuple

from codegen.graph.values import Buffer, Operand, Place, Storage, Tensor, Value, tensors_in
from codegen.model.kernels import KernelKey
from codegen.model.program import Delegate
from codegen.model.schema import OperatorName

NO_OPERATOR = OperatorName("", "")


class Kind(Enum):
    KERNEL = "kernel"  # Calls the kernel of `operator`.
    PRIM_OP = "prim op"  # Computes a number, makes a view, or stores a row of a loop's result.
    DELEGATE = "delegate"  # Runs the graph's delegate number `target`.
    MOVE = "move"  # Makes `sets` refer to its argument. No data is copied.
    COPY = "copy"  # Copies all the bytes of its first argument to its second.
    JUMP = "jump"  # Unless its argument is true, continues at the label `target`.
    LABEL = "label"  # Has no code.
    ALLOCATE = "allocate"  # Has no code. Starts the life of a buffer that is written in parts.


class Lead(NamedTuple):
    """Lets a node's result overlap an argument that nothing needs afterwards.

    The node writes only behind what it still has to read, if the result starts at least `distance`
    bytes before the argument. The distance may be negative.
    """

    argument: Tensor
    result: Tensor
    distance: int


@dataclass(frozen=True, eq=False)
class Node:
    """One instruction. Its effects say all that a pass or the memory plan knows of a library call.

    A tensor in both `reads` and `writes` is updated in place. Any other in `writes` is overwritten
    completely.
    """

    kind: Kind
    arguments: tuple[Operand, ...] = ()  # In the order of the schema, with the out arguments.
    reads: tuple[Value, ...] = ()
    writes: tuple[Tensor, ...] = ()
    may_write: tuple[Tensor, ...] = ()  # Tensors in `reads` that the callee may also change.
    sets: Value | None = None  # A variable that it assigns, or an alias that it points at data.
    aliased: tuple[Tensor, ...] = ()  # The tensors whose data `sets` may refer to afterwards.
    operator: OperatorName = NO_OPERATOR
    kernel_key: KernelKey = ()  # What selects among the operator's kernels.
    target: int = 0
    instruction: int | None = None  # Its index in the exported method, if it has one.
    lead: Lead | None = None

    @property
    def changes(self) -> tuple[Tensor, ...]:
        return (*self.writes, *self.may_write)

    @property
    def values(self) -> tuple[Value, ...]:
        return (*self.reads, *self.writes, *filter(None, [self.sets]))

    @property
    def has_code(self) -> bool:
        return self.kind not in (Kind.LABEL, Kind.ALLOCATE)


@dataclass(frozen=True, eq=False)
class Graph:
    name: str
    inputs: tuple[Operand, ...]
    outputs: tuple[Operand, ...]
    nodes: tuple[Node, ...]
    places: Mapping[Tensor, Place]  # Has every tensor but the aliases.
    initial_values: Mapping[Tensor, Buffer] = field(default_factory=dict)  # Other state is zeros.
    delegates: Sequence[Delegate] = ()
    keeps_inputs: bool = True  # If false, the memory of an input may be reused after its last use.

    @cached_property
    def tensors(self) -> tuple[Tensor, ...]:
        """The tensors in use, in order of first use."""
        in_nodes = (value for node in self.nodes for value in node.values)
        return tuple(dict.fromkeys(tensors_in((*self.inputs, *in_nodes, *self.outputs))))

    @cached_property
    def buffers(self) -> tuple[Buffer, ...]:
        """The buffers in use, in order of first use."""
        return tuple(dict.fromkeys(self.places[t].buffer for t in self.tensors if t in self.places))

    def storage(self, tensor: Tensor) -> Storage | None:
        """Returns the storage of a tensor's buffer, or None for an alias."""
        return self.places[tensor].buffer.storage if tensor in self.places else None

    def referents(self, value: Value) -> tuple[Tensor, ...]:
        """Returns the tensors with a place whose data `value` may have: itself, unless an alias."""
        if not isinstance(value, Tensor):
            return ()
        return (value,) if value in self.places else self._referents.get(value, ())

    def buffers_of(self, value: Value) -> list[Buffer]:
        return [self.places[tensor].buffer for tensor in self.referents(value)]

    def places_with_storage(
        self, tensors: Iterable[Tensor], storage: Storage
    ) -> dict[Tensor, Place]:
        """Returns new places, in which the buffers of `tensors` have another storage."""
        buffers = {self.places[tensor].buffer for tensor in tensors}
        new = {buffer: replace(buffer, storage=storage) for buffer in buffers}
        return {t: Place(new.get(b, b), offset) for t, (b, offset) in self.places.items()}

    def node_name(self, node: Node) -> str:
        """Returns the node's operator, its backend, or else its kind."""
        if node.kind is Kind.DELEGATE:
            return self.delegates[node.target].backend
        return node.operator.qualified if node.operator.name else node.kind.value

    @cached_property
    def _referents(self) -> dict[Tensor, tuple[Tensor, ...]]:
        aliases_of: dict[Tensor, list[Tensor]] = {}
        for node in self.nodes:
            for source in node.aliased:
                aliases_of.setdefault(source, []).extend(tensors_in([node.sets]))
        found: dict[Tensor, dict[Tensor, None]] = {}
        pending = [(source, source) for source in aliases_of if source in self.places]
        while pending:
            source, referent = pending.pop()
            for alias in aliases_of.get(source, ()):
                if referent not in found.setdefault(alias, {}):
                    found[alias][referent] = None
                    pending.append((alias, referent))
        return {alias: tuple(referents) for alias, referents in found.items()}
