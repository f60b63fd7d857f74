"""The final form of a quantized depthwise convolution.

It works on one channel at a time. It widens a band of rows into a padded *plane*, where two
neighbours share a word, so that one instruction multiplies both.
"""

from dataclasses import dataclass, replace

import numpy as np

from codegen.graph.values import aligned
from codegen.kernels.contraction.kernel import Contraction
from codegen.kernels.layers import Layer, TemplateKernel
from codegen.kernels.memory import Memory, are_alike
from codegen.kernels.quantized.depthwise_tile import FIRST_TAP, DepthwiseTile
from codegen.kernels.quantized.filters import Filters
from codegen.kernels.quantized.forms import constants

_PLANE_BYTES = 1536
_MOST_TAPS_IN_ASSEMBLY = 128


@dataclass(frozen=True)
class Depthwise(TemplateKernel):
    tile: DepthwiseTile
    padding: tuple[int, int]
    zero_point: int
    band: int  # The rows of results that one plane gives.
    may_overwrite: str = ""

    template, has_helper = "depthwise", True


def depthwise_layer(layer: Layer, shape: Contraction, filters: Filters, memory: Memory) -> Layer:
    x, out, size = layer.operands["x"], layer.out, filters.weights.shape[1:3]
    offset = -filters.zero_point * filters.totals
    form, shared, table = constants(filters.rescaling, filters.sums(), offset, unit=256)
    (height, width), spans = out.sizes[1:3], shape.spans(size)
    pitch = aligned(shape.extents(size, out)[1], 2)
    most = max(1, (_PLANE_BYTES // (2 * pitch) - spans[0]) // shape.stride[0] + 1)
    band = -(-height // -(-height // most))
    strides = out.strides[1], out.strides[2]
    tile = DepthwiseTile(size, shape.stride, shape.dilation, pitch, width, strides, form)
    # A row of the input must be in the plane before the results take its place.
    may_overwrite = are_alike(x, out) and shape.stride[0] == 1 and shape.padding[0] < spans[0]
    kernel = Depthwise(tile, shape.padding, filters.zero_point, band, "x" * may_overwrite)

    inputs = {
        "x": x,
        "weights": memory.constant(filters.weights, "weights"),
        "constants": memory.constant(np.append(shared, table), "constants"),
    }
    rows = (band - 1) * shape.stride[0] + spans[0]
    scratch = {"plane": memory.scratch([rows, pitch], "int16", "plane")}
    if form.has_assembly and size[0] * size[1] <= _MOST_TAPS_IN_ASSEMBLY:
        scratch["taps"] = memory.scratch([FIRST_TAP + 2 * len([*tile.runs()])], "int32", "taps")
    operands = {**inputs, "out": out, **scratch}
    return replace(layer, kernel=kernel, operands=operands, results=("out", *scratch))
