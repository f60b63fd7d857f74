"""The final form of a quantized convolution or linear layer, unless it is depthwise.

For three pixels at a time, a tile widens the inputs under the kernel into *columns*, and then
streams through the weights. A 32-bit word holds four weights, for inputs a, b, c and d:

    its halves       256 * wa + (wb + 128)        256 * wc + (wd + 128)
    the columns      b, and a - 128 - 256 * b     d, and c - 128 - 256 * d

The halves times the first columns, plus their high bytes times the second, give
`wa * (a - 128) + (wb + 128) * b`. So one instruction widens four weights, not two. The bias makes
up for the first 128. For the second, each pixel's sums start at -128 times the sum of its b and d.

    columns   for each step of four inputs, a word of first columns for each pixel, and then one of
              second columns
    weights   the tile's header; for each two channels, a word of each for each step, and
              then the constants of each

If the form has no assembly, the tile stores bare sums, and the constants are an array of their own.

The tile reads its inputs as *runs* of whole words. A run is a row of the kernel or one tap, in the
input itself or in a constant of padding. Other inputs are first copied to a *patch*.
"""

from dataclasses import dataclass, replace
from math import prod

import numpy as np

from codegen.graph.values import aligned
from codegen.graph.windows import Window
from codegen.kernels.contraction.kernel import Contraction
from codegen.kernels.layers import Layer, TemplateKernel
from codegen.kernels.memory import Array, Memory
from codegen.kernels.quantized.dense_tile import DenseTile, Sizes, Unrolling
from codegen.kernels.quantized.filters import Filters
from codegen.kernels.quantized.forms import Form, constants

_PIXELS = 3
_MOST_RUNS = 24  # Their pointers are on the stack.


@dataclass(frozen=True)
class Dense(TemplateKernel):
    shape: Contraction
    size: tuple[int, int]
    zero_point: int
    tile: DenseTile
    sizes: Sizes
    needs_patch: bool  # Whether every pixel's inputs are copied, and not only those at an edge.
    are_rows_whole: bool  # Whether the inputs under a row of the kernel are adjacent.
    is_direct: bool  # Whether a tile writes to `out` itself.
    is_padded: bool

    template, has_helper = "dense", True

    def lead(self, layer: Layer) -> tuple[Window, int] | None:
        """Compares the end of what each tile writes with the start of what is still to be read."""
        x, out = layer.operands["x"], layer.out
        image, *place = np.indices(out.sizes[:3]).reshape(3, -1)
        written = image * out.strides[0] + place[0] * out.strides[1] + place[1] * out.strides[2]
        written += (out.sizes[3] - 1) * out.strides[3] + (out.sizes[4] - 1) * out.strides[4] + 1
        read = image * x.strides[0]
        for axis in (0, 1):
            first = place[axis] * self.shape.stride[axis] - self.shape.padding[axis]
            read += np.maximum(first, 0) * x.strides[1 + axis]
        unread = np.append(np.minimum.accumulate(read[::-1])[::-1], x.span.stop)
        # A tile reads all its inputs first, unless it has several groups.
        tiles = np.arange(len(read)) // self.tile.pixels + (out.sizes[3] == 1)
        unread = unread[np.minimum(tiles * self.tile.pixels, len(read))]
        return x, int(((out.offset + written) * out.tensor.element_size - x.offset - unread).max())


