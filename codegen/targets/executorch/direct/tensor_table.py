"""Builds a method's table of tensors. A row has a tensor's shape and the location of its data.

A tensor is *held* if the generated C++ keeps its TensorImpl between steps: an input, an output, a
delegate's argument, or a tensor whose shape or data pointer can change. The others get a temporary
TensorImpl in each step.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from codegen.graph.memory.plan import MemoryPlan
from codegen.graph.nodes import Graph, Kind, Node
from codegen.graph.prim_ops import VIEW
from codegen.graph.values import Storage, Tensor, tensors_in
from codegen.targets.executorch.direct.weights import Weights


class ShapeRow(NamedTuple):
    dtype: str
    rank: int
    is_dynamic: str
    sizes: str
    strides: str
    dim_order: str


class Location(NamedTuple):
    place: str  # A `Place` of DirectFrame.h.
    offset: int = 0


class TensorRow(NamedTuple):
    shape: int
    place: str
    offset: int


class TensorTable:
    """The rows of a method's tensors. The held tensors come first."""

    def __init__(self, graph: Graph, plan: MemoryPlan, weights: Weights) -> None:
        self._graph, self._plan, self._weights = graph, plan, weights
        self._ports = set(tensors_in((*graph.inputs, *graph.outputs)))
        dynamic = [tensor for tensor in graph.tensors if tensor.is_dynamic]
        held = {*self._ports, *dynamic, *(t for node in graph.nodes for t in _held_by(node))}
        self.held = len(held)
        # The number of ints that hold the sizes and strides of dynamic tensors.
        self.dimensions = sum(2 * len(tensor.sizes) for tensor in dynamic)
        self.row_of: dict[Tensor, int] = {}
        self.rows: list[TensorRow] = []
        shapes: dict[ShapeRow, int] = {}
        reusable: dict[TensorRow, int] = {}  # Equal rows are merged, except for held tensors.
        for tensor in sorted(graph.tensors, key=lambda tensor: tensor not in held):
            shape = shapes.setdefault(_shape_row(tensor), len(shapes))
            row, new = TensorRow(shape, *self.locate(tensor)), len(self.rows)
            self.row_of[tensor] = new if tensor in held else reusable.setdefault(row, new)
            if self.row_of[tensor] == new:
                self.rows.append(row)
        self.shapes = list(shapes)

    def is_left_to_caller(self, tensor: Tensor) -> bool:
        """Returns whether the app must supply the tensor's memory."""
        return self._graph.storage(tensor) is Storage.UNPLANNED and tensor in self._ports

    def count_temporary(self, node: Node) -> int:
        return sum(row >= self.held for row in {self.row_of[t] for t in tensors_in(node.arguments)})

    def describe(self, tensor: Tensor) -> str:
        """Returns a tensor's shape and location, for a comment."""
        row, storage = self.rows[self.row_of[tensor]], self._graph.storage(tensor)
        if storage is None:
            where = "an alias"
        elif storage is Storage.UNPLANNED:
            where = "left to the caller" if tensor in self._ports else "empty"
        else:
            memory = self._graph.places[tensor].buffer.memory_id
            name = f"memory {memory}" if "+" in row.place else row.place[1:].lower()
            where = f"{name} + {row.offset}"
        return f"{tensor.shape_text}, {where}"

    def locate(self, tensor: Tensor) -> Location:
        place = self._graph.places.get(tensor)
        if place is None or place.buffer.storage is Storage.UNPLANNED:
            return Location("kNowhere")
        buffer, offset = place
        if buffer.storage is Storage.CONSTANT:
            return Location("kWeights", self._weights.offset_of(place, tensor.nbytes))
        if buffer.storage is Storage.SHARED:
            return Location("kShared", offset)
        offset += self._plan.offsets[buffer]
        if buffer.storage is Storage.STATE:
            return Location("kState", offset)
        later = buffer.memory_id - 1
        return Location(f"kArena + {later}" if later else "kArena", offset)


def _held_by(node: Node) -> Iterator[Tensor]:
    """Yields the tensors whose TensorImpl must outlive the node's step."""
    yield from tensors_in([node.sets])
    if node.operator != VIEW:  # A view takes only the data pointer.
        yield from node.aliased
    if node.kind is Kind.DELEGATE:
        yield from tensors_in(node.arguments)


def _shape_row(tensor: Tensor) -> ShapeRow:
    def listed(numbers: Iterable[int]) -> str:
        return ", ".join(map(str, numbers)) or "0"  # C++ has no empty arrays.

    return ShapeRow(
        tensor.dtype.name,
        len(tensor.sizes),
        "true" if tensor.is_dynamic else "false",
        listed(tensor.sizes),
        listed(tensor.strides),
        listed(tensor.dim_order),
    )
