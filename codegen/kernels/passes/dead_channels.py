"""Removes the channels of int8 tensors that cannot affect a result.

A channel is dead if it is constant, so that its readers can add it to their bias, or if its weights
are 0 in every channel that is not dead itself.
"""

from collections.abc import Sequence, Set
from dataclasses import replace
from math import prod

import numpy as np

from codegen.graph.values import Buffer, aligned
from codegen.graph.windows import Window
from codegen.kernels import terms
from codegen.kernels.dtypes import dtype_of
from codegen.kernels.layers import Layer, Map
from codegen.kernels.memory import Array, Memory
from codegen.kernels.operators.pooling import max_pool
from codegen.kernels.operators.reductions import total
from codegen.kernels.passes.channel_groups import Groups, dense_filters
from codegen.kernels.quantized.convolution import QuantizedConvolution
from codegen.kernels.quantized.evaluation import evaluated
from codegen.kernels.quantized.filters import ANY_INT8
from codegen.kernels.quantized.small_kernels import AveragePool, look_up
from codegen.kernels.terms import Produced

Needed = dict[Buffer, Array]  # For each group, whether each channel must stay.
_MULTIPLE = 4  # A tile reads its inputs as whole words.


def without_dead_channels(
    layers: Sequence[Layer], memory: Memory, outputs: Set[Buffer]
) -> Sequence[Layer]:
    if not any(isinstance(layer.kernel, QuantizedConvolution) for layer in layers):
        return layers
    groups = Groups(layers, memory, outputs)
    layers = list(map(_Limits(memory, groups).simplified, layers))
    needed = {group: np.zeros(count, bool) for group, count in groups.channels.items()}
    # A channel that only rounds a group up counts as needed too, so every stored value is right.
    while _mark_what_is_read(layers, groups, needed) or _round_up_one(layers, groups, needed):
        pass
    kept: dict[Buffer | None, Array] = {
        group: np.flatnonzero(each) for group, each in needed.items() if not each.all()
    }
    return [groups.narrowed(layer, kept) for layer in layers]


def _mark_what_is_read(layers: Sequence[Layer], groups: Groups, needed: Needed) -> bool:
    """Returns whether it has marked a channel. Residual blocks need several rounds."""
    has_changed = False
    for layer in reversed(layers):
        if (filters := dense_filters(layer)) and (group := groups.of(layer.operands["x"])):
            own = groups.of(layer.out)
            is_read = (filters.weights[needed[own]] if own else filters.weights).any((0, 1, 2))
            has_changed |= bool((is_read & ~needed[group]).any())
            needed[group] |= is_read
    return has_changed


def _round_up_one(layers: Sequence[Layer], groups: Groups, needed: Needed) -> bool:
    """Adds to the last group that is not rounded up the channels that read the fewest inputs."""
    for group, is_needed in reversed(needed.items()):
        count = int(is_needed.sum())
        if missing := min(aligned(max(count, 1), _MULTIPLE), len(is_needed)) - count:
            reads = np.zeros(len(is_needed))
            for layer in layers:
                if (filters := dense_filters(layer)) and groups.of(layer.out) is group:
                    reads += filters.weights.any((1, 2)).sum(1)
            is_needed[np.argsort(np.where(is_needed, np.inf, reads), kind="stable")[:missing]] = (
                True
            )
            return True
    return False


class _Limits:
    """Follows the least and the greatest value of each channel. Visit the layers in order."""

    def __init__(self, memory: Memory, groups: Groups) -> None:
        self._memory, self._groups = memory, groups
        self._known: dict[Buffer, Array] = {}

    def simplified(self, layer: Layer) -> Layer:
        limits = None
        if isinstance(kernel := layer.kernel, QuantizedConvolution):
            kernel, limits = self._convolution(layer, kernel)
            layer = replace(layer, kernel=kernel)
        group = self._groups.of(layer.out) if "out" in layer.results else None
        if group and dtype_of(layer.out) == "int8":
            limits = self._others(layer) if limits is None else limits
            shape = 2, self._groups.channels[group]
            self._known[self._memory.buffer(layer.out)] = np.broadcast_to(limits, shape)
        return layer

    def _of(self, window: Window) -> Array:
        return self._known.get(self._memory.buffer(window), ANY_INT8)

    def _convolution(
        self, layer: Layer, kernel: QuantizedConvolution
    ) -> tuple[QuantizedConvolution, Array]:
        x, filters = layer.operands["x"], kernel.filters
        inputs = self._of(x)
        if kernel.shape.is_padded(x, filters.weights.shape[1:3], layer.out):
            inputs = np.stack(
                [inputs[0].clip(max=filters.zero_point), inputs[1].clip(filters.zero_point)]
            )
        inputs = inputs[:, :, None] if kernel.shape.is_depthwise else inputs[:, None]
        filters = filters.without_constant_inputs(inputs).without_constant_work(inputs)
        return replace(kernel, filters=filters), filters.rescaling.limits(filters.sums(inputs))

    def _others(self, layer: Layer) -> Array:
        """Knows only which channels stay constant, and only for integer arithmetic."""
        macro, term = layer.macro, layer.term
        dtypes = {getattr(part, "dtype", "int") for part in terms.parts_of(term)}
        if any("int" not in each for each in dtypes) or {*map(dtype_of, layer.read)} != {"int8"}:
            return ANY_INT8
        x = self._of(layer.read[0])[0]
        own: Array | None = None
        if isinstance(layer.kernel, AveragePool) or macro is max_pool:
            own = x
        elif macro is total:
            own = x * prod(layer.read[0].sizes[layer.batch :])
        elif (
            macro is look_up and (table := self._memory.values(layer.operands["table"])) is not None
        ):
            own = table[(0,) * layer.batch][x + 128]
        elif not isinstance(layer.kernel, Map):
            return ANY_INT8
        term = Produced("int8") if term is None else term
        values = evaluated(term, lambda w: self._of(w)[0] if isinstance(w, Window) else own)
        is_constant = np.True_
        for window in filter(self._groups.of, layer.read):
            is_constant = is_constant & np.equal(*self._of(window))
        return ANY_INT8 if values is None else np.where(is_constant, values, ANY_INT8)
