"""Removes a call that undoes an earlier one, by making its result a view of that call's input.

The earlier call is then often dead. The pairs are copies, such as two permutes, a split of a cat or
a slice of a pad, and a dequantize that is quantized again with the same parameters.
"""

from collections.abc import Sequence

from codegen.graph.copies import Piece, fills, pieces_of
from codegen.graph.nodes import Graph, Node
from codegen.graph.passes.redirecting import Redirects
from codegen.graph.values import Place, Tensor
from codegen.model.dtypes import ScalarType
from codegen.model.schema import OperatorName

_RANGES = {
    ScalarType.Char: (-128, 127),
    ScalarType.Byte: (0, 255),
    ScalarType.Short: (-32768, 32767),
}
_QUANTIZE = ("quantize_per_tensor", "out")
_NAMESPACES = ("quantized_decomposed", "cortex_m")


def cancel_pairs(graph: Graph) -> Graph:
    redirects = Redirects(graph)
    for position, node in enumerate(graph.nodes):
        pieces = pieces_of(node)
        origins = (
            _undone_copies(node, pieces, redirects) if pieces else _requantized(node, redirects)
        )
        if origins:
            sources = filter(
                None, (redirects.place(t) for t in node.reads if isinstance(t, Tensor))
            )
            through = {place.buffer for place in sources if redirects.producer(place.buffer)}
            redirects.try_views(position, origins, through)
    return redirects.result()


def _undone_copies(
    node: Node, pieces: Sequence[Piece], redirects: Redirects
) -> dict[Tensor, Place]:
    """Returns where each result's data was before an earlier copy, or {} unless all have one."""
    origins: dict[Tensor, Place] = {}
    for piece in pieces:
        origin = _origin(piece, redirects)
        if origin is None or origins.setdefault(piece.target.tensor, origin) != origin:
            return {}
    return origins if all(fills(pieces, result) for result in node.writes) else {}


def _origin(piece: Piece, redirects: Redirects) -> Place | None:
    """Returns where the piece's result would start, if the piece restores an earlier layout."""
    read, result = redirects.place(piece.source.tensor), piece.target.tensor
    producer = read and redirects.producer(read.buffer)
    if not (read and producer):
        return None
    size, inverse = result.element_size, Piece(piece.target, piece.source).axes()
    for earlier in pieces_of(producer) or ():
        source, written = (redirects.place(window.tensor) for window in earlier)
        if (
            source
            and written
            and written.shifted(earlier.target.offset * size)
            == read.shifted(piece.source.offset * size)
            and earlier.axes() == inverse
            and all(window.tensor.dtype == result.dtype for window in (*earlier, piece.source))
        ):
            return source.shifted((earlier.source.offset - piece.target.offset) * size)
    return None


def _requantized(node: Node, redirects: Redirects) -> dict[Tensor, Place]:
    """Returns the input of a dequantize as the origin of the quantize that follows it.

    `(q - zero_point) * scale / scale` has a few relative errors of 2**-24, in a number below
    2**16, so it rounds back to the same integer. The clamp must allow the whole dtype.
    """
    namespace = node.operator.namespace
    if node.operator[1:] != _QUANTIZE or namespace not in _NAMESPACES:
        return {}
    match node.arguments:
        case Tensor() as floats, float(scale), int(zero), int(low), int(high), _, Tensor() as out:
            read = redirects.place(floats)
        case _:
            return {}
    producer = read and redirects.producer(read.buffer)
    if not (
        producer and producer.operator == OperatorName(namespace, "dequantize_per_tensor", "out")
    ):
        return {}
    match producer.arguments:
        case Tensor() as original, same_scale, same_zero, *_, Tensor() as written:
            is_inverse = (same_scale, same_zero, original.dtype) == (scale, zero, out.dtype)
            is_exact = _RANGES.get(out.dtype) == (low, high) and low <= zero <= high
            is_exact &= 1e-30 < scale < 1e30 and floats.dtype == written.dtype == ScalarType.Float
            is_same_data = redirects.place(written) == read and written.nbytes == floats.nbytes
            keeps_order = _have_one_layout(original, written) and _have_one_layout(floats, out)
            origin = redirects.place(original)
            if origin and is_inverse and is_exact and is_same_data and keeps_order:
                return {out: origin}
    return {}


def _have_one_layout(a: Tensor, b: Tensor) -> bool:
    return (a.sizes, a.dim_order) == (b.sizes, b.dim_order) and not (a.is_dynamic or b.is_dynamic)
