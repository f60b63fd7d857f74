"""The operators that go through one dimension in order: searches, running sums and distances."""

import math
from functools import partial
from typing import Any

from codegen.graph.windows import Window
from codegen.kernels.calls import (
    Call,
    at_least_1d,
    axis,
    lowers,
    require,
    require_floats,
    viewed,
)
from codegen.kernels.dtypes import dtype_of, kind_of
from codegen.kernels.layers import Layer, MacroKernel
from codegen.kernels.operators.reductions import as_result_type
from codegen.lang.frontend.intrinsics import ceil
from codegen.lang.frontend.tensor_types import Tensor
from codegen.lang.frontend.values import macro


def rows_of(dimension: int, *windows: Window) -> list[Window]:
    """Returns the windows with one dimension moved last."""
    along = axis(dimension, windows[0].rank)
    return [at_least_1d(each).moved_last(along) for each in windows]


@macro
def comes_first(value: Any, other: Any, is_max: bool, nan_wins: bool) -> Any:
    is_better = value > other if is_max else value < other
    if nan_wins:
        return is_better or (value != value and other == other)
    return is_better or (other != other and value == value)


@macro
def extreme(x: Tensor, out: Any, indices: Tensor, is_max: bool) -> None:
    best, where = x[0], 0
    for i in range(1, len(x)):
        value = x[i]
        if comes_first(value, best, is_max, True):
            best, where = value, i
    indices[()] = where
    if out is not None:
        out[()] = best


def _extreme(is_max: bool, call: Call, x: Window, dimension: int | None, *others: Any) -> None:
    _, *values, indices = others
    (x,) = [call.reshaped(x, x.numel)] if dimension is None else rows_of(dimension, x)
    require(x.sizes[-1] or not indices.numel)
    results = {"out": viewed(values[0], *x.sizes[:-1])} if values else {}
    results["indices"] = viewed(indices, *x.sizes[:-1])
    call.run(extreme, x.rank - 1, {"x": x}, results, is_max=is_max)


lowers("argmax.out max.dim_max")(partial(_extreme, True))
lowers("argmin.out min.dim_min")(partial(_extreme, False))


@macro
def top(x: Tensor, values: Tensor, indices: Tensor, is_max: bool) -> None:
    """Keeps the best elements so far in order. NaN is larger than every number."""
    for i in range(len(x)):
        value, place = x[i], min(i, len(values))
        for back in range(min(i, len(values)) - 1, -1, -1):
            if not comes_first(value, values[back], is_max, is_max):
                break
            if back + 1 < len(values):
                values[back + 1], indices[back + 1] = values[back], indices[back]
            place = back
        if 0 <= place < len(values):
            values[place], indices[place] = value, i


@lowers("topk.values")
def _topk(call: Call, x: Window, k: int, dimension: int, is_max: bool, *others: Any) -> None:
    x, values, indices = rows_of(dimension, x, *others[1:])
    require(values.sizes == indices.sizes and values.sizes[-1] <= x.sizes[-1])
    results = {"values": values, "indices": indices}
    call.run(top, x.rank - 1, {"x": x}, results, is_max=is_max)


@macro
def running_sum(x: Tensor, out: Tensor, is_float: bool) -> None:
    total = 0.0 if is_float else 0
    lost = 0.0  # PyTorch sums in double, so make up for the rounding (Kahan's method).
    for i in range(len(x)):
        if is_float:
            term = x[i] - lost
            new = total + term
            lost = (new - total) - term if math.isfinite(new) else 0.0
            total = new
        else:
            total += x[i]
        out[i] = total


@lowers("cumsum.out")
def _cumsum(call: Call, x: Window, dimension: int, _: object, out: Window) -> None:
    require(x.sizes == out.sizes and dtype_of(out) != "bool")
    x, out = rows_of(dimension, as_result_type(call, x, out), out)
    kernel = MacroKernel(running_sum, (("is_float", kind_of(dtype_of(out)) == "float"),), True, "x")
    call.add(Layer(kernel, {"x": x, "out": out}, x.rank - 1))


@macro
def distance(first: Tensor, second: Tensor, out: Tensor, p: float) -> None:
    result = 0.0
    for i in range(len(first)):
        gap = abs(first[i] - second[i])
        if p == math.inf:
            result = max(result, gap)
        else:
            result += (
                min(ceil(gap), 1.0)
                if p == 0
                else gap
                if p == 1
                else gap * gap
                if p == 2
                else gap**p
            )
    out[()] = (
        result if p in (0, 1, math.inf) else math.sqrt(result) if p == 2 else result ** (1 / p)
    )


@lowers("_cdist_forward.out")
def _cdist(call: Call, first: Window, second: Window, p: float, _: object, out: Window) -> None:
    require_floats(first, second, out)
    sizes = (*out.sizes, first.sizes[-1])
    first, second = first.repeated(first.rank - 1), second.repeated(second.rank - 2)
    inputs = {"first": first.broadcast(sizes), "second": second.broadcast(sizes)}
    call.run(distance, out.rank, inputs, {"out": out}, p=p)
