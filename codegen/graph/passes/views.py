"""Turns a copy that keeps the order of its bytes into a view.

That covers clones, pads of nothing, reshapes, permutes of dimensions of size 1, and slices, splits
and selections along the outermost dimension.
"""

from codegen.graph.copies import fills, pieces_of
from codegen.graph.nodes import Graph
from codegen.graph.passes.redirecting import Redirects
from codegen.graph.values import Place, Tensor


def make_views(graph: Graph) -> Graph:
    redirects = Redirects(graph)
    for position, node in enumerate(graph.nodes):
        pieces = pieces_of(node)
        if pieces is None:
            continue
        views: dict[Tensor, Place] = {}
        for piece in pieces:
            source, result = piece.source.tensor, piece.target.tensor
            is_whole = source.dtype == result.dtype and fills([piece], result)
            if is_whole and piece.is_contiguous and (start := redirects.start(piece.source)):
                views[result] = start
        if all(result in views for result in node.writes if result.nbytes):
            redirects.try_views(position, views)
    return redirects.result()
