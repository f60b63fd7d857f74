"""Chooses the tiles of a contraction: how many pixels and channels are summed in registers at once.

The weights are in *panels*: all the weights of a few output channels, in the order of their use.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

PANEL = 8
_MOST_PIXELS = 8
# The sums that fit the registers, beside the operands. Scalar cores have 32 for floats, and x86 16.
_MOST_SUMS = {"scalar": 24, "vector": 12, "depthwise": 12}
_COST_OF_A_SHAPE = 0.08  # A further shape of tile takes flash, so it must save this share of time.


class Run(NamedTuple):
    """Consecutive tiles of one size."""

    first: int
    tiles: int
    size: int


class Channels(NamedTuple):
    """Tiles of one width. Each covers several whole panels, or else a part of one."""

    part: int  # The index of the weights' part. The panels of a part are equally wide.
    panels: Run
    within: Run  # The channels within a panel.
    lanes: int

    @property
    def vectors(self) -> int:
        return self.panels.size * self.within.size // self.lanes


class Shape(NamedTuple):
    pixels: int
    parts: tuple[tuple[int, int], ...]  # The number of panels, and their width.
    is_depthwise: bool
    lanes: int


Tiling = list[tuple[Run, list[Channels]]]  # The runs of pixels, each with its runs of channels.


def runs(total: int, size: int) -> list[Run]:
    whole, rest = Run(0, total // size, size), Run(total - total % size, 1, total % size)
    return [each for each in (whole, rest) if each.tiles and each.size]


@cache
def tiling(shape: Shape) -> Tiling:
    """Returns the tiling with the least estimated time."""

    def with_channels(pixels: Run) -> tuple[Run, list[Channels]]:
        parts = range(len(shape.parts))
        return pixels, [each for part in parts for each in _best_channels(shape, pixels.size, part)]

    def cost(option: Tiling) -> float:
        time = sum(pixels.tiles * _time(shape, pixels.size, tiles) for pixels, tiles in option)
        return time * (1 + _COST_OF_A_SHAPE * sum(len(tiles) for _, tiles in option))

    sizes = range(1, _MOST_PIXELS + 1)
    return min(([with_channels(run) for run in runs(shape.pixels, n)] for n in sizes), key=cost)


def _best_channels(shape: Shape, pixels: int, part: int) -> list[Channels]:
    kind = "depthwise" if shape.is_depthwise else "scalar" if shape.lanes == 1 else "vector"
    most = min(_MOST_SUMS[kind] // pixels, 16 if shape.lanes == 1 else 8)
    options = (list(_channels(shape, part, vectors)) for vectors in range(1, most + 1))
    return min(options, key=lambda o: _time(shape, pixels, o) * (1 + _COST_OF_A_SHAPE * len(o)))


def _channels(shape: Shape, part: int, vectors: int) -> Iterator[Channels]:
    """Covers a part's channels with tiles of at most `vectors` vectors."""
    (panels, width), first, within = shape.parts[part], 0, []
    while first < width:
        lanes = max(each for each in (shape.lanes, 4, 1) if each <= min(shape.lanes, width - first))
        size = min(vectors, (width - first) // lanes) * lanes
        within.append((Run(first, (width - first) // size, size), lanes))
        first += (width - first) // size * size
    run, lanes = within[0]
    together = vectors * lanes // width if run.size == width else 1
    for each in runs(panels, together):
        yield from (Channels(part, each, run, lanes) for run, lanes in within)


def _time(shape: Shape, pixels: int, tiles: Sequence[Channels]) -> float:
    """Estimates the time of one step along the sums, for one tile of pixels and all channels."""
    total = 0.0
    for each in tiles:
        sums = pixels * each.vectors
        loads = each.vectors + (sums / 2 + each.vectors if shape.is_depthwise else pixels)
        # A small core runs one instruction at a time. A large one overlaps loads and products,
        # but needs eight independent sums to hide their latency, and may wait for the weights.
        step = sums + loads + 2 if shape.lanes == 1 else max(sums, loads, 8) + each.vectors
        total += step * each.panels.tiles * each.within.tiles
    return total
