"""Finds the views that the exporter describes wrongly.

It gives a view of a channels-last tensor the bytes of that tensor, but calls them contiguous.
"""

from codegen.graph.nodes import Graph
from codegen.graph.prim_ops import VIEW
from codegen.graph.values import Tensor, tensors_in


def misread_views(graph: Graph) -> dict[Tensor, Tensor]:
    """Returns each such view with its base."""
    written = {*tensors_in(graph.inputs), *(t for node in graph.nodes for t in node.changes)}
    planned = [tensor for tensor in graph.tensors if tensor in graph.places]
    bases = {graph.places[t]: t for t in planned if t in written and not t.is_contiguous}
    pairs = [(view, bases.get(graph.places[view])) for view in planned if view not in written]
    for node in (each for each in graph.nodes if each.operator == VIEW):
        pairs += [(view, node.aliased[0]) for view in tensors_in([node.sets])]
    return {
        view: base
        for view, base in pairs
        if base and view.is_contiguous and not base.is_contiguous and view.nbytes == base.nbytes > 0
    }
