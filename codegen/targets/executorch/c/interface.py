"""Describes how an app calls one method: its function, its parameters and its macros."""

from collections.abc import Mapping
from math import isfinite, prod
from typing import NamedTuple

from codegen.cpp.literals import comment, escaped
from codegen.diagnostics import quoted
from codegen.graph.nodes import Graph
from codegen.graph.values import Operand, Tensor
from codegen.kernels.dtypes import dtype_of
from codegen.lang.c.expressions import C_TYPES, Binding, literal
from codegen.targets.executorch.c.arena import Arena
from codegen.targets.executorch.c.names import GlobalNames
from codegen.targets.executorch.c.quantized_ports import Quantization


class Port(NamedTuple):
    """An input or output that is a tensor."""

    name: str  # Such as `input_0`.
    type: str
    is_input: bool
    is_written: bool  # Whether the caller's buffer gets its value after a run.
    offset: int
    size: int
    elements: int
    shape: str
    macros: list[tuple[str, str]]  # The suffix and the value of each that says how it is quantized.


class Interface:
    """The outputs of `graph` beyond the first `output_count` are the inputs that it changes."""

    def __init__(
        self,
        model: str,
        graph: Graph,
        output_count: int,
        arena: Arena,
        names: GlobalNames,
        quantized: Mapping[str, Quantization],
    ) -> None:
        self.method, self.title = graph.name, comment(quoted(graph.name))
        outputs, changed = graph.outputs[:output_count], graph.outputs[output_count:]
        operands = {f"input_{n}": each for n, each in enumerate(graph.inputs)}
        operands |= {f"output_{n}": each for n, each in enumerate(outputs)}
        suffixes = [f"_{port}{tail}" for port in operands for tail in ("", "_count")]
        macros = {port: _macros(each) for port, each in quantized.items()}
        suffixes += [f"_{port}_{tail.lower()}" for port, own in macros.items() for tail, _ in own]
        self.name = names.new(f"{model}_{graph.name or 'method'}", ["", *suffixes])
        self.ports: list[Port] = []
        self.constants: list[tuple[str, str]] = []  # The macro and the value of each other port.
        for name, each in operands.items():
            if isinstance(each, Tensor):
                is_input, (buffer, offset) = name.startswith("input"), graph.places[each]
                is_written, type_ = not is_input or each in changed, C_TYPES[dtype_of(each)]
                first = next(other for other, value in operands.items() if value is each)
                shape = each.shape_text + ("" if first == name else f"; the same as {first}")
                place = arena.offsets[buffer] + offset, each.nbytes, prod(each.sizes)
                self.ports.append(
                    Port(name, type_, is_input, is_written, *place, shape, macros.get(name, []))
                )
            elif each is not None:
                macro = (
                    self.name if len(operands) == 1 and not graph.nodes else f"{self.name}_{name}"
                )
                self.constants.append((macro.upper(), _constant(each)))
        self.has_function = bool(self.ports or graph.nodes or not self.constants)
        self.inputs = [each for each in self.ports if each.is_input and each.size]
        self.results = [each for each in self.ports if each.is_written and each.size]
        # A copy from or to another place in the arena could destroy a tensor that is still needed.
        # Only the sole input is safe, because it is copied first.
        self.guarded = [
            each for each in self.ports if each.size and (each.is_written or self.inputs[1:])
        ]

    @property
    def call_in_place(self) -> str:
        """A call that passes each tensor's own place in the arena."""
        places = (f"{self.name}_{port.name}(arena)" for port in self.ports)
        return f"{self.name}({', '.join(['arena', *places])})"

    @property
    def declaration(self) -> str:
        pointers = (f"{'' if p.is_written else 'const '}{p.type}* {p.name}" for p in self.ports)
        return f"int {self.name}({', '.join(['void* arena', *pointers])})"


def _macros(quantization: Quantization) -> list[tuple[str, str]]:
    pairs = ("SCALE", quantization.scale), ("ZERO_POINT", quantization.zero_point)
    known = ((tail, value) for tail, value in pairs if value is not None and isfinite(value))
    return [(tail, literal(value, "float").within(Binding.PRIMARY)) for tail, value in known]


def _constant(value: Operand) -> str:
    if isinstance(value, bytes):
        return f'"{escaped(value)}"'
    assert isinstance(value, int | float)
    return literal(value).within(Binding.PRIMARY)
