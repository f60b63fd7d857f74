# ruff: noqa: F821
"""Kernels whose result would be wrong if threads, arguments or blocks of a row overlapped."""

import math
import warnings
from typing import Annotated

import codegen
from codegen import MutableTensor, Tensor

Floats = Annotated[Tensor, "float32[n]"]
Ints = Annotated[Tensor, "int64[n]"]
Halves = Annotated[Tensor, "float16[..., d]"]

with warnings.catch_warnings(record=True) as WARNINGS:
    warnings.simplefilter("always")

    @codegen.kernel("memory::histogram")
    def histogram(places: Ints, *, out: Annotated[Tensor, "int64[4]"]):
        for i in codegen.prange(n):
            out[places[i]] += 1

    @codegen.kernel("memory::running_sum")
    def running_sum(x: Ints, *, out: Ints):
        out[0] = x[0]
        for i in codegen.prange(1, n):
            out[i] = out[i - 1] + x[i]


@codegen.kernel("memory::statistics")
def statistics(x: Floats, *, out: Annotated[Tensor, "float64[7]"], doubled: Floats):
    total, product, low, top, count, is_any, is_all = 0.5, 2.0, math.inf, -9.0, 3, False, True
    for i in codegen.prange(n):
        doubled[i] = 2 * x[i]
        total += x[i]
        product *= 1 + x[i] / 4096
        low = min(low, x[i])
        if x[i] > top:
            top = x[i]
        if x[i] < 0:
            count -= i
        is_any = is_any or x[i] > 50
        is_all = is_all and x[i] < 50
    out[0], out[1], out[2], out[3] = total, product, low, top
    out[4], out[5], out[6] = count, is_any, is_all


@codegen.kernel("memory::axpy")
def axpy(y: Annotated[MutableTensor, "float32[n]"], x: Floats, *, out: Floats):
    for i in range(n):
        y[i] += x[n - 1 - i]
        out[i] = y[i]


@codegen.kernel("memory::mark_")
def mark_(y: Annotated[MutableTensor, "int16[a, b]"], x: Annotated[Tensor, "int16|int64[c, d]"]):
    y[0, 0] = x[0, 0]


@codegen.kernel("memory::halves", fastmath=True)
def halves(
    x: Halves,
    state: Annotated[MutableTensor, "float16[..., d]"],
    bias: Annotated[Tensor, "float16[d]"] | None,
    *,
    twice: Halves,
    some: Halves,
    chain: Halves,
    pairs: Annotated[Tensor, "float16[..., 2*d]"],
    total: Annotated[Tensor, "float32[...]"],
):
    for j in range(d):
        state[j] += x[j]
    for j in range(d):  # The first store rounds.
        twice[j] = x[j] * 129
        if bias is not None:
            twice[j] -= x[j] * 128 + bias[j]
    for j in range(d):
        if x[j] > 0:
            some[j] = x[j]
    for j in range(1, d):
        chain[j] = chain[j - 1] / 2 + x[j]
    for j in range(d):
        pairs[j], pairs[d + j] = x[j], -x[j]
    for j in range(d - 1):
        total[()] += x[j + 1] * pairs[j]


@codegen.kernel("memory::convert", fastmath=True)
def convert(
    x: Annotated[Tensor, "float16[m]"],
    y: Floats,
    *,
    wide: Annotated[Tensor, "float32[m]"],
    narrow: Annotated[Tensor, "float16[n]"],
):
    for i in range(m):
        wide[i] = x[i]
    for i in range(n):
        narrow[i] = y[i]


@codegen.kernel("memory::row_totals", fastmath=True)
def row_totals(
    x: Annotated[Tensor, "float32|float16|float64[..., d]"],
    weights: Annotated[Tensor, "int8[d]"],
    first: int,
    *,
    out: Annotated[Tensor, "float32[..., 5]"],
):
    total, top, dot, low, last = 3.0, -math.inf, 0.0, math.inf, 0.0
    for j in range(first, d):
        total += x[j] * j
    for j in range(first, d):
        top = max(top, x[j] + j)
    for j in range(first, d):
        dot += weights[j] * x[j]
        low = min(low, x[j] - j)
        last = x[j]
    out[0], out[1], out[2], out[3], out[4] = total, top, dot, low, last


@codegen.kernel("memory::roots", fastmath=True)
def roots(x: Floats, *, root: Floats, inverse: Floats):
    for i in range(n):
        root[i], inverse[i] = x[i] ** 0.5, x[i] ** -0.5


ALL = [histogram, running_sum, statistics, axpy, mark_, halves, convert, row_totals, roots]
