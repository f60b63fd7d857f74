"""Checks the rules that every graph obeys, after lifting and after each pass."""

from collections import Counter

from codegen.diagnostics import quoted
from codegen.graph.flow import unset_reads
from codegen.graph.nodes import Graph, Kind, Node
from codegen.graph.refusals import CannotCompile, damaged
from codegen.graph.values import Storage, Tensor, values_in


def verify(graph: Graph) -> None:
    """Raises CannotCompile for the first rule that the graph breaks."""
    _check_labels(graph)
    _check_places(graph)
    for node in graph.nodes:
        _check_effects(graph, node)
    for user, value in unset_reads(graph):
        who = f"{describe(graph, user)}," if user else "an output"
        raise CannotCompile(f"{who} may use value {value.name[1:]} before an instruction sets it")


def describe(graph: Graph, node: Node) -> str:
    """Names a node in a message."""
    number = "a node" if node.instruction is None else f"call {node.instruction}"
    return f"{number}, {quoted(graph.node_name(node))}"


def _check_labels(graph: Graph) -> None:
    labels = Counter(node.target for node in graph.nodes if node.kind is Kind.LABEL)
    for node in graph.nodes:
        if node.kind is Kind.JUMP and labels[node.target] != 1:
            raise damaged(f"{describe(graph, node)}, has no single destination")


def _check_places(graph: Graph) -> None:
    set_by_nodes = {node.sets for node in graph.nodes}
    for value in values_in(graph.inputs):
        if value in set_by_nodes:
            raise damaged("an instruction replaces an input")
        if isinstance(value, Tensor) and graph.storage(value) is Storage.CONSTANT:
            raise damaged("an input is stored as a constant")
    for tensor in graph.tensors:
        if (tensor in set_by_nodes) == (tensor in graph.places):
            raise damaged(f"{tensor.name} must have a place or be an alias, but not both")
        if tensor in graph.places:
            buffer, offset = graph.places[tensor]
            if not 0 <= offset <= buffer.size - tensor.nbytes:
                raise damaged(f"{tensor.name} lies outside its buffer")
            if tensor.nbytes and (offset | buffer.alignment) % tensor.element_size:
                raise damaged(f"{tensor.name} is not aligned")


def _check_effects(graph: Graph, node: Node) -> None:
    has_effects = {*values_in(node.arguments)} == {*node.reads, *node.writes}
    if not (has_effects and {*node.may_write, *node.aliased} <= {*node.reads, *node.writes}):
        raise damaged(f"the effects of {describe(graph, node)}, do not match its arguments")
    for tensor in node.changes:
        if any(buffer.storage is Storage.CONSTANT for buffer in graph.buffers_of(tensor)):
            raise CannotCompile(f"{describe(graph, node)}, may write to the weights")
