"""Puts the channels last in the results of convolutions, and in what is computed from them.

Kernels take any strides, so a layout affects only their speed.
"""

from dataclasses import replace

from codegen.graph.nodes import Graph, Node
from codegen.graph.values import Buffer, Items, Operand, Storage, Tensor, tensors_in

# The second dimension of their results has nothing to do with that of their inputs.
_REARRANGING = (
    *("bmm", "linear", "native_layer_norm", "permute_copy", "transpose_copy", "view_copy"),
    *("quantized_batch_matmul", "quantized_linear", "transpose"),
)
_LAYOUT_DEPENDENT = ("as_strided_copy", "pad")  # Their arguments refer to their input's memory.


def with_channels_last(graph: Graph) -> Graph:
    free = _free_buffers(graph)
    new: dict[Tensor, Tensor] = {}
    for node in graph.nodes:
        inputs = [new.get(each, each) for each in tensors_in(node.reads)]
        for result in node.writes:
            tensors = free.pop(graph.places[result].buffer, ())
            if _wants_channels_last(node, inputs, result):
                new |= {each: _ordered_like(each, result) for each in tensors}

    def changed(operand: Operand) -> Operand:
        if isinstance(operand, Items):
            return replace(operand, items=tuple(map(changed, operand.items)))
        return new.get(operand, operand) if isinstance(operand, Tensor) else operand

    nodes = tuple(
        replace(
            node,
            arguments=tuple(map(changed, node.arguments)),
            reads=tensors_in(map(changed, node.reads)),
            writes=tensors_in(map(changed, node.writes)),
            may_write=tensors_in(map(changed, node.may_write)),
        )
        for node in graph.nodes
    )
    return replace(graph, nodes=nodes, places={new.get(t, t): at for t, at in graph.places.items()})


def _free_buffers(graph: Graph) -> dict[Buffer, list[Tensor]]:
    """Returns the buffers whose layout nothing depends on, with their tensors.

    Those tensors differ at most in dimensions of size 1.
    """
    strided = (node.arguments[0] for node in graph.nodes if node.operator.name in _LAYOUT_DEPENDENT)
    fixed = {graph.places[each].buffer for each in tensors_in((*graph.outputs, *strided))}
    groups: dict[Buffer, list[Tensor]] = {}
    for tensor in graph.tensors:
        groups.setdefault(graph.places[tensor].buffer, []).append(tensor)
    return {
        buffer: tensors
        for buffer, tensors in groups.items()
        if buffer.storage is Storage.TEMPORARY
        and buffer not in fixed
        and all(each.is_contiguous and each.nbytes == buffer.size for each in tensors)
        and len({tuple(size for size in each.sizes if size != 1) for each in tensors}) == 1
    }


def _wants_channels_last(node: Node, inputs: list[Tensor], result: Tensor) -> bool:
    rank = len(result.sizes)
    if rank not in (3, 4) or node.operator.name in _REARRANGING:
        return False
    images = (each for each in inputs if len(each.sizes) == rank and not each.is_contiguous)
    return node.operator.name == "convolution" or any(each.strides[1] == 1 for each in images)


def _ordered_like(tensor: Tensor, image: Tensor) -> Tensor:
    """Moves last the dimension of `tensor` that is the channels of `image`."""
    if image.sizes[1] == 1:
        return tensor
    channels = [d for d, size in enumerate(tensor.sizes) if size != 1][image.sizes[0] != 1]
    others = (d for d in range(len(tensor.sizes)) if d != channels)
    return replace(tensor, dim_order=(*others, channels))
