"""The final form of a contraction: the loops over its tiles. `kernel.py` describes the operands."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from math import prod

from codegen.graph.windows import Window
from codegen.kernels.contraction import loops
from codegen.kernels.contraction.overlap import lead_in_bytes
from codegen.kernels.contraction.tiling import Channels, Shape, Tiling, tiling
from codegen.kernels.layers import Kernel, Layer, Views
from codegen.kernels.terms import Formula
from codegen.kernels.writer import Writer
from codegen.lang import ir
from codegen.lang.frontend.intrinsics import multiply_add
from codegen.lang.frontend.values import Aggregate
from codegen.lang.ir.linear import ONE, expression_of, weighted_sum

WEIGHT_PARTS = ("weight", "last_weight")
_INT_MULTIPLY_ADD = Formula("a, b, c: a * b + c").macro
_LONG_SUM = 128  # After so many products, a small core hardly notices the cost of storing them.
_MOST_UNROLLED_PRODUCTS = {False: 48, True: 80}  # For a dense and for a depthwise layer.


@dataclass(frozen=True)
class TiledContraction(Kernel):
    rows: loops.Rows
    is_depthwise: bool
    has_short_term: bool
    lane_counts: tuple[int, ...] = (1,)

    is_fusable = True

    def _tiling(self, operands: Mapping[str, Window], lanes: int) -> Tiling:
        weights = (each for name, each in operands.items() if name in WEIGHT_PARTS)
        parts = tuple((each.sizes[2], each.sizes[6]) for each in weights)
        return tiling(Shape(operands["out"].sizes[2], parts, self.is_depthwise, lanes))

    def write(self, writer: Writer, views: Views) -> None:
        images, height, _, groups, _ = writer.operands["out"].sizes
        with writer.loop("image", images) as n, writer.loop("y", height) as y:
            if self.rows.ring:
                self._fill_ring(writer, views, n, y)
            for pixels, channel_runs in self._tiling(writer.operands, writer.lanes):
                with writer.loop("tile", pixels.tiles) as tile, writer.loop("group", groups) as g:
                    start = n, y, _sum((ONE, pixels.first), (tile, pixels.size)), g
                    for channels in channel_runs:
                        self._write_tiles(writer, views, start, pixels.size, channels)

    def _fill_ring(self, writer: Writer, views: Views, n: ir.Expr, y: ir.Expr) -> None:
        source, ring = writer.operands["source"], writer.operands["ring"]
        # The groups are evenly spaced channels, because they were split from one dimension.
        count, most_lanes = prod(ring.sizes[2:]), writer.lanes if source.strides[4] == 1 else 1
        lanes = max(each for each in (8, 4, 1) if each <= most_lanes and count % each == 0)
        most_vectors = 8 if lanes == 1 else 4
        vectors = max(each for each in range(1, most_vectors + 1) if count // lanes % each == 0)
        chunks = count // lanes // vectors, vectors, lanes
        writer.call(
            loops.fill_ring,
            x=writer.reshaped(views["source"], source, *source.sizes[:3], *chunks),
            ring=writer.reshaped(views["ring"], ring, *ring.sizes[:2], *chunks),
            held=writer.array("held", views["ring"].kind, vectors, lanes),
            n=n, y=y, rows=self.rows,
        )  # fmt: skip

    def _write_tiles(
        self, writer: Writer, views: Views, start: tuple[ir.Expr, ...], pixels: int, run: Channels
    ) -> None:
        name, kind, lanes = WEIGHT_PARTS[run.part], views["x"].kind, run.lanes
        sizes = writer.operands[name].sizes
        before = writer.operands["out"].sizes[4] - sizes[2] * sizes[6] if run.part else 0
        product = multiply_add if kind == "float" else _INT_MULTIPLY_ADD
        tile = loops.Tile(pixels, run.vectors, lanes, run.within.size // lanes, product)
        with (
            writer.loop("panel", run.panels.tiles) as a,
            writer.loop("part", run.within.tiles) as b,
        ):
            panel = _sum((ONE, run.panels.first), (a, run.panels.size))
            column = _sum((ONE, run.within.first), (b, run.within.size))
            channel = _sum((ONE, before), (panel, sizes[6]), (column, 1))
            at = Aggregate(dict(enumerate((*start, channel, panel, column))))
            sums = writer.array("sum", kind, pixels, run.vectors, lanes)
            writer.call(loops.start_sums, sums=sums, bias=views.get("bias"), at=at, t=tile)
            with ExitStack() as stack:
                taps = []
                factors = self._unrolling(sizes[3:6], tile)
                for word, size, factor in zip(("ky", "kx", "k"), sizes[3:6], factors, strict=True):
                    outer = stack.enter_context(writer.loop(word, size // factor))
                    inner = stack.enter_context(writer.loop(word, factor, is_unrolled=True))
                    taps.append(_sum((outer, factor), (inner, 1)))
                row = _sum((start[1], self.rows.stride), (taps[0], self.rows.dilation))
                if self.rows.ring:
                    row = ir.Op("%", (row, ir.Const(self.rows.ring)), "int")
                tap = Aggregate(dict(enumerate([row, *taps])))
                writer.call(
                    loops.add_tap, sums=sums, x=views["x"], w=views[name], at=at, tap=tap, t=tile
                )
            width = run.vectors * lanes
            is_long = writer.lanes == 1 and prod(sizes[3:6]) >= _LONG_SUM
            held = (
                None
                if self.has_short_term and not is_long
                else writer.array("held", kind, pixels, width)
            )
            writer.call(loops.store_sums, sums=sums, tile=held, out=views["out"], at=at, t=tile)

    def _unrolling(self, taps: tuple[int, ...], tile: loops.Tile) -> list[int]:
        """Returns by how much to unroll each loop over the taps. Short inner loops disappear."""
        factors, products = list[int](), tile.pixels * tile.vectors
        for size in reversed(taps):
            products *= size
            is_short = 0 < products <= _MOST_UNROLLED_PRODUCTS[self.is_depthwise]
            # A linear layer does least in each iteration, so its loop's own cost matters most.
            is_halved = not factors and tile.pixels == tile.lanes == 1 and size % 2 == 0
            factors.append(size if is_short else 2 if is_halved else 1)
        return factors[::-1]

    def lead(self, layer: Layer) -> tuple[Window, int] | None:
        x = layer.operands["source" if self.rows.ring else "x"]
        if not x.numel or min(*x.strides, *layer.out.strides) < 0:
            return None
        versions = ([run for run, _ in self._tiling(layer.operands, n)] for n in self.lane_counts)
        return x, max(lead_in_bytes(x, layer.out, self.rows, runs) for runs in versions)


def _sum(*parts: tuple[ir.Expr, int]) -> ir.Expr:
    return expression_of(weighted_sum(parts))
