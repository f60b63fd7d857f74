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
from codegen.kernels.operators.elementwise import applied
from codegen.kernels.terms import Formula, Term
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


def as_result_type(call: Call, x: Window, out: Window) -> Window:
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
    x, out = reduced(call, as_result_type(call, x, out), dimensions, out)
    call.run(total, out.rank, {"x": x}, {"out": out}, zero=_number(out, 0))


@lowers("mean.out")
def mean(call: Call, x: Window, dimensions: list[int] | None, *others: Any) -> None:
    require_floats(others[-1])
    x, out = reduced(call, as_result_type(call, x, others[-1]), dimensions, others[-1])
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
        x, name = as_result_type(call, x, out), "all" if dtype_of(out) == "bool" else name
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
