"""The result of a measurement as plain data, which `--json` prints unchanged."""

from typing import TypedDict

from codegen.explain.facts import LayerFacts, TensorFacts
from codegen.measure.checking import CheckFacts


class Speed(TypedDict):
    instructions: int | None  # Under QEMU.
    microseconds: float | None  # On the host.
    cycles: int | None  # With --cycles.


class MeasuredLayer(LayerFacts, Speed):
    code_bytes: int


class Measurement(Speed):
    format: int
    model: str
    method: str
    cpu: str
    compiler: list[str]
    flash: int
    ram: int  # With the stack.
    stack: int
    arena_bytes: int
    weight_bytes: int
    check: CheckFacts
    layers: list[MeasuredLayer]
    tensors: list[TensorFacts]
    peak_layer: int | None
    tensors_at_peak: list[TensorFacts]
