"""A grouped convolution on windows, as it is while batch norms and other layers are fused into it.

    x       [image, y, x, group, input channel]
    weight  [image, group, ky, kx, input channel, output channel]
    bias    [group, output channel]
    out     [image, y, x, group, output channel]

A depthwise layer has one group and one input channel in `weight`, and all its channels in `x`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from codegen.graph.windows import Window
from codegen.kernels import terms
from codegen.kernels.contraction.folding import with_folded_scale
from codegen.kernels.contraction.loops import Rows
from codegen.kernels.contraction.tiled import WEIGHT_PARTS, TiledContraction
from codegen.kernels.contraction.tiling import PANEL, runs
from codegen.kernels.dtypes import dtype_of
from codegen.kernels.layers import Kernel, Layer
from codegen.kernels.memory import Memory
from codegen.kernels.terms import Apply

_MOST_UNROLLED_FORMULAS = 3


@dataclass(frozen=True)
class Contraction(Kernel):
    stride: tuple[int, int] = (1, 1)
    padding: tuple[int, int] = (0, 0)  # Before the first element. The result's size gives the rest.
    dilation: tuple[int, int] = (1, 1)
    is_depthwise: bool = False

    is_fusable = True

    @property
    def transposed(self) -> "Contraction":
        return Contraction(
            self.stride[::-1], self.padding[::-1], self.dilation[::-1], self.is_depthwise
        )

    def spans(self, taps: Sequence[int]) -> list[int]:
        """Returns the height and the width of the input under the kernel."""
        return [(k - 1) * gap + 1 for k, gap in zip(taps, self.dilation, strict=True)]

    def extents(self, taps: Sequence[int], out: Window) -> list[int]:
        """Returns the height and the width of the padded input that the results need."""
        each_axis = zip(out.sizes[1:3], self.stride, self.spans(taps), strict=True)
        return [(count - 1) * stride + span for count, stride, span in each_axis]

    def is_padded(self, x: Window, taps: Sequence[int], out: Window) -> bool:
        pairs = zip(self.extents(taps, out), x.sizes[1:3], strict=True)
        return any(self.padding) or any(needed > given for needed, given in pairs)

    def multiply_adds(self, layer: Layer) -> int:
        return layer.out.numel * prod(layer.operands["weight"].sizes[2:5])

    def finished(self, layer: Layer, memory: Memory) -> Layer:
        layer = with_folded_scale(layer, memory)
        if layer.out.sizes[2] == 1 < layer.out.sizes[1]:  # A tile lies along a row.
            return self.transposed.finished(transposed_layer(layer), memory)
        taps, sizes = layer.operands["weight"].sizes[2:4], layer.out.sizes[1:3]
        spans, extents = self.spans(taps), self.extents(taps, layer.out)
        given = layer.operands["x"].sizes[1:3]
        is_padded = self.is_padded(layer.operands["x"], taps, layer.out)
        if taps == self.stride == (1, 1) and given == sizes and not is_padded:
            layer = _with_long_rows(layer)

        operands = dict(layer.operands)
        x, weight = operands.pop("x"), operands.pop("weight")
        results = layer.results
        if is_padded:
            # A few rows at a time are copied, with their padding, and in the order of their use.
            ring = memory.scratch((spans[0], extents[1], *x.sizes[3:]), dtype_of(x), "rows")
            operands = {"source": x, **operands, "ring": ring}
            x, results = ring.repeated(0, x.sizes[0]), (*results, "x", "ring")
        x, parts = self._patches(x, layer.out, taps[1]), _parts(weight, memory)
        if not self.is_depthwise:
            x, *parts = _with_joined_columns([x, *parts])
        weights = dict(zip(WEIGHT_PARTS, parts, strict=False))
        operands = {**operands, **weights, "x": x} if is_padded else {"x": x, **operands, **weights}
        rows = Rows(self.stride[0], self.padding, self.dilation[0], spans[0] if is_padded else 0)
        lane_counts = (8, 4, 1) if dtype_of(x) == "float32" else (1,)
        kernel = TiledContraction(rows, self.is_depthwise, _is_short(layer), lane_counts)
        return replace(layer, kernel=kernel, operands=operands, results=results)

    def _patches(self, x: Window, out: Window, columns: int) -> Window:
        """Returns `x` as [image, row, output x, group, kx, input channel, output channel]."""
        image, row, column, group, channel = x.strides
        sizes = (*x.sizes[:2], *out.sizes[2:4], columns, 1 if self.is_depthwise else x.sizes[4])
        strides = image, row, column * self.stride[1], group, column * self.dilation[1], channel
        last = channel if self.is_depthwise else 0
        return Window(x.tensor, (*sizes, out.sizes[4]), (*strides, last), x.offset)


def _with_joined_columns(windows: list[Window]) -> list[Window]:
    """Lets one loop run over the columns and channels of a patch, if they are evenly spaced."""
    joined = [w.reshaped((*w.sizes[:4], 1, w.sizes[4] * w.sizes[5], w.sizes[6])) for w in windows]
    return list(filter(None, joined)) if all(joined) else windows


def transposed_layer(layer: Layer) -> Layer:
    """Swaps the rows and the columns of a contraction's windows."""

    def swapped(window: Window) -> Window:
        orders = {5: (0, 2, 1, 3, 4), 6: (0, 1, 3, 2, 4, 5), 2: (0, 1)}
        return window.permuted(orders[window.rank])

    return layer.with_windows(swapped)


def _with_long_rows(layer: Layer) -> Layer:
    """Makes one row of all the pixels of a 1x1 layer, or of those of each image."""
    images, height, width = layer.out.sizes[:3]
    weight = layer.operands["weight"]
    per_pixel = [layer.operands["x"], layer.out, *terms.windows_in(layer.term)]
    for kept in (images,) if weight.strides[0] else (1, images):
        sizes = kept, 1, images // kept * height * width
        new = {each: each.reshaped((*sizes, *each.sizes[3:])) for each in per_pixel}
        if all(new.values()):
            new[weight] = weight.sliced(0, range(kept))
            break
    else:
        return layer
    return layer.with_windows(lambda each: new.get(each) or each)


def _parts(weight: Window, memory: Memory) -> list[Window]:
    """Returns the weight as [image, group, panel, ky, kx, input channel, channel in the panel].

    A constant is rearranged to that order. A second part has the channels that fill no panel.
    """
    images, channels = weight.sizes[0], weight.sizes[-1]
    values = memory.values(weight if weight.strides[0] else weight.sliced(0, range(1)))
    if values is None:
        return [weight.repeated(2)]
    parts = []
    for first, count, width in runs(channels, PANEL):
        panels = values[..., first : first + count * width].reshape(
            *values.shape[:-1], count, width
        )
        part = memory.constant(np.moveaxis(panels, -2, 2), "weight")
        parts.append(part.broadcast((images, *part.sizes[1:])))
    return parts


def _is_short(layer: Layer) -> bool:
    """Whether the layer's term is worth repeating for each sum of a tile."""
    applied = terms.formulas_in(layer.term)
    is_cheap = all(each.formula and each.formula.is_cheap for each in applied)
    dtypes = {each.dtype for each in terms.parts_of(layer.term) if isinstance(each, Apply)}
    dtypes |= set(map(dtype_of, (layer.out, *terms.windows_in(layer.term))))
    return is_cheap and len(applied) <= _MOST_UNROLLED_FORMULAS and len(dtypes) == 1
