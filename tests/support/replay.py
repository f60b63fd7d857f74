"""Runs a program's graph in eager PyTorch, a call at a time, to get the value of every tensor."""

import torch
from executorch.exir.tensor import get_scalar_type

from codegen.formats.contents import Detail, ModelFile
from codegen.formats.pte import read_pte
from codegen.graph.lifting.lifter import lift
from codegen.graph.values import Items, Tensor
from codegen.model.schema import OperatorName
from codegen.targets.executorch.c.index import BuiltInOperators

_FUNCTIONAL = {
    "mean.out": "dim",
    "upsample_nearest2d.vec_out": "vec",
    **{f"{name}.out": "Tensor" for name in ("add", "sub", "mul")},
}


def program_in(path):
    with open(path, "rb") as file:
        return read_pte(ModelFile(str(path), file, Detail.PROGRAM)).program


def _spread_weights(arguments):
    """Turns a dilation into zero weights, because PyTorch has no dilated convolution of ints."""
    weight, (down, right) = arguments["weight"], arguments["dilation"]
    outputs, height, width, inputs = weight.shape
    spread = weight.new_zeros(outputs, (height - 1) * down + 1, (width - 1) * right + 1, inputs)
    spread[:, ::down, ::right] = weight
    arguments |= {"weight": spread, "dilation": [1, 1]}


def functional_call(name, arguments):
    """Calls the counterpart of an out variant, which gets all of its arguments but `out`."""
    namespace, bare, overload = OperatorName.split(name)
    packet = getattr(getattr(torch.ops, namespace), bare)
    function = getattr(packet, _FUNCTIONAL.get(f"{bare}.{overload}", "default"))
    named = {}
    for argument, value in zip(function._schema.arguments, arguments, strict=True):
        is_a_dtype = argument.name.endswith("dtype") and isinstance(value, int)
        named[argument.name] = get_scalar_type(value) if is_a_dtype else value
    if namespace == "cortex_m" and "dilation" in named and "weight" in named:
        _spread_weights(named)
    positional = [named.pop(a.name) for a in function._schema.arguments if not a.kwarg_only]
    return function(*positional, **named)


def replayed(path, inputs):
    """Returns the first method's outputs, and its tensors by their names. It must have no state."""
    graph = lift(program_in(path), BuiltInOperators().schema).methods[0].graph
    places, memory, values = dict(graph.places), {}, {}

    def value(operand):
        if isinstance(operand, Items):
            return list(map(value, operand.items))
        if not isinstance(operand, Tensor):
            return operand.decode() if isinstance(operand, bytes) else operand
        buffer, offset = places[operand]
        if buffer not in memory:
            data = bytearray(buffer.data or buffer.size) + bytes(8)
            memory[buffer] = torch.frombuffer(data, dtype=torch.uint8)
        flat = memory[buffer][offset : offset + operand.nbytes].view(get_scalar_type(operand.dtype))
        values[operand.name] = flat.as_strided(operand.sizes, operand.strides)
        return values[operand.name]

    for operand, given in zip(graph.inputs, inputs, strict=True):
        value(operand).copy_(given)
    for node in (each for each in graph.nodes if each.has_code):
        if node.sets:  # A view.
            places[node.sets] = places[node.aliased[0]]
            continue
        namespace, name, overload = node.operator
        arguments = list(map(value, node.arguments))
        if namespace == "dim_order_ops":
            arguments[-1].copy_(arguments[0])
            continue
        if namespace != "aten":
            arguments[-1].copy_(functional_call(node.operator.qualified, arguments[:-1]))
            continue
        function = getattr(getattr(torch.ops.aten, name), overload or "default")
        function(**{a.name: x for a, x in zip(function._schema.arguments, arguments, strict=True)})
    return list(map(value, graph.outputs)), values
