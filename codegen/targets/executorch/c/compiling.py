"""Compiles a prepared program to the rows that the C templates print."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import PurePath
from typing import NamedTuple

from codegen.cpp.literals import comment, string_literal
from codegen.diagnostics import InputError, quoted
from codegen.graph.costs import method_costs
from codegen.graph.lifting.effects import OTHER_VERSION
from codegen.graph.passes.optimising import planned
from codegen.graph.refusals import CannotCompile, within
from codegen.graph.values import Storage, Tensor
from codegen.graph.verifier import verify
from codegen.graph.windows import Window
from codegen.kernels.dtypes import dtype_of
from codegen.kernels.functions import Function, Functions, Invocation, pointer_key
from codegen.kernels.layer_graph import LoweredMethod
from codegen.kernels.layers import Layer, TemplateKernel
from codegen.kernels.lowering import INVALID_CALL, lower_method
from codegen.kernels.memory import Extent, Memory
from codegen.lang.c.expressions import C_TYPES
from codegen.model.costs import LayerCost, MethodCosts
from codegen.model.schema import OperatorName
from codegen.targets.executorch.c.arena import Arena
from codegen.targets.executorch.c.index import CIndex
from codegen.targets.executorch.c.interface import Interface
from codegen.targets.executorch.c.names import GlobalNames
from codegen.targets.executorch.c.preparing import PreparedProgram
from codegen.targets.executorch.c.quantized_ports import quantized_ports
from codegen.targets.executorch.c.weights import WeightRow, Weights


@dataclass
class FunctionRow:
    name: str
    function: Function
    title: str
    is_restricted: bool = True  # Whether no call gives it a result that overlaps another argument.

    @property
    def symbols(self) -> list[str]:
        """Its name, and that of the tile that an int8 layer calls."""
        return [self.name, *dict.fromkeys(re.findall(r"\bpy_tile_\w+", self.function.helper))]

    @property
    def parameters(self) -> list[str]:
        restrict = " PY_RESTRICT" * self.is_restricted
        return [
            f"{'' if each.is_written else 'const '}{C_TYPES[each.dtype]}*{restrict} {each.name}"
            for each in self.function.parameters
        ]


class OperatorRow(NamedTuple):
    """A function that does the work of an operator, for `explain` to show."""

    operator: OperatorName
    row: FunctionRow


class LayerRow(NamedTuple):
    number: int  # From 1 on, in each method. A method returns it if the layer's check fails.
    name: str
    title: str  # The name with the shapes.
    function: FunctionRow
    arguments: list[str]
    weights: list[WeightRow]

    @property
    def name_literal(self) -> str:
        return string_literal(self.name)


class MethodRow(NamedTuple):
    interface: Interface
    layers: list[LayerRow]


class CompiledModel:
    """The constructor may raise CannotCompile."""

    def __init__(
        self,
        name: str,
        path: str,
        program: PreparedProgram,
        index: CIndex,
        shares_state: bool,
        names: GlobalNames,
    ) -> None:
        self.name, self.source = name, comment(quoted(PurePath(path).name))
        self.init = names.new(f"{name}_init")
        self.macro_prefix = names.new(name, ["_arena_bytes", "_weight_bytes"]).upper()
        self.lowered, self.plans, invocations, functions = [], [], [], Functions()
        for graph in program.graphs:
            with within(f"method {quoted(graph.name)}"):
                self.lowered.append(method := lower_method(graph, index.schema, index.user_kernels))
                verify(method.graph)
                self.plans.append(planned(method.graph))
                invocations.append(list(_invocations(method, functions)))
        self.arena = Arena(self.plans, shares_state)
        interfaces = []
        for method, graph, lifted in zip(
            self.lowered, program.graphs, program.lifted.methods, strict=True
        ):
            count = len(lifted.graph.outputs)
            quantized = quantized_ports(graph, program.graphs, index.schema)
            interfaces.append(Interface(name, method.graph, count, self.arena, names, quantized))

        initial = list(self.arena.initial_values())
        uses = [(Extent(data, 0, tensor.nbytes), dtype_of(tensor)) for _, tensor, data in initial]
        memories = [each.memory for each in self.lowered]
        used = [*chain.from_iterable(map(_constants_in, memories, invocations)), *uses]
        prefix = names.new(f"{name}_weight", [f"_{number}" for number in range(len(used))])
        self.weights = Weights(prefix, used)
        # The offset, source and size of each copy that sets the state.
        self.initial_values = [
            (each.offset, self.weights.address(*use), each.tensor.nbytes)
            for each, use in zip(initial, uses, strict=True)
        ]

        self._names, self._functions = names, dict[Function, FunctionRow]()
        self.methods, self.operators = [], dict[OperatorName, OperatorRow]()
        for method, calls, interface in zip(self.lowered, invocations, interfaces, strict=True):
            pairs = enumerate(zip(method.layers.values(), calls, strict=True), 1)
            layers = [self._layer(n, layer, call, method.memory) for n, (layer, call) in pairs]
            self.methods.append(MethodRow(interface, layers))
        self.functions = list(self._functions.values())
        self.self_test_name = names.new(f"{name}_self_test")

    def _layer(self, number: int, layer: Layer, call: Invocation, memory: Memory) -> LayerRow:
        name = layer.title.replace("+", " + ")
        inputs, results = (", ".join(map(_shape, each)) for each in _tensors_of(layer, memory))
        title = comment(f"{name}: {inputs or 'constants'} -> {results}")
        if call.function not in self._functions:
            stem = f"{layer.title.partition('+')[0]}_layer_{len(self._functions) + 1}"
            row = FunctionRow(self._names.new(stem), call.function, title)
            self._functions[call.function] = row
        row = self._functions[call.function]
        for operator in layer.operators:
            self.operators.setdefault(operator, OperatorRow(operator, row))
        row.is_restricted &= not any(
            self._overlap(written, other, memory)
            for written in layer.written
            for other in (*layer.read, *layer.written)
        )
        arguments = [self._address(each, memory) for each in call.arguments]
        weights = [self.weights.row(*use) for use in _constants_in(memory, [call])]
        return LayerRow(number, name, title, row, arguments, weights)

    def costs(self, method: int) -> MethodCosts:
        """Takes the index of a method."""
        (graph, layers, memory), rows = self.lowered[method], self.methods[method].layers
        described, seen = {}, set[str]()
        for (node, layer), row in zip(layers.items(), rows, strict=True):
            new = {each.name: len(each.data) for each in row.weights if each.name not in seen}
            seen.update(new)
            inputs, results = ([t.short_text for t in each] for each in _tensors_of(layer, memory))
            work = layer.multiply_adds, sum(new.values())
            cost = LayerCost(row.number, row.name, inputs, results, *work)
            described[node] = cost._replace(functions=row.function.symbols)
        return method_costs(graph, described, self.arena.offsets)

    def _overlap(self, first: Window, second: Window, memory: Memory) -> bool:
        """Whether two windows have different pointers, and bytes in common."""
        a, b = self._span(first, memory), self._span(second, memory)
        have_one_pointer = pointer_key(first, memory) == pointer_key(second, memory)
        return not have_one_pointer and max(a.start, b.start) < min(a.stop, b.stop)

    def _span(self, window: Window, memory: Memory) -> range:
        """Returns a window's bytes in the arena. A constant has none."""
        buffer, start, stop = memory.extent(window)
        offset = self.arena.offsets.get(buffer)
        return range(0) if offset is None else range(offset + start, offset + stop)

    def _address(self, window: Window, memory: Memory) -> str:
        if not window.numel:
            return "NULL"
        if memory.buffer(window).storage is Storage.CONSTANT:
            return self.weights.address(memory.extent(window), dtype_of(window))
        return f"PY_AT({C_TYPES[dtype_of(window)]}, {self._span(window, memory).start})"


