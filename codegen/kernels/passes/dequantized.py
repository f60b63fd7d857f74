"""Finds the ints behind the float tensors that a dequantize writes."""

from collections.abc import Sequence, Set
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from codegen.graph.values import Buffer, Place, Storage
from codegen.graph.windows import Window
from codegen.kernels import terms
from codegen.kernels.dtypes import dtype_of
from codegen.kernels.layers import CLONE, Layer, Map
from codegen.kernels.memory import Array, Memory, are_alike
from codegen.kernels.quantized import formulas
from codegen.kernels.quantized.evaluation import evaluated
from codegen.kernels.terms import Apply, Produced, Term


class Activations(NamedTuple):
    ints: Window
    scale: float
    zero_point: int

    def of(self, ints: Term) -> Term:
        """Returns the floats of ints that have this scale and zero point."""
        return formulas.dequantized(ints, self.scale, self.zero_point)


class Weights(NamedTuple):
    centred: Array  # The ints minus their zero point.
    scales: Array  # For each of them.


class Dequantized:
    """Visit the layers in order. A dequantized constant becomes a constant in `memory`."""

    def __init__(self, layers: Sequence[Layer], memory: Memory, outputs: Set[Buffer]) -> None:
        self._memory, self._outputs = memory, outputs
        self._writers: dict[Buffer, list[int]] = {}
        for position, layer in enumerate(layers):
            for window in layer.written:
                self._writers.setdefault(memory.buffer(window), []).append(position)
        # Each has the values of a float buffer in the same order, as one dimension.
        self._activations: dict[Buffer, Activations] = {}
        self._weights: dict[Buffer, Weights] = {}

    def activations(self, window: Window) -> Activations | None:
        found = self._activations.get(self._memory.buffer(window))
        if not found or dtype_of(window) != "float32":
            return None
        return found._replace(ints=self._memory.mirrored(window, found.ints))

    def weights(self, window: Window) -> Weights | None:
        found = self._weights.get(self._memory.buffer(window))
        return found and Weights(*(self._memory.view(window, each) for each in found))

    def visit(self, layer: Layer, position: int) -> list[Layer]:
        """Returns the layers that take the layer's place."""
        memory = self._memory
        if not isinstance(layer.kernel, Map) or not memory.fills_buffer(layer.out):
            return [layer]
        buffer = memory.buffer(layer.out)
        if buffer.storage is not Storage.TEMPORARY or len(self._writers.get(buffer, ())) != 1:
            return [layer]
        if buffer not in self._outputs and self._fold(layer):
            return []
        found = _activations(layer.term)
        if not found or dtype_of(layer.out) != "float32":
            return [layer]
        is_kept = max(self._writers.get(memory.buffer(found.ints), [0])) <= position
        if is_kept and are_alike(found.ints, layer.out._replace(tensor=found.ints.tensor)):
            self._activations[buffer] = found
            return [layer]
        ints = memory.scratch_like(layer.out.tensor, dtype_of(found.ints))
        self._activations[buffer] = found._replace(ints=ints)
        out = memory.mirrored(layer.out, ints)
        return [replace(layer, operands={"out": out}, term=found.ints, operators=(CLONE,)), layer]

    def _fold(self, layer: Layer) -> bool:
        memory = self._memory

        def constant(leaf: Window | Produced) -> Array | None:
            return memory.values(leaf) if isinstance(leaf, Window) else None

        def in_memory_order(values: Array | None) -> Array:
            assert values is not None
            flat = np.empty(layer.out.numel, values.dtype)
            memory.view(layer.out, flat)[...] = values
            return flat

        used = {each.formula for each in terms.formulas_in(layer.term)}
        is_wanted = not used.isdisjoint((formulas.DEQUANTIZED, formulas.IN_STEPS))
        if not is_wanted or (values := evaluated(layer.term, constant)) is None:
            return False
        folded = memory.buffer(memory.constant(in_memory_order(values), "folded"))
        match _unconverted(layer.term):
            case Apply(formulas.DEQUANTIZED, operands) if dtype_of(layer.out) == "float32":
                parts = (in_memory_order(evaluated(each, constant)) for each in operands)
                self._weights[folded] = Weights(*parts)
        memory.move(memory.buffer(layer.out), Place(folded))
        return True


def _unconverted(term: Term) -> Term:
    is_a_conversion = isinstance(term, Apply) and not term.formula and "float" in term.dtype
    return _unconverted(term.operands[0]) if isinstance(term, Apply) and is_a_conversion else term


def _activations(term: Term) -> Activations | None:
    """Matches a dequantize of bytes with one scale."""
    match term:
        case Apply(formulas.DEQUANTIZED, (Apply(formulas.CENTRED, centred), scale)):
            match tuple(map(_unconverted, (*centred, scale))):
                case Window() as x, int(zero), float(size) if dtype_of(x) in ("int8", "uint8"):
                    limits = np.iinfo(dtype_of(x))
                    if limits.min <= zero <= limits.max and 1e-30 < size < 1e30:
                        return Activations(x, size, zero)
    return None
