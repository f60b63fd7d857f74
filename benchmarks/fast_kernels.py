"""Typical language-model kernels, written as plain loops. model_kernels.py times them."""

import math
from typing import Annotated

import codegen

Rows = Annotated[codegen.Tensor, "float32[..., d]"]
Row = Annotated[codegen.Tensor, "float32[d]"]


@codegen.kernel("fast::softmax", fastmath=True)
def softmax(x: Rows, *, out: Rows) -> None:
    top = -math.inf
    for j in range(len(x)):
        top = max(top, x[j])
    total = 0.0
    for j in range(len(x)):
        out[j] = math.exp(x[j] - top)
        total += out[j]
    scale = 1.0 / total
    for j in range(len(x)):
        out[j] *= scale


@codegen.kernel("fast::layer_norm", fastmath=True)
def layer_norm(x: Rows, weight: Row, bias: Row, *, out: Rows) -> None:
    total = 0.0
    for j in range(len(x)):
        total += x[j]
    mean = total / len(x)
    squares = 0.0
    for j in range(len(x)):
        squares += (x[j] - mean) ** 2
    scale = 1.0 / math.sqrt(squares / len(x) + 1e-5)
    for j in range(len(x)):
        out[j] = (x[j] - mean) * scale * weight[j] + bias[j]


@codegen.kernel("fast::silu_and_mul", fastmath=True)
def silu_and_mul(x: Annotated[codegen.Tensor, "float32[..., 2*d]"], *, out: Rows) -> None:
    d = len(out)
    for j in range(d):
        out[j] = x[j] / (1.0 + math.exp(-x[j])) * x[d + j]


Heads = Annotated[codegen.Tensor, "float32[..., heads, 2*half]"]
Angles = Annotated[codegen.Tensor, "float32[..., half]"]


@codegen.kernel("fast::rotary", fastmath=True)
def rotary(x: Heads, cos: Angles, sin: Angles, *, out: Heads) -> None:
    half = len(cos)
    for h in range(len(x)):
        for j in range(half):
            out[h, j] = x[h, j] * cos[j] - x[h, half + j] * sin[j]
            out[h, half + j] = x[h, half + j] * cos[j] + x[h, j] * sin[j]


Column = Annotated[codegen.Tensor, "float32[n]"]


@codegen.kernel("fast::int8_matvec", fastmath=True)
def int8_matvec(
    weight: Annotated[codegen.Tensor, "int8[n, d]"], scales: Column, x: Row, *, out: Column
) -> None:
    for i in codegen.prange(len(out)):
        total = 0.0
        for j in range(len(x)):
            total += weight[i, j] * x[j]
        out[i] = total * scales[i]


Pairs = Annotated[codegen.Tensor, "float32[..., 2*d]"]


@codegen.kernel("fast::gate", fastmath=True)
def gate(x: Pairs, *, out: Rows) -> None:
    d = len(out)
    for j in range(d):
        out[j] = x[j] * math.tanh(x[d + j])


@codegen.kernel("fast::gate_with_bias", fastmath=True)
def gate_with_bias(x: Pairs, bias: Row, *, out: Rows) -> None:
    d = len(out)
    for j in range(d):
        out[j] = x[j] * math.tanh(x[d + j])
        out[j] += bias[j]


@codegen.kernel("fast::gate_with_optional_bias", fastmath=True)
def gate_with_optional_bias(x: Pairs, bias: Row | None, *, out: Rows) -> None:
    d = len(out)
    for j in range(d):
        out[j] = x[j] * math.tanh(x[d + j])
        if bias is not None:
            out[j] += bias[j]


Halves = Annotated[codegen.Tensor, "float16[..., d]"]


@codegen.kernel("fast::to_half", fastmath=True)
def to_half(x: Rows, *, out: Halves) -> None:
    for j in range(len(x)):
        out[j] = x[j]


@codegen.kernel("fast::from_half", fastmath=True)
def from_half(x: Halves, *, out: Rows) -> None:
    for j in range(len(x)):
        out[j] = x[j]


@codegen.kernel("fast::half_rms_norm", fastmath=True)
def half_rms_norm(
    x: Halves, weight: Annotated[codegen.Tensor, "float16[d]"], *, out: Halves
) -> None:
    squares = 0.0
    for j in range(len(x)):
        squares += x[j] * x[j]
    scale = 1.0 / math.sqrt(squares / len(x) + 1e-5)
    for j in range(len(x)):
        out[j] = x[j] * scale * weight[j]
