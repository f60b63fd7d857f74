"""Gives each tensor that a method uses its row: a shape, and where its data is."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from codegen.model.dtypes import ScalarType
from codegen.model.program import Dynamism, ProgramTensor
from codegen.targets.executorch.direct.analysis import Analysis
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
    def __init__(self, analysis: Analysis, arena: Arena, weights: Weights) -> None:
        self._analysis, self._arena, self._weights = analysis, arena, weights
        self._ports = {*analysis.method.inputs, *analysis.method.outputs}
        used = used_tensors(analysis)
        dynamic = [i for i in used if analysis.tensor(i).dynamism is not Dynamism.STATIC]
        held = {*self._ports, *dynamic, *analysis.needs_cell}.intersection(used)
        self.held = len(held)
        self.dimensions = sum(2 * len(analysis.tensor(index).sizes) for index in dynamic)
        self.row_of: dict[int, int] = {}
        self.rows: list[TensorRow] = []
        shapes: dict[ShapeRow, int] = {}
        reusable: dict[TensorRow, int] = {}  # A row that is not held is just a description.
        for index in sorted(used, key=lambda index: index not in held):
            shape = shapes.setdefault(_shape_row(analysis.tensor(index)), len(shapes))
            row, new = TensorRow(shape, *self._locate(index)), len(self.rows)
            self.row_of[index] = new if index in held else reusable.setdefault(row, new)
            if self.row_of[index] == new:
                self.rows.append(row)
        self.shapes = list(shapes)

    def is_callers(self, index: int) -> bool:
        """Whether the app must give the tensor its data."""
        is_nowhere = self.rows[self.row_of[index]].place is Place.NOWHERE
        return is_nowhere and index in self._ports and index not in self._analysis.aliases

    def cells_for(self, indices: Iterable[int]) -> int:
        """Returns how many cells a step needs for the tensors that are not held."""
        return sum(row >= self.held for row in {self.row_of.get(index, -1) for index in indices})

    def describe(self, index: int) -> str:
        row = self.rows[self.row_of[index]]
        if index in self._analysis.aliases:
            where = "an alias"
        elif row.place is Place.NOWHERE:
            where = "left to the caller" if self.is_callers(index) else "empty"
        else:
            where = str(Location(row.place, row.offset))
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
        hint = "only inputs and outputs may be left out; export with alloc_mutable_buffers=True"
        raise CannotCompile(f"the plan has no memory for {label(tensor, index)}", hint)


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
