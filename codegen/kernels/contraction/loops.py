"""The inner loops of a contraction, in the kernel language."""

from typing import Any, NamedTuple

from codegen.lang.frontend.intrinsics import lanes, unrolled
from codegen.lang.frontend.tensor_types import Tensor
from codegen.lang.frontend.values import macro

# Where a tile starts: the image, row, pixel, group and channel; the panel, and the column in that.
Position = tuple[int, int, int, int, int, int, int]
Tap = tuple[int, int, int, int]  # The input row, and the weight's row, column and input channel.


class Rows(NamedTuple):
    """Which rows of the input the taps of an output row read."""

    stride: int
    padding: tuple[int, int]
    dilation: int
    ring: int  # The rows of the ring buffer, or 0 if the input is read directly.


class Tile(NamedTuple):
    pixels: int
    vectors: int
    lanes: int
    per_panel: int  # The vectors that one panel gives.
    multiply_add: Any  # An intrinsic or a macro.


@macro
def fill_ring(x: Tensor, ring: Tensor, held: Any, n: int, y: int, rows: Rows) -> None:
    """Copies the input rows that output row `y` needs first, with zeros for the padding.

    The channels are [chunk, vector, lane]. A plain loop would become a call of memcpy, which small
    C libraries implement a byte at a time.
    """
    _, height, width, chunks, vectors, lane_count = x.shape
    left = min(rows.padding[1], ring.shape[1])
    inside = min(width, ring.shape[1] - left)
    for tap in range(0 if y == 0 else max(0, rows.ring - rows.stride), rows.ring):
        slot, row = (y * rows.stride + tap) % rows.ring, y * rows.stride + tap - rows.padding[0]
        copied = 0
        if 0 <= row < height:
            copied = inside
            for column in range(inside):
                for chunk in range(chunks):
                    for v in unrolled(vectors):
                        for j in lanes(lane_count):
                            held[v][j] = x[n, row, column, chunk, v, j]
                    for v in unrolled(vectors):
                        for j in lanes(lane_count):
                            ring[slot, left + column, chunk, v, j] = held[v][j]
        for zeros in range(ring.shape[1] - copied):
            at = zeros if zeros < left else zeros + copied
            for chunk in range(chunks):
                for v in unrolled(vectors):
                    for j in lanes(lane_count):
                        ring[slot, at, chunk, v, j] = 0


@macro
def start_sums(sums: Any, bias: Any, at: Position, t: Tile) -> None:
    _, _, _, g, channel, _, _ = at
    for p in unrolled(t.pixels):
        for v in unrolled(t.vectors):
            for j in lanes(t.lanes):
                sums[p][v][j] = 0 if bias is None else bias[g, channel + v * t.lanes + j]


@macro
def add_product(
    sums: Any, x: Tensor, w: Tensor, at: Position, tap: Tap, t: Tile, p: int, v: int
) -> None:
    """Only a depthwise layer steps along the last index of `x`."""
    n, _, pixel, g, channel, panel, column = at
    row, ky, kx, k = tap
    for j in lanes(t.lanes):
        sums[p][v][j] = t.multiply_add(
            x[n, row, pixel + p, g, kx, k, channel + v * t.lanes + j],
            w[n, g, panel + v // t.per_panel, ky, kx, k, column + v % t.per_panel * t.lanes + j],
            sums[p][v][j],
        )


@macro
def add_tap(sums: Any, x: Tensor, w: Tensor, at: Position, tap: Tap, t: Tile) -> None:
    """Adds one product to each sum. The operands of the inner loop stay in registers."""
    if t.pixels > t.vectors and t.lanes > 1:
        for p in unrolled(t.pixels):
            for v in unrolled(t.vectors):
                add_product(sums, x, w, at, tap, t, p, v)
    else:
        for v in unrolled(t.vectors):
            for p in unrolled(t.pixels):
                add_product(sums, x, w, at, tap, t, p, v)


@macro
def store_sums(sums: Any, tile: Any, out: Tensor, at: Position, t: Tile) -> None:
    """With `tile`, the sums go through memory, so that the fused code is not repeated for each."""
    n, y, pixel, g, channel, _, _ = at
    for p in unrolled(t.pixels):
        for v in unrolled(t.vectors):
            for j in lanes(t.lanes):
                if tile is None:
                    out[n, y, pixel + p, g, channel + v * t.lanes + j] = sums[p][v][j]
                else:
                    tile[p][v * t.lanes + j] = sums[p][v][j]
    if tile is not None:
        for i in range(t.pixels):
            for c in range(t.vectors * t.lanes):
                out[n, y, pixel + i, g, channel + c] = tile[i][c]
