"""Builds a method's table of tensors. A row has a tensor's shape and the location of its data.

A tensor is *held* if the generated C++ keeps its TensorImpl between instructions: an input, an
output, a delegate's argument, or a tensor whose shape or data pointer can change. The others get a
temporary TensorImpl in each step (instruction).
"""

from collections.abc import Iterable
from typing import NamedTuple

from codegen.model.dtypes import ScalarType
from codegen.model.program import Dynamism, ProgramTensor
from codegen.targets.executorch.direct.analysis import Analysis, Step
from codegen.targets.executorch.direct.memory import Arena, Location, Place, Weights
from codegen.targets.executorch.direct.refusals import CannotCompile
from codegen.targets.executorch.direct.tensors import byte_count, label, shape_text, strides


class ShapeRow(NamedTuple):
    dtype: str
    rank: int
    is_dynamic: str
    sizes: str
    strides: str
    dim_order: str


class TensorRow(NamedTuple):
    shape: int
    place: Place
    offset: int


def used_tensors(analysis: Analysis) -> list[int]:
    method = analysis.method
    in_steps = (i for step in analysis.steps for i in (*step.reads, step.sets) if i is not None)
    used = dict.fromkeys((*method.inputs, *method.outputs, *in_steps))
    return list(filter(analysis.is_tensor, used))


class TensorTable:
    """The rows of a method's tensors. The held tensors come first."""

    def __init__(self, analysis: Analysis, arena: Arena, weights: Weights) -> None:
        self._analysis, self._arena, self._weights = analysis, arena, weights
        self._ports = {*analysis.method.inputs, *analysis.method.outputs}
        used = used_tensors(analysis)
        dynamic = [i for i in used if analysis.tensor(i).dynamism is not Dynamism.STATIC]
        held = {*self._ports, *dynamic, *analysis.long_lived}.intersection(used)
        self.held = len(held)
        # The number of ints that hold the sizes and strides of dynamic tensors.
        self.dimensions = sum(2 * len(analysis.tensor(index).sizes) for index in dynamic)
        self.row_of: dict[int, int] = {}  # By the index of the value.
        self.rows: list[TensorRow] = []
        shapes: dict[ShapeRow, int] = {}
        reusable: dict[TensorRow, int] = {}  # Equal rows are merged, except for held tensors.
        for index in sorted(used, key=lambda index: index not in held):
            shape = shapes.setdefault(_shape_row(analysis.tensor(index)), len(shapes))
            row, new = TensorRow(shape, *self._locate(index)), len(self.rows)
            self.row_of[index] = new if index in held else reusable.setdefault(row, new)
            if self.row_of[index] == new:
                self.rows.append(row)
        self.shapes = list(shapes)

    def is_left_to_caller(self, index: int) -> bool:
        """Returns whether the app must supply the tensor's memory."""
        is_nowhere = self.rows[self.row_of[index]].place is Place.NOWHERE
        return is_nowhere and index in self._ports and index not in self._analysis.aliases

    def count_temporary(self, step: Step) -> int:
        return sum(row >= self.held for row in {self.row_of.get(i, -1) for i in step.reads})

    def describe(self, index: int) -> str:
        """Returns a tensor's shape and location, for a comment."""
        row = self.rows[self.row_of[index]]
        if index in self._analysis.aliases:
            where = "an alias"
        elif row.place is Place.NOWHERE:
            where = "left to the caller" if self.is_left_to_caller(index) else "empty"
        else:
            where = f"{row.place.value.lower()} + {row.offset}"
        return f"{shape_text(self._analysis.tensor(index))}, {where}"

    def _locate(self, index: int) -> Location:
        tensor = self._analysis.tensor(index)
        if index in self._analysis.aliases:
            return Location(Place.NOWHERE)
        if tensor.allocation:
            return self._arena.locate(tensor, index)
        if tensor.data:
            return self._weights.locate(tensor, index)
        if index in self._ports or not byte_count(tensor):
            return Location(Place.NOWHERE)
        hint = "only inputs and outputs may be unplanned; export with alloc_mutable_buffers=True"
        raise CannotCompile(f"no memory is planned for {label(tensor, index)}", hint)


def _shape_row(tensor: ProgramTensor) -> ShapeRow:
    def listed(numbers: Iterable[int]) -> str:
        return ", ".join(map(str, numbers)) or "0"  # C++ has no empty arrays.

    return ShapeRow(
        ScalarType(tensor.dtype).name,
        len(tensor.sizes),
        "false" if tensor.dynamism is Dynamism.STATIC else "true",
        listed(tensor.sizes),
        listed(strides(tensor)),
        listed(tensor.dim_order),
    )
