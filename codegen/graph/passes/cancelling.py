"""Removes a call that undoes an earlier one, by making its result a view of that call's input.

The earlier call is then often dead. The pairs are copies, such as two permutes, a split of a cat or
a slice of a pad, and a dequantize that is quantized again with the same parameters.
"""

from collections.abc import Sequence

from codegen.graph.copies import Axis, Piece, fills, pieces_of
from codegen.graph.nodes import Graph, Node
from codegen.graph.passes.redirecting import Redirects
from codegen.graph.values import Place, Tensor, tensors_in
from codegen.model.dtypes import ScalarType
from codegen.model.schema import OperatorName

# The earlier pieces, by where they write and in what order.
_Written = dict[tuple[Place, tuple[Axis, ...]], Piece]
_RANGES = {
    ScalarType.Char: (-128, 127),
    ScalarType.Byte: (0, 255),
    ScalarType.Short: (-32768, 32767),
}
_QUANTIZE = ("quantize_per_tensor", "out")
_NAMESPACES = ("quantized_decomposed", "cortex_m")


def cancel_pairs(graph: Graph) -> Graph:
    redirects = Redirects(graph)
    written: _Written = {}
    for position, node in enumerate(graph.nodes):
        pieces = pieces_of(node) or []
        origins = _undone_copies(node, pieces, written, redirects) or _requantized(node, redirects)
        for piece in pieces:
            if start := redirects.start(piece.target):
                written[start, piece.axes()] = piece
        if origins:
            sources = filter(None, map(redirects.place, tensors_in(node.reads)))
            redirects.try_views(position, origins, through={place.buffer for place in sources})
    return redirects.result()


def _undone_copies(
    node: Node, pieces: Sequence[Piece], written: _Written, redirects: Redirects
) -> dict[Tensor, Place]:
    """Returns where each result's data was before an earlier copy, or {} unless all have one."""
    origins: dict[Tensor, Place] = {}
    for source, target in pieces:
        read, result = redirects.start(source), target.tensor
        if not (read and redirects.producer(read.buffer)):
            return {}
        earlier = written.get((read, Piece(target, source).axes()))
        start = earlier and redirects.start(earlier.source)
        if not (earlier and start) or any(
            w.tensor.dtype != result.dtype for w in (*earlier, source)
        ):
            return {}
        origin = start.shifted(-target.offset * result.element_size)
        if origins.setdefault(result, origin) != origin:
            return {}
    return origins if all(fills(pieces, result) for result in node.writes) else {}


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
