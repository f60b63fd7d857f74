"""Finds the tensors that a method's layers compute, and that the exported program also has."""

from collections.abc import Sequence
from typing import NamedTuple

from codegen.graph.values import Tensor
from codegen.targets.executorch.c.compiling import CompiledModel
from codegen.targets.executorch.checking.arrays import Array
from codegen.targets.executorch.checking.cases import Values


class Probe(NamedTuple):
    layer: int  # The last that writes to the tensor.
    tensor: Tensor
    offset: int  # In the arena.
    kept_channels: tuple[int, Array] | None  # As in `Memory.kept_channels`.


class Step(NamedTuple):
    """One run of a method, with what its layers have computed."""

    inputs: Values
    results: Sequence[tuple[Probe, Array]]


def probes_of(model: CompiledModel, method: int) -> list[Probe]:
    """Returns them in the order of the layers."""
    _, layers, memory = model.lowered[method]
    found = {}
    for number, layer in enumerate(layers.values(), 1):
        for tensor in (window.tensor for window in layer.written):
            # Scratch tensors have longer names than the program's `%12`.
            if tensor.name[1:].isdigit():
                buffer, offset = memory.places[tensor]
                offset += model.arena.offsets[buffer]
                found[tensor.name] = Probe(number, tensor, offset, memory.kept_channels.get(tensor))
    return sorted(found.values(), key=lambda probe: probe.layer)