def dense_layer(
    layer: Layer, shape: Contraction, filters: Filters, is_minor: bool, memory: Memory
) -> Layer:
    x, out = layer.operands["x"], layer.out
    size, (groups, channels) = filters.weights.shape[1:3], out.sizes[3:]
    count, depth = prod(out.sizes[:3]), filters.weights[0].size
    pixels, steps = _PIXELS if count >= _PIXELS else 1, aligned(depth, 4) // 4

    # A group with an odd number of channels computes its last one twice.
    last = np.minimum(np.arange(aligned(channels, 2)), channels - 1)
    filters = filters.of_channels((np.arange(groups)[:, None] * channels + last).ravel())
    weights = np.pad(filters.weights.reshape(-1, depth), ((0, 0), (0, 4 * steps - depth)))
    offset = 128 * weights[:, ::2].sum(1, dtype="int64") - filters.zero_point * filters.totals
    # For one pixel, a fit would save less than its multipliers cost.
    may_fit = pixels > 1 or filters.rescaling.kind != "exact"
    form, shared, table = constants(filters.rescaling, filters.sums(), offset, unit=may_fit)

    rows = out.reshaped((count, groups, channels))
    is_direct = form.has_assembly and channels % 2 == 0 and bool(rows and rows.strides[2] == 1)
    pitch = rows.strides[0] if rows and is_direct else len(last)
    is_padded = shape.is_padded(x, size, out)
    run_count, are_rows_whole = _runs(x, shape, size)
    sizes = Sizes(run_count or 1, steps, len(last), pitch)
    tile = _tile(pixels, sizes, form, is_minor)
    flags = not run_count, are_rows_whole, is_direct, is_padded
    kernel = Dense(shape, size, filters.zero_point, tile, sizes, *flags)

    words = _words(weights)
    if form.has_assembly:
        words = np.hstack([words, table.reshape(len(words), -1)])
    header = np.array(tile.header(sizes, shared.tolist()), "int32")
    words = np.hstack([np.tile(header, (groups, 1)), words.reshape(groups, -1)])
    inputs = {"x": x, "weights": memory.constant(words, "weights")}
    if not form.has_assembly:
        inputs["constants"] = memory.constant(np.append(shared, table), "constants")
    if is_padded and run_count:
        inputs["padding"] = memory.constant(np.full(depth // run_count, filters.zero_point, "int8"))
    scratch = {"columns": memory.scratch([2 * pixels * steps], "int32", "columns")}
    if not run_count or (is_padded and run_count < prod(size)):
        scratch["patch"] = memory.scratch([4 * pixels * steps], "int8", "patch")
    if not is_direct or count % pixels:
        dtype = "int8" if form.has_assembly else "int32"
        scratch["results"] = memory.scratch([(pixels - 1) * pitch + len(last)], dtype, "results")
    operands = {**inputs, "out": out, **scratch}
    return replace(layer, kernel=kernel, operands=operands, results=("out", *scratch))


def _runs(x: Window, shape: Contraction, size: tuple[int, int]) -> tuple[int, bool]:
    """Returns the fewest runs, or 0 if it needs a patch, and whether a kernel row has no gaps."""
    inputs = x.sizes[4]
    are_taps_whole = x.strides[4] == 1 or inputs == 1
    are_rows_whole = are_taps_whole and (size[1] == 1 or shape.dilation[1] * x.strides[2] == inputs)
    if are_rows_whole and size[1] * inputs % 4 == 0 and size[0] <= _MOST_RUNS:
        return size[0], True
    if are_taps_whole and inputs % 4 == 0 and prod(size) <= _MOST_RUNS:
        return prod(size), are_rows_whole
    return 0, are_rows_whole


def _tile(pixels: int, sizes: Sizes, form: Form, is_minor: bool) -> DenseTile:
    def unrolling(steps: int, most: int, lengths: tuple[int, ...]) -> Unrolling:
        length = next((each for each in lengths if steps % each == 0), lengths[-1])
        return Unrolling(steps, 0) if steps <= most else Unrolling(steps % length, length)

    if pixels == 1:
        summing, widening = unrolling(sizes.steps, 8, (8,)), Unrolling(0, 1)
    elif is_minor:
        summing, widening = unrolling(sizes.steps, 1, (4, 2)), Unrolling(0, 1)
    else:
        summing = unrolling(sizes.steps, 16, (12, 16, 8))
        widening = unrolling(sizes.steps // sizes.runs, 2, (4, 2))
    return DenseTile(pixels, sizes.runs > 1, widening, summing, form)


def _words(weights: Array) -> Array:
    """Returns int8 [channel, input] as [pair of channels, word]."""
    halves = weights.reshape(len(weights), -1, 2)[..., ::-1] ^ np.array([-128, 0], "int8")
    words = np.ascontiguousarray(halves).reshape(len(weights), -1).view("<i4")
    return words.reshape(len(words) // 2, 2, -1).swapaxes(1, 2).reshape(len(words) // 2, -1)
