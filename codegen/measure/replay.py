"""Runs a method in eager PyTorch, a call at a time, so that every tensor can be looked at."""

from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from typing import Any

import torch

from codegen.graph.nodes import Graph, Kind, Node
from codegen.graph.values import Buffer, Items, Operand, Tensor, tensors_in
from codegen.model.dtypes import ScalarType
from codegen.model.schema import OperatorName

# The modules that define the operators of other namespaces in Python.
_DEFINITIONS = {
    "cortex_m": "executorch.backends.cortex_m.passes",
    "quantized_decomposed": "torch.ao.quantization.fx._decomposed",
}


class Replay:
    """`graph` has only kernel calls and copies. Its state starts with the initial values."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self._memory = graph, dict[Buffer, Any]()
        for namespace in {node.operator.namespace for node in graph.nodes} & _DEFINITIONS.keys():
            import_module(_DEFINITIONS[namespace])
        for tensor, initial in graph.initial_values.items():
            self._bytes_of(tensor).copy_(self._storage(initial)[: tensor.nbytes])

    def _storage(self, buffer: Buffer) -> Any:
        if buffer not in self._memory:
            data = bytearray(buffer.data or buffer.size) + bytes(8)  # torch refuses an empty one.
            self._memory[buffer] = torch.frombuffer(data, dtype=torch.uint8)
        return self._memory[buffer]

    def _bytes_of(self, tensor: Tensor) -> Any:
        buffer, offset = self.graph.places[tensor]
        return self._storage(buffer)[offset : offset + tensor.nbytes]

    def value(self, operand: Operand) -> Any:
        """Returns an operand as torch takes it. Writing to a tensor changes the method's memory."""
        if isinstance(operand, Items):
            return list(map(self.value, operand.items))
        if not isinstance(operand, Tensor):
            return operand.decode() if isinstance(operand, bytes) else operand
        flat = self._bytes_of(operand).view(getattr(torch, operand.dtype.torch_name))
        return flat.as_strided(operand.sizes, operand.strides)

    def calls(self, inputs: Iterable[Any]) -> Iterator[Node]:
        """Takes the inputs that are tensors. Runs the calls, and yields each when it is done."""
        for tensor, given in zip(tensors_in(self.graph.inputs), inputs, strict=True):
            self.value(tensor).copy_(given)
        for node in (each for each in self.graph.nodes if each.has_code):
            self._run(node)
            yield node

    def outputs(self) -> list[Any]:
        return list(map(self.value, self.graph.outputs))

    def _run(self, node: Node) -> None:
        if node.kind is Kind.COPY:
            source, target = map(self._bytes_of, tensors_in(node.arguments))
            target.copy_(source.clone())
            return
        (namespace, name, overload), values = node.operator, list(map(self.value, node.arguments))
        # PyTorch refuses an input that overlaps a result, so such inputs are copied.
        places = self.graph.places
        written = {places[each].buffer for each in node.writes}
        only_read = set(tensors_in(node.reads)).difference(node.writes)
        for index, each in enumerate(node.arguments):
            if isinstance(each, Tensor) and each in only_read and places[each].buffer in written:
                values[index] = values[index].clone()
        if namespace == "aten":
            function = getattr(getattr(torch.ops.aten, name), overload or "default")
            names = (each.name for each in function._schema.arguments)
            function(**dict(zip(names, values, strict=True)))
        elif name == "_empty_dim_order":
            values[-1].zero_()
        elif namespace == "dim_order_ops":
            values[-1].copy_(values[0])
        else:
            values[-1].copy_(functional_call(node.operator, values[:-1]))


def functional_call(
    operator: OperatorName, values: Sequence[Any], overload: str = "default"
) -> Any:
    """Calls the counterpart of an out variant, which takes all of its arguments but `out`."""
    function = getattr(getattr(getattr(torch.ops, operator.namespace), operator.name), overload)
    parameters, named = function._schema.arguments, {}
    for parameter, value in zip(parameters, values, strict=True):
        is_a_dtype = parameter.name.endswith("dtype") and isinstance(value, int)
        named[parameter.name] = (
            getattr(torch, ScalarType(value).torch_name) if is_a_dtype else value
        )
    if operator.namespace == "cortex_m" and {"dilation", "weight"} <= named.keys():
        named |= {"weight": _spread(named["weight"], *named["dilation"]), "dilation": [1, 1]}
    positional = [named.pop(each.name) for each in parameters if not each.kwarg_only]
    return function(*positional, **named)


def _spread(weight: Any, down: int, right: int) -> Any:
    """Turns a dilation into zero weights, because PyTorch has no dilated convolution of ints."""
    outputs, height, width, inputs = weight.shape
    spread = weight.new_zeros(outputs, (height - 1) * down + 1, (width - 1) * right + 1, inputs)
    spread[:, ::down, ::right] = weight
    return spread