def _invocations(method: LoweredMethod, functions: Functions) -> Iterator[Invocation]:
    for layer in method.layers.values():
        try:
            yield functions.invocation(layer, method.memory)
        except InputError:  # The kernel language has rejected a mix of dtypes.
            raise CannotCompile(
                f"{layer.operators[0].qualified}: {INVALID_CALL}", OTHER_VERSION
            ) from None


def _constants_in(memory: Memory, calls: Sequence[Invocation]) -> list[tuple[Extent, str]]:
    windows = (window for call in calls for window in call.arguments if window.numel)
    uses = ((memory.extent(window), dtype_of(window)) for window in windows)
    return [each for each in uses if each[0].buffer.storage is Storage.CONSTANT]


def _tensors_of(layer: Layer, memory: Memory) -> tuple[list[Tensor], list[Tensor]]:
    """Returns a layer's inputs without the constants, and its results without the scratch."""
    inputs = [each for each in layer.read if memory.buffer(each).storage is not Storage.CONSTANT]
    has_one_result = layer.kernel.is_fusable or isinstance(layer.kernel, TemplateKernel)
    results = [layer.out] if has_one_result else layer.written
    return [*dict.fromkeys(w.tensor for w in inputs)], [*dict.fromkeys(w.tensor for w in results)]


def _shape(tensor: Tensor) -> str:
    return f"{dtype_of(tensor)}{list(tensor.sizes)}"
