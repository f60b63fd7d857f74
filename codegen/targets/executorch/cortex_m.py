"""Finds the Cortex-M cores on which a program gives wrong values or overruns a buffer.

Arm's kernel library, CMSIS-NN, has code for three kinds of core: with MVE (vector) instructions,
with only DSP instructions, and with neither. ExecuTorch exports a program for one kind, and does
not record which. A call's arguments show it: a linear layer has precomputed sums of its weights for
MVE and a bias otherwise, and each scratch tensor has the size that the code for that core needs.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import Enum
from math import prod
from pathlib import PurePath
from typing import NamedTuple

from codegen.cpp.literals import string_literal
from codegen.model.program import KernelCall, Method, Program

_HAS_MVE = "(defined(__ARM_FEATURE_MVE) && (__ARM_FEATURE_MVE & 1))"
_MVE_CHANNEL_BLOCK = 124  # CMSIS-NN's CH_IN_BLOCK_MVE: the channels that it processes at a time.


class Core(Enum):
    """A kind of core. The value is its preprocessor condition and its description in messages."""

    MVE = _HAS_MVE, "with MVE (Helium), such as the Cortex-M55"
    DSP = (f"!{_HAS_MVE} && defined(__ARM_FEATURE_DSP)", "without MVE, such as the Cortex-M4")
    PLAIN = (f"!{_HAS_MVE} && !defined(__ARM_FEATURE_DSP)", "without MVE or DSP instructions")


class CoreCheck(NamedTuple):
    """An `#if` that stops the compilation for a core that a program cannot run on."""

    condition: str
    message: str  # A C++ string literal.


class _Call(NamedTuple):
    """A kernel call. A `slot` is an argument's position: 0 for the input, 1 for any weights."""

    method: Method
    stack: Sequence[int]

    def sizes(self, slot: int) -> tuple[int, ...] | None:
        tensor = self.method.values[self.stack[slot]].tensor
        return tensor.sizes if tensor else None

    def sizes_4d(self, slot: int) -> tuple[int, ...]:
        """Returns a 4-D tensor's sizes. Any other value gives zeros, which need no scratch."""
        sizes = self.sizes(slot) or ()
        return sizes if len(sizes) == 4 else (0, 0, 0, 0)

    def largest(self, slot: int) -> float:
        """Returns the largest item of an int list, such as the strides."""
        values = self.method.values
        return max((values[item].number for item in values[self.stack[slot]].items), default=0)

    def too_small_for(self, slot: int, needs: Mapping[Core, int]) -> set[Core]:
        """Returns the cores that need more scratch bytes than the tensor in `slot` has."""
        return {core for core, size in needs.items() if prod(self.sizes(slot) or ()) < size}


def _linear(call: _Call) -> set[Core]:
    has_bias, has_sums = call.sizes(2) is not None, call.sizes(3) is not None
    if not has_sums:
        return {Core.MVE}
    return set() if has_bias else {Core.DSP, Core.PLAIN}


def _column_buffers(column: int) -> dict[Core, int]:
    """Returns the bytes of each core's im2col buffer, for columns of `column` elements."""
    others = 4 * (column + -column % 4)
    return {Core.MVE: 4 * (column + -column % 16), Core.DSP: others, Core.PLAIN: others}


def _convolution(call: _Call) -> set[Core]:
    _, height, width, channels = call.sizes_4d(1)
    if height == width == 1:
        return set()
    needs = _column_buffers(height * width * channels)
    if height == call.sizes_4d(0)[2] == 1:  # MVE's 1xN kernel needs at least one filter row.
        needs[Core.MVE] = width * channels
    return call.too_small_for(12, needs)


def _depthwise_convolution(call: _Call) -> set[Core]:
    batch, channels, _, _ = call.sizes_4d(0)
    _, height, width, outputs = call.sizes_4d(1)
    needs = {}
    if channels == 1 < outputs:
        needs[Core.MVE] = height * width * outputs
    elif channels == outputs and batch == call.largest(5) == 1:
        needs[Core.MVE] = 4 * _MVE_CHANNEL_BLOCK * height * width
        if not (height == width == 3 and call.largest(4) <= 1):
            needs[Core.DSP] = 2 * channels * height * width
    return call.too_small_for(13, needs)


def _transposed_convolution(call: _Call) -> set[Core]:
    _, height, width, channels = call.sizes_4d(1)
    # With over 16 channels and strides of at most 2, CMSIS-NN runs it as an ordinary convolution.
    uses_im2col = channels > 16 and call.largest(3) <= 2
    return call.too_small_for(13, _column_buffers(height * width * channels) if uses_im2col else {})


# A rule returns the cores on which a call fails. The key is the operator's name and its number of
# stack slots, so that no rule matches the kernels before ExecuTorch 1.4, which took no scratch.
_RULES: Mapping[tuple[str, int], Callable[[_Call], set[Core]]] = {
    ("quantized_linear", 13): _linear,
    ("quantized_conv2d", 15): _convolution,
    ("quantized_depthwise_conv2d", 16): _depthwise_convolution,
    ("quantized_transpose_conv2d", 17): _transposed_convolution,
    ("quantized_avg_pool2d", 11): lambda c: c.too_small_for(8, {Core.DSP: 4 * c.sizes_4d(0)[1]}),
    ("quantized_batch_matmul", 10): lambda c: c.too_small_for(7, {Core.MVE: 1}),
}


def core_checks(programs: Iterable[tuple[str, Program]]) -> list[CoreCheck]:
    checks: dict[Core, CoreCheck] = {}
    for path, program in programs:
        for method in program.methods:
            for call in method.instructions:
                if not (isinstance(call, KernelCall) and call.operator.namespace == "cortex_m"):
                    continue
                rule = _RULES.get((call.operator.name, len(call.stack)))
                if rule is None:
                    continue
                for core in rule(_Call(method, call.stack)):
                    condition, words = core.value
                    message = (
                        f"{PurePath(path).name} must be exported for this core: its "
                        f"{call.operator.name} does not work on a core {words}"
                    )
                    checks.setdefault(core, CoreCheck(condition, string_literal(message)))
    return [checks[core] for core in Core if core in checks]
