"""The loops of fast_kernels.py for numba, in float32 throughout, where numba is fastest."""

import math
from typing import Any

from numba import float32, njit


def _softmax(x: Any, out: Any) -> None:
    for i in range(x.shape[0]):
        top = x[i, 0]
        for j in range(x.shape[1]):
            top = max(top, x[i, j])
        total = float32(0)
        for j in range(x.shape[1]):
            out[i, j] = math.exp(x[i, j] - top)
            total += out[i, j]
        scale = float32(1) / total
        for j in range(x.shape[1]):
            out[i, j] *= scale


def _layer_norm(x: Any, weight: Any, bias: Any, out: Any) -> None:
    d = x.shape[1]
    for i in range(x.shape[0]):
        total = float32(0)
        for j in range(d):
            total += x[i, j]
        mean, squares = total / float32(d), float32(0)
        for j in range(d):
            squares += (x[i, j] - mean) * (x[i, j] - mean)
        scale = float32(1 / math.sqrt(squares / d + 1e-5))
        for j in range(d):
            out[i, j] = (x[i, j] - mean) * scale * weight[j] + bias[j]


def _silu_and_mul(x: Any, out: Any) -> None:
    d = out.shape[1]
    for i in range(x.shape[0]):
        for j in range(d):
            out[i, j] = x[i, j] / (float32(1) + math.exp(-x[i, j])) * x[i, d + j]


def _rotary(x: Any, cos: Any, sin: Any, out: Any) -> None:
    half = cos.shape[1]
    for i in range(x.shape[0]):
        for h in range(x.shape[1]):
            for j in range(half):
                a, b = x[i, h, j], x[i, h, half + j]
                out[i, h, j] = a * cos[i, j] - b * sin[i, j]
                out[i, h, half + j] = b * cos[i, j] + a * sin[i, j]


def _int8_matvec(weight: Any, scales: Any, x: Any, out: Any) -> None:
    for i in range(weight.shape[0]):
        total = float32(0)
        for j in range(weight.shape[1]):
            total += float32(weight[i, j]) * x[j]
        out[i] = total * scales[i]


softmax, layer_norm, silu_and_mul, rotary, int8_matvec = map(
    njit(fastmath=True, error_model="numpy"),
    (_softmax, _layer_norm, _silu_and_mul, _rotary, _int8_matvec),
)
