"""Runs the calls that only move constants at generation, and stores their results as constants."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from codegen.graph.copies import Axis, Piece, fills, pieces_of
from codegen.graph.nodes import Graph
from codegen.graph.passes.redirecting import Redirects
from codegen.graph.values import Buffer, Place, Storage, Tensor
from codegen.model.dtypes import ScalarType

# The copies of a constant may be this much larger than it, which lets a scalar change its dtype.
_SPARE_BYTES = 256
_NUMPY_TYPES = {
    ScalarType.Bool: "?",
    ScalarType.Byte: "u1",
    ScalarType.Char: "i1",
    ScalarType.Short: "<i2",
    ScalarType.Int: "<i4",
    ScalarType.Long: "<i8",
    ScalarType.Half: "<f2",
    ScalarType.Float: "<f4",
    ScalarType.Double: "<f8",
}


class _Copy(NamedTuple):
    """A piece whose source is a constant, in a form that is equal for equal work."""

    source: Place
    dtype: ScalarType
    element_size: int
    axes: tuple[Axis, ...]
    target_offset: int


class Folder:
    """Folds the constants of one program. A result that several calls or methods need is shared."""

    def __init__(self) -> None:
        self._results: dict[tuple[ScalarType, tuple[_Copy, ...]], Buffer | None] = {}
        self._copied_bytes: Counter[Buffer] = Counter()

    def fold_constants(self, graph: Graph) -> Graph:
        redirects = Redirects(graph)
        for position, node in enumerate(graph.nodes):
            pieces = pieces_of(node)
            if pieces is None:
                continue
            moves = {}
            for result in (tensor for tensor in node.writes if tensor.nbytes):
                buffer = redirects.own_buffer(result, position)
                own = [piece for piece in pieces if piece.target.tensor is result]
                if not (buffer and redirects.is_read_only(buffer) and fills(own, result)):
                    break
                if not (place := self._folded(result, own, redirects)):
                    break
                moves[buffer] = place
            else:
                if moves:
                    redirects.remove(position, moves)
        return redirects.result()

    def _folded(
        self, result: Tensor, pieces: Sequence[Piece], redirects: Redirects
    ) -> Place | None:
        copies = []
        growth: Counter[Buffer] = Counter()
        for piece in pieces:
            source, start = piece.source.tensor, redirects.start(piece.source)
            if not start or start.buffer.storage is not Storage.CONSTANT:
                return None
            axes, offset = piece.axes(), piece.target.offset
            copies.append(_Copy(start, source.dtype, source.element_size, axes, offset))
            growth[start.buffer] += piece.count * result.element_size
        start, dtype = copies[0][:2]
        is_a_slice = len(pieces) == 1 and pieces[0].is_contiguous and dtype == result.dtype
        if is_a_slice and start.offset % start.buffer.alignment == 0:
            return start
        key = result.dtype, tuple(copies)
        if key not in self._results:
            # Flash is limited too, so a constant is not expanded, or kept in many arrangements.
            if any(
                self._copied_bytes[b] + size > b.size + _SPARE_BYTES for b, size in growth.items()
            ):
                return None
            self._copied_bytes += growth
            self._results[key] = None
            if data := _evaluated(result, copies):
                alignment = max(each.alignment for each in growth)
                self._results[key] = Buffer(Storage.CONSTANT, len(data), alignment, data=data)
        buffer = self._results[key]
        return Place(buffer) if buffer else None


def _evaluated(result: Tensor, copies: Sequence[_Copy]) -> memoryview | None:
    """Returns the result's bytes, or None if a device might convert its elements differently."""
    import numpy as np  # It is slow to import, and many models have nothing to fold.

    data, size = bytearray(result.nbytes), result.element_size
    for (buffer, offset), dtype, source_size, axes, target_offset in copies:
        types = [f"u{size}" if size <= 8 else f"V{size}"] * 2  # Only the bits matter.
        if dtype != result.dtype:
            if not {dtype, result.dtype} <= _NUMPY_TYPES.keys():
                return None
            types = [_NUMPY_TYPES[dtype], _NUMPY_TYPES[result.dtype]]
        shape = [axis.size for axis in axes]
        source_strides = [axis.source_stride * source_size for axis in axes]
        target_strides = [axis.target_stride * size for axis in axes]
        source = np.ndarray(shape, types[0], buffer.data, offset, source_strides)
        target = np.ndarray(shape, types[1], data, target_offset * size, target_strides)
        with np.errstate(all="ignore"):
            target[...] = source
            if dtype != result.dtype:
                # IEEE 754 fixes the rounding to float, but not a NaN's bits or a flush to zero.
                is_right = (target == source) | (result.dtype == ScalarType.Float)
                for array in (a for a in (source, target) if a.dtype.kind == "f"):
                    is_right &= (source == 0) | (abs(array) >= np.finfo(array.dtype).tiny)
                if not is_right.all():
                    return None
    return memoryview(data).toreadonly()
