"""Reductions. A kernel sees the reduced dimensions as two, and the others as batch dimensions."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

from codegen.graph.windows import Window
from codegen.kernels.calls import (
    Call,
    at_least_1d,
    axis,
    lowers,
    produced,
    require,
    require_floats,
    viewed,
)
from codegen.kernels.dtypes import dtype_of, kind_of
from codegen.kernels.layers import Layer, MacroKernel
from codegen.kernels.operators.elementwise import applied
from codegen.kernels.terms import Formula, Term
from codegen.lang.frontend.intrinsics import ceil
from codegen.lang.frontend.tensor_types import Tensor
from codegen.lang.frontend.values import macro

_BLOCK = 256  # A long sum is a sum of blocks, which keeps the rounding error small.
SAME = Formula("x, _: x").macro
SQUARED_DISTANCE = Formula("x, centre: (x - centre) * (x - centre)").macro


def reduced(
    call: Call, x: Window, dimensions: Sequence[int] | None, *results: Window
) -> list[Window]:
    """Returns `x` as [*kept, rows, columns], and each result as [*kept].

    No dimensions means all of them. The order of the reduced elements is not kept.
    """
    x = at_least_1d(x)
    chosen = {axis(each, x.rank) for each in dimensions or range(x.rank)}
    x = x.moved_last(*(each for each in x.memory_order if each in chosen))
    kept, inner = x.sizes[: -len(chosen)], x.sizes[-len(chosen) :]
    splits = [(*kept, math.prod(inner[:n]), math.prod(inner[n:])) for n in range(len(inner))]
    x = next(filter(None, map(x.reshaped, splits)), None) or call.reshaped(x, *splits[0])
    return [x, *(viewed(each, *kept) for each in results)]


@macro
def sum_of(x: Tensor, term: Any, parameter: Any, zero: Any) -> Any:
    """Returns the sum of `term(element, parameter)`."""
    rows, columns = x.shape
    total = zero
    for row in range(rows):
        for block in range(columns // _BLOCK):
            part = zero
            for i in range(_BLOCK):
                part += term(x[row, block * _BLOCK + i], parameter)
            total += part
        if columns % _BLOCK:
            rest = zero
            for i in range(columns - columns % _BLOCK, columns):
                rest += term(x[row, i], parameter)
            total += rest
    return total


@macro
def total(x: Tensor, out: Tensor, zero: Any) -> None:
    out[()] = sum_of(x, SAME, None, zero)


def _as_result_type(call: Call, x: Window, out: Window) -> Window:
    """Converts the input first, as `dtype=` does, unless the kernel's own arithmetic does that."""
    given, wanted = dtype_of(x), dtype_of(out)
    is_widened = wanted == "float64" or (
        kind_of(given) != "float" and wanted in ("int64", "float32")
    )
    return x if given == wanted or is_widened else call.copied(x, wanted)


def _number(out: Window, value: int) -> int | float:
    return float(value) if kind_of(dtype_of(out)) == "float" else value


@lowers("sum.IntList_out")
def _sum(call: Call, x: Window, dimensions: list[int] | None, *others: Any) -> None:
    out = others[-1]
    if dtype_of(out) == "bool":
        _fold("any", call, x, dimensions, out)
        return
    x, out = reduced(call, _as_result_type(call, x, out), dimensions, out)
    call.run(total, out.rank, {"x": x}, {"out": out}, zero=_number(out, 0))


@lowers("mean.out")
def mean(call: Call, x: Window, dimensions: list[int] | None, *others: Any) -> None:
    require_floats(others[-1])
    x, out = reduced(call, _as_result_type(call, x, others[-1]), dimensions, others[-1])
    term: Term = applied("div.out", dtype_of(out), produced(out), math.prod(x.sizes[-2:]))
    call.run(total, out.rank, {"x": x}, {"out": out}, term, zero=0.0)


@macro
def fold(x: Tensor, out: Tensor, step: Any, start: Any) -> None:
    result = x[0, 0] if start is None else start
    for row in range(x.shape[0]):
        for i in range(x.shape[1]):
            result = step(result, x[row, i])
    out[()] = result


_STEPS = {
    "max": Formula("best, x: x if x > best or x != x else best").macro,
    "min": Formula("best, x: x if x < best or x != x else best").macro,
    "any": Formula("found, x: found or bool(x)").macro,
    "prod": Formula("product, x: product * x").macro,
    "all": Formula("holds, x: holds and bool(x)").macro,
}


def _fold(
    name: str, call: Call, x: Window, dimensions: list[int] | int | None, *others: Any
) -> None:
    out = others[-1]
    if name == "prod":
        x, name = _as_result_type(call, x, out), "all" if dtype_of(out) == "bool" else name
    x, out = reduced(call, x, [dimensions] if isinstance(dimensions, int) else dimensions, out)
    start = {"any": False, "all": True, "prod": _number(out, 1)}.get(name)
    require(start is not None or x.numel or not out.numel)
    call.run(fold, out.rank, {"x": x}, {"out": out}, step=_STEPS[name], start=start)


def _of_all(function: Any, call: Call, x: Window, *others: Any) -> None:
    function(call, x, None, *others)


@lowers("any.dims_out")
def _any(call: Call, x: Window, dimensions: list[int] | None, _: bool, out: Window) -> None:
    if dimensions == []:  # Unlike for the others, this means no dimension.
        x, dimensions = x.repeated(x.rank), [-1]
    _fold("any", call, x, dimensions, out)


lowers("mean.dtype_out")(partial(_of_all, mean))
for _name, _some, _all in (
    ("max", "amax.out", "max.unary_out"),
    ("min", "amin.out", "min.unary_out"),
    ("any", "any.out", "any.all_out"),
    ("prod", "prod.int_out", "prod.out"),
):
    lowers(_all)(partial(_of_all, lowers(_some)(partial(_fold, _name))))


@macro
def moments(x: Tensor) -> tuple[float, float]:
    """Returns the mean, and the sum of the squared distances from it."""
    centre = sum_of(x, SAME, None, 0.0) / float(x.shape[0] * x.shape[1])
    return centre, sum_of(x, SQUARED_DISTANCE, centre, 0.0)


@macro
def variance(x: Tensor, out: Tensor, means: Any, divisor: float) -> None:
    centre, squares = moments(x)
    out[()] = squares / divisor
    if means is not None:
        means[()] = centre


@lowers("var.correction_out var_mean.correction_out var.out")
def _variance(call: Call, x: Window, dimensions: list[int] | None, *others: Any) -> None:
    correction, _, *results = others  # `unbiased` is a correction of 1 or 0.
    require_floats(x, *results)
    x, *results = reduced(call, x, dimensions, *results)
    divisor = max(0.0, math.prod(x.sizes[-2:]) - float(1 if correction is None else correction))
    named = dict(zip(("out", "means"), results, strict=False))
    call.run(variance, x.rank - 2, {"x": x}, named, divisor=divisor)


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
    x, out = rows_of(dimension, _as_result_type(call, x, out), out)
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
