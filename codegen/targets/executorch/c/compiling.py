"""Compiles a prepared program to the rows that the C templates print."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import NamedTuple

from codegen.cpp.literals import comment
from codegen.diagnostics import InputError, quoted
from codegen.graph.lifting.effects import OTHER_VERSION
from codegen.graph.passes.optimising import planned
from codegen.graph.refusals import CannotCompile, within
from codegen.graph.values import Storage
from codegen.graph.verifier import verify
from codegen.graph.windows import Window
from codegen.kernels.dtypes import dtype_of
from codegen.kernels.functions import Function, Functions, Invocation
from codegen.kernels.layers import Layer
from codegen.kernels.lowering import INVALID_CALL, LoweredMethod, lower_method
from codegen.kernels.memory import Extent, Memory
from codegen.lang.c.expressions import C_TYPES
from codegen.model.schema import OperatorName
from codegen.targets.executorch.c.arena import Arena
from codegen.targets.executorch.c.index import CIndex
from codegen.targets.executorch.c.interface import Interface
from codegen.targets.executorch.c.names import GlobalNames
from codegen.targets.executorch.c.preparing import PreparedProgram
from codegen.targets.executorch.c.weights import Weights


@dataclass
class FunctionRow:
    name: str
    function: Function
    title: str
    operator: OperatorName
    is_restricted: bool = True  # Whether no call gives it a result that overlaps another argument.

    @property
    def parameters(self) -> list[str]:
        restrict = " PY_RESTRICT" * self.is_restricted
        return [
            f"{'' if each.is_written else 'const '}{C_TYPES[each.dtype]}*{restrict} {each.name}"
            for each in self.function.parameters
        ]


class LayerRow(NamedTuple):
    number: int  # From 1 on, in each method. A method returns it if the layer's check fails.
    title: str
    function: FunctionRow
    arguments: list[str]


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
        interfaces = [
            Interface(name, method.graph, len(lifted.graph.outputs), self.arena, names)
            for method, lifted in zip(self.lowered, program.lifted.methods, strict=True)
        ]

        initial = [
            (at, Extent(data, 0, t.nbytes), dtype_of(t))
            for at, t, data in self.arena.initial_values()
        ]
        constants = [
            (method.memory.extent(window), dtype_of(window))
            for method, calls in zip(self.lowered, invocations, strict=True)
            for window in (window for call in calls for window in call.arguments)
            if method.memory.buffer(window).storage is Storage.CONSTANT and window.numel
        ]
        prefix = names.new(
            f"{name}_weight", [f"_{n}" for n in range(len(constants) + len(initial))]
        )
        self.weights = Weights(prefix, [*constants, *(each[1:] for each in initial)])
        # The offset, source and size of each copy that sets the state.
        self.initial_values = [
            (at, self.weights.address(e, dtype), e.stop) for at, e, dtype in initial
        ]

        self._names, self._functions = names, dict[Function, FunctionRow]()
        self.methods = []
        for method, calls, interface in zip(self.lowered, invocations, interfaces, strict=True):
            pairs = enumerate(zip(method.layers.values(), calls, strict=True), 1)
            layers = [self._layer(n, layer, call, method.memory) for n, (layer, call) in pairs]
            self.methods.append(MethodRow(interface, layers))
        self.functions = list(self._functions.values())

    def _layer(self, number: int, layer: Layer, call: Invocation, memory: Memory) -> LayerRow:
        title = comment(_title(layer, memory))
        if call.function not in self._functions:
            name = f"{layer.title.partition('+')[0]}_layer_{len(self._functions) + 1}"
            row = FunctionRow(self._names.new(name), call.function, title, layer.operators[0])
            self._functions[call.function] = row
        row = self._functions[call.function]
        for written in layer.written:
            others = (each for each in (*layer.read, *layer.written) if each.numel)
            own = self._span(written, memory)
            for other in others:
                is_own = memory.extent(other)[:2] == memory.extent(written)[:2]
                theirs = self._span(other, memory)
                if max(own.start, theirs.start) < min(own.stop, theirs.stop):
                    row.is_restricted &= is_own and dtype_of(other) == dtype_of(written)
        return LayerRow(
            number, title, row, [self._address(each, memory) for each in call.arguments]
        )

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


def _title(layer: Layer, memory: Memory) -> str:
    def shapes(windows: Sequence[Window]) -> str:
        tensors = dict.fromkeys(window.tensor for window in windows)
        return ", ".join(f"{dtype_of(each)}{list(each.sizes)}" for each in tensors)

    inputs = [each for each in layer.read if memory.buffer(each).storage is not Storage.CONSTANT]
    results = [layer.out] if layer.kernel.is_fusable else layer.written
    signature = f"{shapes(inputs) or 'constants'} -> {shapes(results)}"
    return f"{layer.title.replace('+', ' + ')}: {signature}"
