# ruff: noqa: F821
import math
from typing import Annotated

import torch

import codegen
from codegen import MutableTensor, Tensor

Rows = Annotated[Tensor, "float32|float16|bfloat16[..., d]"]
Floats = Annotated[Tensor, "float32[n]"]
Vector = Annotated[Tensor, "float32|float64[n]"]
FAST = ("exp", "expm1", "log", "log2", "log10", "log1p", "tanh", "erf", "sin", "cos")
LEVELS = [(i - 8) ** 3 / 512 for i in range(16)]
POWER = 3


@codegen.kernel("features::silu_and_mul", fastmath=True)
def silu_and_mul(x: Annotated[Tensor, "float32|float16|bfloat16[..., 2*d]"], *, out: Rows):
    for j in range(d):
        out[j] = x[j] / (1.0 + math.exp(-x[j])) * x[d + j]


@codegen.kernel("features::fast", fastmath=True)
def fast(x: Floats, *, out: Annotated[Tensor, "float32[10, n]"]):
    for i in range(n):
        out[0, i], out[1, i], out[2, i] = math.exp(x[i]), math.expm1(x[i]), math.log(x[i])
        out[3, i], out[4, i], out[5, i] = math.log2(x[i]), math.log10(x[i]), math.log1p(x[i])
        out[6, i], out[7, i] = math.tanh(x[i]), math.erf(x[i])
        out[8, i], out[9, i] = math.sin(x[i]), math.cos(x[i])


@codegen.kernel("features::narrow")
def narrow(
    x: Floats, *, half: Annotated[Tensor, "float16[n]"], brain: Annotated[Tensor, "bfloat16[n]"]
):
    for i in range(n):
        half[i] = brain[i] = x[i]


@codegen.kernel("features::widen")
def widen(x: Annotated[Tensor, "float16|bfloat16[n]"], *, out: Floats):
    for i in range(n):
        out[i] = x[i]


@codegen.kernel("features::dequantize")
def dequantize(
    packed: Annotated[Tensor, "uint8[..., k//2]"],
    k: int,
    offsets: Annotated[Tensor, "int16[k]"] | None = None,
    *,
    out: Annotated[Tensor, "float32[..., k]"],
    counts: Annotated[Tensor, "int64[16]"],
):
    seen = [0] * 16
    for j in range(k):
        level = packed[j // 2] >> (j % 2 * 4) & 15
        seen[level] += 1
        out[j] = LEVELS[level] + (0 if offsets is None else offsets[j])
    for level in range(16):
        counts[level] += seen[level]


@codegen.kernel("features::gather")
def gather(
    x: Floats, places: Annotated[Tensor, "int64[m]"], *, out: Annotated[Tensor, "float32[m]"]
):
    for i in codegen.prange(m):
        out[i] = x[places[i]]


@codegen.kernel("features::accumulate")
def accumulate(total: Annotated[MutableTensor, "float32[n]"], x: Floats, *, before: Floats):
    for i in range(n):
        before[i] = total[i]
        total[i] += x[i]


@codegen.kernel("features::double_")
def double_(x: Annotated[MutableTensor, "float32[...]"]):
    x[()] *= 2


@codegen.kernel("features::positives")
def positives(x: Floats, *, places: Annotated[Tensor, "int64[<=n]"]):
    length = 0
    for i in range(n):
        if x[i] > 0:
            places[length] = i
            length += 1
    return length


@codegen.kernel("features::pooled", fastmath=True)
def pooled(
    x: Annotated[Tensor, "float32[..., d]"],
    variance: Annotated[Tensor, "float32[...]"],
    step: int,
    *,
    out: Annotated[Tensor, "float32[..., d//step]"],
):
    for j in range(len(out)):
        top = float("-inf")
        for i in range(step):
            top = max(top, x[j * step + i])
        out[j] = top * variance[()] ** -0.5


@codegen.kernel("features::quantized_dot", fastmath=True)
def quantized_dot(
    weight: Annotated[Tensor, "int8|uint8[..., n]"],
    zero: Annotated[Tensor, "int64[]"],
    x: Floats,
    *,
    out: Annotated[Tensor, "float32[...]"],
):
    offset = zero[()]
    for j in range(n - 1):
        place = j + 1
        out[()] += (weight[place] - offset) * x[place]


@codegen.kernel("features::summary", fastmath=True)
def summary(x: Floats, *, out: Annotated[Tensor, "float32[5]"]):
    skipping, restarting, low = -math.inf, -math.inf, math.inf
    positive, negative = 0.0, 0.0
    for j in range(n):
        skipping = max(skipping, x[j])
    for j in range(n):
        restarting = max(x[j], restarting)
    for j in range(n):
        low = min(x[j], low)
    for j in range(n):
        if x[j] > 0:
            positive += x[j]
        if x[j] < 0:
            negative -= x[j]
    out[0], out[1], out[2], out[3], out[4] = skipping, restarting, low, positive, negative


def powered_backward(grad, x, k):
    return grad * k * POWER * torch.pow(x, POWER - 1)


@codegen.kernel("features::powered", backward=powered_backward)
def powered(x: Vector, k: float = 2.0, *, out: Vector):
    for i in range(n):
        out[i] = k * x[i] ** POWER


ALL = [silu_and_mul, fast, narrow, widen, dequantize, gather, accumulate, double_, pooled, powered]
ALL += [quantized_dot, summary]
