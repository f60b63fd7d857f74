"""The operators that only move elements. Each is a few maps between strided windows."""

from itertools import product
from typing import Any

from codegen.graph.copies import COPY_OPERATORS, strided_pieces
from codegen.graph.windows import Window
from codegen.kernels.calls import Call, axis, lowers, require, viewed
from codegen.kernels.dtypes import Number

RESHAPES = "view_copy.out unsqueeze_copy.out squeeze_copy.dim_out squeeze_copy.dims_out"


@lowers(" ".join(sorted(n.qualified for n in COPY_OPERATORS if n.name != "pad")))
def _pieces(call: Call, *arguments: object) -> None:
    pieces = strided_pieces(call.node)
    require(pieces is not None)
    for source, target in pieces or ():
        call.map(target, source)


@lowers(RESHAPES)
def _reshape(call: Call, x: Window, _: object, out: Window) -> None:
    if target := out.reshaped(x.sizes):
        call.map(target, x)
    else:
        call.map(out, call.reshaped(x, *out.sizes))


@lowers("_conj_physical.out")
def _same(call: Call, x: Window, out: Window) -> None:
    call.map(out, x)


@lowers("copy_")
def _copy_into(call: Call, target: Window, source: Window, _: bool) -> None:
    call.map(target, source)


@lowers("constant_pad_nd.out")
def constant_pad(call: Call, x: Window, pads: list[int], value: Number, out: Window) -> None:
    require(x.rank == out.rank >= len(pads) // 2)
    inside = out
    for dimension, before in zip(range(x.rank)[::-1], pads[::2], strict=False):
        kept = range(max(0, -before), min(x.sizes[dimension], out.sizes[dimension] - before))
        x = x.sliced(dimension, kept)
        inside = inside.sliced(dimension, range(kept.start + before, kept.stop + before))
    if inside.numel < out.numel:
        call.map(out, value)
    call.map(inside, x)


@lowers("flip.out")
def _flip(call: Call, x: Window, dimensions: list[int], out: Window) -> None:
    for each in (axis(each, x.rank) for each in dimensions if x.rank):
        x = x.sliced(each, range(x.sizes[each])[::-1])
    call.map(out, x)


@lowers("roll.out")
def _roll(call: Call, x: Window, shifts: list[int], dimensions: list[int], out: Window) -> None:
    if not (dimensions and x.rank):
        x, out = call.reshaped(x, x.numel), call.reshaped_result(out, x.numel)
    totals = [0] * x.rank
    for shift, dimension in zip(shifts, dimensions or [0], strict=True):
        totals[axis(dimension, x.rank)] += shift
    halves = []  # For each dimension, two ranges of `x` with their places in `out`.
    for size, total in zip(x.sizes, totals, strict=True):
        n = total % max(size, 1)
        both = (range(size - n), range(n, size)), (range(size - n, size), range(n))
        halves.append([each for each in both if each[0]])
    for ranges in product(*halves):
        source, target = x, out
        for dimension, (taken, placed) in enumerate(ranges):
            source, target = source.sliced(dimension, taken), target.sliced(dimension, placed)
        call.map(target, source)


@lowers("repeat.out")
def _repeat(call: Call, x: Window, repeats: list[int], out: Window) -> None:
    x = viewed(x, *[1] * (len(repeats) - x.rank), *x.sizes)
    for dimension, count in enumerate(repeats):
        x = x.repeated(2 * dimension, count)
    call.map(viewed(out, *x.sizes), x)


def _subpixels(deep: Window, wide: Window, factor: int) -> tuple[Window, Window]:
    """Returns the two sides of a pixel shuffle, as [..., channel, y, dy, x, dx]."""
    *batch, channels, _, _ = wide.sizes
    height, width, n = *deep.sizes[-2:], len(batch)
    deep = viewed(deep, *batch, channels, factor, factor, height, width)
    wide = viewed(wide, *batch, channels, height, factor, width, factor)
    return deep.moved_last(n + 3, n + 1, n + 4, n + 2), wide


@lowers("pixel_shuffle.out")
def _pixel_shuffle(call: Call, x: Window, factor: int, out: Window) -> None:
    x, out = _subpixels(x, out, factor)
    call.map(out, x)


@lowers("pixel_unshuffle.out")
def _pixel_unshuffle(call: Call, x: Window, factor: int, out: Window) -> None:
    out, x = _subpixels(out, x, factor)
    call.map(out, x)


@lowers("as_strided_copy.out")
def _as_strided(call: Call, x: Window, _: object, strides: list[int], *others: Any) -> None:
    offset, out = others
    require(len(strides) == out.rank)
    call.map(out, Window(x.tensor, out.sizes, tuple(strides), offset or 0))


@lowers("diagonal_copy.out")
def _diagonal(call: Call, x: Window, offset: int, first: int, second: int, out: Window) -> None:
    x = x.moved_last(axis(first, x.rank), axis(second, x.rank))
    *strides, down, right = x.strides
    require(x.sizes[:-2] == out.sizes[:-1])
    start = offset * right if offset >= 0 else -offset * down
    call.map(out, Window(x.tensor, out.sizes, (*strides, down + right), start))


@lowers("unfold_copy.out")
def _unfold(call: Call, x: Window, dimension: int, size: int, step: int, out: Window) -> None:
    require(out.rank == x.rank + 1)
    strides = [*x.strides, 0]
    if x.rank:
        strides[-1] = strides[axis(dimension, x.rank)]
        strides[axis(dimension, x.rank)] *= step
    call.map(out, Window(x.tensor, out.sizes, tuple(strides)))


@lowers("select_scatter.out")
def _select_scatter(
    call: Call, x: Window, source: Window, dimension: int, index: int, out: Window
) -> None:
    along = axis(dimension, x.rank)
    call.map(out, x)
    call.map(out.selected(along, range(out.sizes[along])[index]), source)


@lowers("slice_scatter.out")
def _slice_scatter(call: Call, x: Window, source: Window, dimension: int, *others: Any) -> None:
    start, end, step, out = others
    along = axis(dimension, x.rank)
    call.map(out, x)
    call.map(out.sliced(along, range(out.sizes[along])[start:end:step]), source)
