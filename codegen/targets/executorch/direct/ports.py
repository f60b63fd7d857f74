"""Lists a method's inputs and outputs, and the numbers that its `Frame` stores."""

from typing import NamedTuple

from codegen.graph.nodes import Graph
from codegen.graph.values import Items, NumberType, Operand, Tensor, Variable, number_type
from codegen.targets.executorch.direct.arguments import CPP_TYPES, literal
from codegen.targets.executorch.direct.tensor_table import TensorTable

_ZEROS = {NumberType.DOUBLE: 0.0, NumberType.BOOL: False}


class PortRow(NamedTuple):
    """An input or output of a method. It becomes a `Port` of DirectFrame.h."""

    kind: str  # "CallersTensor" is a tensor whose memory the app must supply.
    index: int  # type: ignore[assignment]
    text: str  # Its description in the header's comment.


class Ports:
    def __init__(self, graph: Graph, tensors: TensorTable) -> None:
        self._tensors = tensors
        values = (*(value for node in graph.nodes for value in node.values), *graph.inputs)
        variables = dict.fromkeys(v for v in (*values, *graph.outputs) if isinstance(v, Variable))
        self.slots = {variable: slot for slot, variable in enumerate(variables)}
        # The first value of each slot. Constant inputs and outputs have slots after the variables.
        self.numbers = [
            literal(_ZEROS.get(each.type, 0) if each.initial is None else each.initial)
            for each in variables
        ]
        self.strings: list[str] = []  # The characters of each input or output that is a string.
        self.inputs = list(map(self._row, graph.inputs))
        self.outputs = list(map(self._row, graph.outputs))
        # An output that repeats an input or an earlier output shares its data, and takes no buffer.
        first = {operand: f"input {place}" for place, operand in enumerate(graph.inputs)}
        for place, operand in enumerate(graph.outputs):
            if operand in first and isinstance(operand, Tensor):
                text = f"the same as {first[operand]}"
                self.outputs[place] = PortRow("Tensor", tensors.row_of[operand], text)
            first.setdefault(operand, f"output {place}")
        self.rows = self.inputs + self.outputs
        self.has_callers_tensors = any(row.kind == "CallersTensor" for row in self.rows)

    def _row(self, operand: Operand) -> PortRow:
        assert not isinstance(operand, Items)
        if isinstance(operand, Tensor):
            kind = "CallersTensor" if self._tensors.is_left_to_caller(operand) else "Tensor"
            return PortRow(kind, self._tensors.row_of[operand], self._tensors.describe(operand))
        if isinstance(operand, Variable):
            return PortRow("Number", self.slots[operand], CPP_TYPES[operand.type])
        if isinstance(operand, bytes):
            self.strings.append(", ".join(f"'\\{byte:o}'" for byte in operand))
            return PortRow("String", len(self.strings) - 1, "a string")
        if operand is None:
            return PortRow("None", 0, "None")
        self.numbers.append(literal(operand))
        text = f"{CPP_TYPES[number_type(operand) or NumberType.SCALAR]}, always {operand}"
        return PortRow("Number", len(self.numbers) - 1, text)
