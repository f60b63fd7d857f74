"""A quantized convolution, while the passes may still change its channels.

Its operands `x` and `out` are those of `contraction/kernel.py`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from codegen.graph.windows import Window
from codegen.kernels.calls import viewed
from codegen.kernels.contraction.kernel import Contraction, transposed_layer
from codegen.kernels.layers import Kernel, Layer
from codegen.kernels.memory import Array, Memory
from codegen.kernels.quantized.dense import dense_layer
from codegen.kernels.quantized.depthwise import depthwise_layer
from codegen.kernels.quantized.filters import Filters

_MOST_DEPTH_MULTIPLIER = 16  # With more results for each input channel, a dense tile is faster.
_MINOR_SHARE = 0.04


@dataclass(frozen=True, eq=False)
class QuantizedConvolution(Kernel):
    shape: Contraction
    filters: Filters
    is_minor: bool = False  # Whether the size of its code matters more than its speed.

    def has_small_offsets(self, x: Window, out: Window) -> bool:
        """Whether its offsets fit 32 bits, also those in the padding. The C does not check them."""
        shape = self.shape
        extents = shape.extents(self.filters.weights.shape[1:3], out)
        axes = zip(extents, shape.padding, shape.stride, shape.dilation, strict=True)
        rows, columns = map(sum, axes)
        reach = rows * max(x.strides[1], columns) + columns * x.strides[2]
        return reach + len(x.span) < 2**30

    def multiply_adds(self, layer: Layer) -> int:
        return layer.out.numel * int(self.filters.weights[0].size)

    def finished(self, layer: Layer, memory: Memory) -> Layer:
        shape, filters = self.shape, self.filters
        groups, channels = layer.out.sizes[3:]
        merged = layer.out.reshaped((*layer.out.sizes[:3], 1, groups * channels))
        x = layer.operands["x"]
        if merged and x.sizes[4] == 1 < groups and channels <= _MOST_DEPTH_MULTIPLIER:
            shape = replace(shape, is_depthwise=True)
            layer = replace(layer, operands={"x": x.permuted((0, 1, 2, 4, 3)), "out": merged})
        if not shape.is_depthwise:
            return dense_layer(layer, shape, filters, self.is_minor, memory)
        if layer.out.sizes[2] == 1 < layer.out.sizes[1]:  # A tile lies along a row.
            shape = shape.transposed
            filters = replace(filters, weights=filters.weights.swapaxes(1, 2))
            layer = transposed_layer(layer)
        return depthwise_layer(layer, shape, filters, memory)


def with_minor_layers_marked(layers: Sequence[Layer]) -> list[Layer]:
    """Marks the smallest convolutions, which together have only a small share of the work."""
    kernels = {
        each: each.kernel for each in layers if isinstance(each.kernel, QuantizedConvolution)
    }
    work = {each: kernel.multiply_adds(each) for each, kernel in kernels.items()}
    left, marked = _MINOR_SHARE * sum(work.values()), {}
    for layer in sorted(work, key=work.__getitem__):
        if (left := left - work[layer]) >= 0:
            marked[layer] = replace(layer, kernel=replace(kernels[layer], is_minor=True))
    return [marked.get(each, each) for each in layers]


def by_output_channel(weights: Array) -> Array:
    """Turns a contraction's [group, ky, kx, input, output] into the order of `Filters`."""
    return np.moveaxis(weights, -1, 1).reshape(-1, *weights.shape[1:-1])


def as_images(rows: Window) -> Window:
    """Returns matrices as the operand of a 1x1 convolution."""
    return viewed(rows, rows.sizes[0], 1, rows.sizes[1], 1, rows.sizes[2])
