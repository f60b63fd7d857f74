"""Finds the scale and the zero point of a method's quantized inputs and outputs."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from codegen.graph.lifting.effects import Schemas
from codegen.graph.nodes import Graph
from codegen.graph.values import Operand, Tensor

# For an input and for an output: the operator that has both, and the names of a zero point alone.
_CONVERSIONS = {"input": "dequantize_per_tensor", "output": "quantize_per_tensor"}
_ZERO_POINTS = {"input": ("input_offset", -1), "output": ("output_offset", 1)}


class Quantization(NamedTuple):
    scale: float | None  # The operators of the Cortex-M backend have only ratios of scales.
    zero_point: int


def quantized_ports(
    graph: Graph, graphs: Sequence[Graph], schemas: Schemas
) -> dict[str, Quantization]:
    """Returns them by the port's name, such as `input_0`. `graphs` are all of the program's."""
    constants = {each.name: each.outputs[0] for each in graphs if each.outputs and not each.nodes}
    is_the_default = graph.name == "forward" or sum(bool(each.nodes) for each in graphs) == 1
    found = {}
    for side, ports in (("input", graph.inputs), ("output", graph.outputs)):
        for index, port in enumerate(ports):
            candidates = set(_in_calls(port, side, graph, schemas))
            if len(candidates) == 1:
                found[f"{side}_{index}"] = candidates.pop()
            # ExecuTorch's QuantizeInputs and QuantizeOutputs add methods that return both.
            for prefix in ["", f"{graph.name}_"][not is_the_default :]:
                match [constants.get(f"{prefix}{side}{index}_{key}") for key in ("scale", "zp")]:
                    case float(scale), int(zero_point):
                        found[f"{side}_{index}"] = Quantization(scale, zero_point)
    return found


def _in_calls(port: Operand, side: str, graph: Graph, schemas: Schemas) -> Iterator[Quantization]:
    for node in graph.nodes if isinstance(port, Tensor) else ():
        schema = schemas(node.operator)
        own = node.arguments[0 if side == "input" else -1] if node.arguments else None
        if not (schema and isinstance(port, Tensor) and isinstance(own, Tensor)):
            continue
        if graph.places[own] != graph.places[port] or own.dtype != port.dtype:
            continue
        given = dict(zip((each.name for each in schema.arguments), node.arguments, strict=True))
        name, sign = _ZERO_POINTS[side]
        match node.operator.name, given:
            case operator, {"scale": float(scale), "zero_point": int(zero_point)}:
                if operator == _CONVERSIONS[side]:
                    yield Quantization(scale, zero_point)
            case _ if node.operator.namespace == "cortex_m" and isinstance(
                x := given.get(name), int
            ):
                yield Quantization(None, sign * x)
