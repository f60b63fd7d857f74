"""Finds the groups of tensors that must have the same channels, and takes channels out of them.

A layer that keeps channels apart, such as a depthwise convolution, a pool or a sum, links its
tensors into one group. A group may lose channels if only such layers and quantized convolutions
use it.
"""

from collections.abc import Mapping, Sequence, Set
from dataclasses import replace

import numpy as np

from codegen.graph.values import Buffer, Place, Storage, Tensor
from codegen.graph.windows import Window
from codegen.kernels.layers import Layer, Map
from codegen.kernels.memory import Array, Memory
from codegen.kernels.operators.pooling import adaptive_pool, average_pool, max_pool
from codegen.kernels.operators.reductions import total
from codegen.kernels.quantized.convolution import QuantizedConvolution
from codegen.kernels.quantized.filters import Filters
from codegen.kernels.quantized.small_kernels import AveragePool, look_up

_POOLS = (max_pool, average_pool, adaptive_pool)


def dense_filters(layer: Layer) -> Filters | None:
    """Returns the filters of a quantized convolution in which all channels meet."""
    kernel = layer.kernel
    if isinstance(kernel, QuantizedConvolution) and not kernel.shape.is_depthwise:
        return kernel.filters if layer.out.sizes[3] == 1 else None
    return None


def _data(layer: Layer) -> list[Window]:
    """Returns the layer's windows, without a table."""
    table = layer.operands["table"] if layer.macro is look_up else None
    return [window for window in (*layer.read, *layer.written) if window is not table]


def _channel_dimension(layer: Layer) -> int | None:
    """Returns the dimension along which a layer keeps its elements apart, if it is known to."""
    kernel, macro = layer.kernel, layer.macro
    if isinstance(kernel, QuantizedConvolution):
        return 4 if kernel.shape.is_depthwise or dense_filters(layer) else None
    if not (isinstance(kernel, Map | AveragePool) or macro in (*_POOLS, total, look_up)):
        return None
    out = layer.written[0]
    dimensions = [*range(layer.batch), *[out.rank - 1] * (macro in _POOLS)]
    return next((d for d in dimensions if out.strides[d] == 1 < out.sizes[d]), None)


class Groups:
    """Names each group by one of its buffers. Every window on a group has its channels last."""

    def __init__(self, layers: Sequence[Layer], memory: Memory, outputs: Set[Buffer]) -> None:
        self._memory = memory
        self._tensors: dict[Tensor, Tensor] = {}
        self._buffers: dict[Buffer, Buffer] = {}
        self._parents: dict[Buffer, Buffer] = {}
        counts: dict[Buffer, int] = {}
        fixed, written = set(outputs), set[Buffer]()
        for layer in layers:
            dimension, windows = _channel_dimension(layer), _data(layer)
            for window in windows:
                buffer = memory.buffer(window)
                count = 0 if dimension is None else window.sizes[dimension]
                if counts.setdefault(buffer, count) != count or not self._fits(window, dimension):
                    fixed.add(buffer)
                if not dense_filters(layer):
                    self._parents[self._root(buffer)] = self._root(memory.buffer(windows[0]))
            for window in layer.written:
                if memory.buffer(window) in written or not memory.fills_buffer(window):
                    fixed.add(memory.buffer(window))
                written.add(memory.buffer(window))
        fixed = set(map(self._root, fixed))
        roots = {self._root(buffer): count for buffer, count in counts.items()}
        self.channels = {root: count for root, count in roots.items() if root not in fixed}

    def of(self, window: Window) -> Buffer | None:
        root = self._root(self._memory.buffer(window))
        return root if root in self.channels else None

    def narrowed(self, layer: Layer, kept: Mapping[Buffer | None, Array]) -> Layer:
        """Returns the layer on new tensors. `kept` has what is left of the groups that shrink."""
        dimension, kernel = _channel_dimension(layer), layer.kernel

        def window_of(window: Window) -> Window:
            if dimension is None or (channels := kept.get(self.of(window))) is None:
                return window
            old, new = window.sizes[dimension], len(channels)
            strides = [each // old * new for each in window.strides]
            strides[dimension] = 1
            sizes = (*window.sizes[:dimension], new, *window.sizes[dimension + 1 :])
            return Window(self._narrowed(window.tensor, old, channels), sizes, tuple(strides))

        if isinstance(kernel, QuantizedConvolution):
            filters = kernel.filters
            if (channels := kept.get(self.of(layer.out))) is not None:
                filters = filters.of_channels(channels)
            channels = kept.get(self.of(layer.operands["x"]))
            if channels is not None and not kernel.shape.is_depthwise:
                filters = replace(filters, weights=filters.weights[..., channels])
            layer = replace(layer, kernel=replace(kernel, filters=filters))
        layer = layer.with_windows(window_of)
        if layer.macro is look_up:
            table = layer.operands["table"]
            table = table._replace(sizes=(*layer.out.sizes, table.sizes[-1]))
            layer = replace(layer, operands={**layer.operands, "table": table})
        return layer

    def _narrowed(self, tensor: Tensor, old: int, channels: Array) -> Tensor:
        if tensor not in self._tensors:
            new = len(channels)
            last = next(d for d in reversed(tensor.dim_order) if tensor.sizes[d] > 1)
            sizes = tuple(n // old * new if d == last else n for d, n in enumerate(tensor.sizes))
            self._tensors[tensor] = replace(tensor, sizes=sizes)
            buffer = self._memory.places[tensor].buffer
            smaller = self._buffers.setdefault(
                buffer, replace(buffer, size=buffer.size // old * new)
            )
            self._memory.places[self._tensors[tensor]] = Place(smaller)
            indices = np.add.outer(np.arange(0, tensor.sizes[last], old), channels).ravel()
            self._memory.kept_channels[self._tensors[tensor]] = last, indices
        return self._tensors[tensor]

    def _root(self, buffer: Buffer) -> Buffer:
        while (parent := self._parents.get(buffer, buffer)) is not buffer:
            buffer = parent
        return buffer

    def _fits(self, window: Window, dimension: int | None) -> bool:
        buffer = self._memory.buffer(window)
        if dimension is None or buffer.storage is not Storage.TEMPORARY or window.offset:
            return False
        count, strides = window.sizes[dimension], list(window.broadcast(window.sizes).strides)
        sizes = [window.tensor.sizes[d] for d in window.tensor.dim_order]
        last = next((size for size in reversed(sizes) if size > 1), 1)
        is_whole = window.tensor.nbytes == buffer.size and count > 1 and last % count == 0
        return is_whole and strides.pop(dimension) == 1 and not any(s % count for s in strides)
