"""Finds how far a contraction's result must start before its input, to write over that input."""

from collections.abc import Sequence

import numpy as np

from codegen.graph.windows import Window
from codegen.kernels.contraction.loops import Rows
from codegen.kernels.contraction.tiling import Run

_NOTHING = 2**40  # An offset beyond any input.


def lead_in_bytes(x: Window, out: Window, rows: Rows, runs: Sequence[Run]) -> int:
    """Compares the end of what each tile writes with the start of what is still to be read.

    The arrays have an item for each image, row and tile, which is the order in which they run.
    """
    image, y = np.arange(out.sizes[0])[:, None, None], np.arange(out.sizes[1])[:, None]
    first = np.array([run.first + i * run.size for run in runs for i in range(run.tiles)])
    last = np.append(first[1:], out.sizes[2]) - 1
    pixel = len(out.selected(0, 0).selected(0, 0).selected(0, 0).span)
    written = image * out.strides[0] + y * out.strides[1] + last * out.strides[2] + pixel
    if rows.ring:  # The rows that it needs are already in the ring.
        row = np.maximum(0, y * rows.stride + rows.ring - rows.padding[0])
        own = np.where(row < x.sizes[1], image * x.strides[0] + row * x.strides[1], _NOTHING)
        following = np.where(image + 1 < out.sizes[0], (image + 1) * x.strides[0], _NOTHING)
        unread = np.minimum(own, following)
    else:
        unread = image * x.strides[0] + y * rows.stride * x.strides[1] + first * x.strides[2]
    from_here_on = np.minimum.accumulate(np.broadcast_to(unread, written.shape).ravel()[::-1])[::-1]
    ends = (out.offset + written.ravel()) * out.tensor.element_size
    return int((ends - (x.offset + from_here_on) * x.tensor.element_size).max())
