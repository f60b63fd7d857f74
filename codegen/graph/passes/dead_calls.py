"""Removes the calls whose results nothing uses."""

from dataclasses import replace

from codegen.graph.copies import COPY_OPERATORS
from codegen.graph.nodes import Graph, Kind, Node
from codegen.graph.values import Buffer, Storage, Tensor, Value, values_in

# These operators do nothing but compute their results. A custom one may also log, count or signal.
_PURE_NAMESPACES = ("aten", "dim_order_ops", "quantized_decomposed")
# A kernel may draw random numbers from a generator that later calls share.
_RANDOM = ("rand", "bernoulli", "dropout", "exponential", "multinomial", "normal_", "uniform")


def drop_dead_calls(graph: Graph) -> Graph:
    producers: dict[Buffer | Value, list[Node]] = {}
    for node in graph.nodes:
        results = [b for tensor in node.changes for b in graph.buffers_of(tensor)]
        for result in (*results, *filter(None, [node.sets])):
            producers.setdefault(result, []).append(node)
    needed = {node for node in graph.nodes if not _is_pure(node)}
    pending: list[Buffer | Value] = [b for b in graph.buffers if b.storage is not Storage.TEMPORARY]
    pending += [*values_in(graph.outputs), *(value for node in needed for value in node.values)]
    while pending:
        item = pending.pop()
        if isinstance(item, Tensor) and item in graph.places:
            item = graph.places[item].buffer
        for node in producers.pop(item, ()):
            if node not in needed:
                needed.add(node)
                pending += node.values
    return replace(graph, nodes=tuple(node for node in graph.nodes if node in needed))


def _is_pure(node: Node) -> bool:
    if node.kind is not Kind.KERNEL:
        return node.kind not in (Kind.DELEGATE, Kind.JUMP, Kind.LABEL)
    namespace, name, _ = node.operator
    is_known = namespace in _PURE_NAMESPACES or node.operator in COPY_OPERATORS
    is_random = name == "normal" or any(word in name for word in _RANDOM)
    return is_known and bool(node.writes) and not is_random
