"""Compares the results of a program's layers with PyTorch's, while PyTorch runs the same calls."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from codegen.graph.nodes import Node
from codegen.graph.values import Buffer, Storage, tensors_in
from codegen.measure.differences import LayerDifference, difference
from codegen.measure.probes import Probe
from codegen.measure.replay import Replay
from codegen.targets.executorch.checking.arrays import Array
from codegen.targets.executorch.checking.tolerance import Tolerance, distances, typical_size

_ROUNDING = ("quantize_per_tensor", "quantize_per_channel", "softmax")
# A quantized element may be one step off if its float is this close to the middle of two steps,
# in steps. A few others may be too, because an integer layer also rounds its bias and its scale.
_TIE_MARGIN, _MOST_SHARE_OF_OTHERS, _FEWEST_OTHERS = 0.02, 0.02, 2
_NOISE = 1e-4  # As a share of the typical size of a layer's inputs.


class LayerChecker:
    """Gives PyTorch each layer's own result to go on with, so that no difference is passed on."""

    def __init__(self, replay: Replay) -> None:
        self._replay, nodes = replay, replay.graph.nodes
        self._last_writers = {tensor.name: node for node in nodes for tensor in node.writes}
        self.is_quantized = any(node.operator.name in _ROUNDING for node in nodes)
        self.differing: list[LayerDifference] = []
        self.has_ties = False

    def check(self, calls: Iterable[Node], results: Sequence[tuple[Probe, Array]]) -> None:
        """Takes the calls of one run."""
        by_name, graph = {each[0].tensor.name: each for each in results}, self._replay.graph
        sizes: dict[Buffer, float] = {}  # For what a layer never stores, the size of its inputs.
        found = []
        for node in calls:
            size = 0.0
            for each in (t for t in tensors_in(node.reads) if graph.storage(t) != Storage.CONSTANT):
                own = typical_size(self._replay.value(each).numpy())
                size = max(size, own, sizes.get(graph.places[each].buffer, 0))
            for tensor in node.writes:
                if self._last_writers[tensor.name] is node and tensor.name in by_name:
                    whole = self._replay.value(tensor).numpy()
                    found.append(self._compare(node, whole, *by_name[tensor.name], _NOISE * size))
                else:
                    sizes[graph.places[tensor].buffer] = size
        self.differing += sorted(filter(None, found), key=lambda each: each.layer)

    def _compare(
        self, node: Node, whole: Array, probe: Probe, actual: Array, noise: float
    ) -> LayerDifference | None:
        index: tuple[Any, ...] = (...,)
        if probe.kept_channels:
            dimension, channels = probe.kept_channels
            index = (*[slice(None)] * dimension, channels)
        expected = np.array(whole[index])
        if (expected.shape, expected.dtype) != (actual.shape, actual.dtype):
            return None
        found = difference(probe.tensor.name, actual, expected, Tolerance())
        is_rounded = node.operator.name in _ROUNDING and actual.dtype.kind in "iu"
        are_ties = (
            is_rounded and found.largest == 1 and self._are_ties(node, index, actual, expected)
        )
        self.has_ties |= are_ties
        whole[index] = actual
        if are_ties or not found.mismatches:
            return None
        return LayerDifference(
            probe.layer, found, actual.dtype.kind == "f" and found.largest <= noise
        )

    def _are_ties(self, node: Node, index: tuple[Any, ...], actual: Array, expected: Array) -> bool:
        others = distances(actual, expected) > 0
        if node.operator.name == "quantize_per_tensor":
            x, scale, zero_point = map(self._replay.value, node.arguments[:3])
            exact = x.numpy()[index].astype("float64") / scale + zero_point
            others &= ~(abs(exact - actual) <= 0.5 + _TIE_MARGIN)
        return bool(others.sum() <= max(_FEWEST_OTHERS, _MOST_SHARE_OF_OTHERS * actual.size))
