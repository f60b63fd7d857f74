"""A quantized convolution, while the passes may still change its channels.

Its operands `x` and `out` are those of `contraction/kernel.py`.
"""

from dataclasses import dataclass, replace

import numpy as np

from codegen.graph.windows import Window
from codegen.kernels.calls import viewed
from codegen.kernels.contraction.kernel import Contraction
from codegen.kernels.layers import Kernel, Layer
from codegen.kernels.memory import Array, Memory
from codegen.kernels.quantized.dense import dense_layer
from codegen.kernels.quantized.depthwise import depthwise_layer
from codegen.kernels.quantized.filters import Filters


@dataclass(frozen=True, eq=False)
class QuantizedConvolution(Kernel):
    shape: Contraction
    filters: Filters

    def finished(self, layer: Layer, memory: Memory) -> Layer:
        shape, filters = self.shape, self.filters.without_constant_work()
        if not shape.is_depthwise:
            return dense_layer(layer, shape, filters, memory)
        if layer.out.sizes[2] == 1 < layer.out.sizes[1]:  # A tile lies along a row.
            shape = shape.transposed
            filters = replace(filters, weights=filters.weights.swapaxes(1, 2))
            layer = layer.with_windows(lambda each: each.permuted((0, 2, 1, 3, 4)))
        return depthwise_layer(layer, shape, filters, memory)


def by_output_channel(weights: Array) -> Array:
    """Turns a contraction's [group, ky, kx, input, output] into the order of `Filters`."""
    return np.moveaxis(weights, -1, 1).reshape(-1, *weights.shape[1:-1])


def as_images(rows: Window) -> Window:
    """Returns matrices as the operand of a 1x1 convolution."""
    return viewed(rows, rows.sizes[0], 1, rows.sizes[1], 1, rows.sizes[2])
