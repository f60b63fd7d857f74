"""Where a method's work and memory go, as far as that is known without a compiler."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

# Scratch is memory that only one layer uses.
Role = Literal["input", "output", "temporary", "scratch", "state"]


class LayerCost(NamedTuple):
    """One layer of the C target, or one call of the other ExecuTorch targets."""

    number: int  # As in the generated code.
    name: str
    inputs: Sequence[str]  # The dtype and shape of each, without the constants.
    outputs: Sequence[str]
    multiply_adds: int | None  # Of convolutions and matrix products. None if they are not known.
    weight_bytes: int  # Of the constants that no earlier layer of the method reads.
    live_bytes: int = 0  # How much of the arena is in use while it runs.
    functions: Sequence[str] = ()  # The generated functions that have its code.


class TensorSpan(NamedTuple):
    """A tensor's place in the arena, and the layers during which it is there."""

    name: str
    shape: str
    role: Role
    offset: int
    bytes: int
    first_layer: int
    last_layer: int

    @property
    def title(self) -> str:
        """What it is to a user, such as `the result of layer 3, int8[1,8]`."""
        titles = {
            "temporary": f"the result of layer {self.first_layer}",
            "scratch": f"scratch of layer {self.first_layer}",
            "state": f"the state {self.name}",
        }
        return f"{titles.get(self.role, f'an {self.role}')}, {self.shape}"


class MethodCosts(NamedTuple):
    layers: Sequence[LayerCost] = ()
    tensors: Sequence[TensorSpan] = ()

    @property
    def peak(self) -> LayerCost | None:
        """The first of the layers that use the most of the arena."""
        return max(self.layers, key=lambda layer: layer.live_bytes, default=None)

    @property
    def tensors_at_peak(self) -> list[TensorSpan]:
        """The largest comes first. Of those that take turns in one place, it has the first."""
        peak, by_place = self.peak, dict[tuple[int, int], TensorSpan]()
        for each in self.tensors:
            if peak is None or each.first_layer <= peak.number <= each.last_layer:
                by_place.setdefault((each.offset, each.bytes), each)
        return sorted(by_place.values(), key=lambda each: -each.bytes)
