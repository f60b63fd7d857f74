"""Makes a graph of a method's layers, for the memory planner, its checker and `explain`."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from typing import NamedTuple

from codegen.graph.lifetimes import Lifetime, lifetimes
from codegen.graph.lifting.lifter import with_allocations
from codegen.graph.nodes import Graph, Kind, Lead, Node
from codegen.graph.values import Buffer, Storage
from codegen.graph.windows import Window
from codegen.kernels.layers import Layer
from codegen.kernels.memory import Memory
from codegen.model.schema import OperatorName


class LoweredMethod(NamedTuple):
    graph: Graph  # It has a node for each layer. Its outputs are all in the arena.
    layers: Mapping[Node, Layer]
    memory: Memory


def layer_graph(graph: Graph, layers: Sequence[Layer], memory: Memory) -> LoweredMethod:
    """`graph` gives the inputs and the outputs."""
    nodes, written = [], set[Buffer]()
    for layer in layers:
        nodes.append(_node(layer, memory, written))
        written.update(map(memory.buffer, layer.written))
    graph = replace(graph, nodes=tuple(nodes), places=memory.places)
    found = lifetimes(graph)
    for position, layer in enumerate(layers):
        nodes[position] = replace(nodes[position], lead=_lead(layer, position, found, memory))
    graph = replace(graph, nodes=with_allocations(nodes, memory.places))
    return LoweredMethod(graph, dict(zip(nodes, layers, strict=True)), memory)


def _node(layer: Layer, memory: Memory, written_before: Set[Buffer]) -> Node:
    def keeps_the_rest(window: Window) -> bool:
        buffer = memory.buffer(window)
        has_values = buffer in written_before or buffer.storage is not Storage.TEMPORARY
        return has_values and window.numel < Window.of(window.tensor).numel

    read = [*layer.read, *filter(keeps_the_rest, layer.written)]
    reads, writes = (tuple(dict.fromkeys(w.tensor for w in each)) for each in (read, layer.written))
    name = OperatorName(layer.operators[0].namespace, layer.title)
    return Node(Kind.KERNEL, tuple(dict.fromkeys(reads + writes)), reads, writes, operator=name)


def _lead(
    layer: Layer, position: int, found: Mapping[Buffer, Lifetime], memory: Memory
) -> Lead | None:
    """Returns the kernel's lead, if the argument ends its life here and the result starts it."""
    if not (lead := layer.kernel.lead(layer)):
        return None
    window, distance = lead
    argument, result = memory.buffer(window), memory.buffer(layer.out)
    is_read_once = list(map(memory.buffer, layer.read)).count(argument) == 1
    is_handed_over = found[argument].last == position == found[result].first
    if is_read_once and is_handed_over and argument.is_in_arena and result.is_in_arena:
        return Lead(window.tensor, layer.out.tensor, distance)
    return None
