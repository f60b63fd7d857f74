"""Reflection and replication pads, and upsampling. Their indices are tables, made at generation."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from codegen.graph.refusals import CannotCompile
from codegen.graph.windows import Window
from codegen.kernels.calls import Call, lowers, require, require_floats
from codegen.kernels.dtypes import dtype_of, kind_of
from codegen.kernels.memory import Array
from codegen.kernels.operators.indexing import along, take_along
from codegen.kernels.operators.pooling import planes
from codegen.lang.frontend.tensor_types import Tensor
from codegen.lang.frontend.values import macro


def _indices(call: Call, values: Array) -> Window:
    return call.memory.constant(
        values.astype("int16" if values.max(initial=0) < 2**15 else "int32")
    )


def _take(call: Call, x: Window, tables: dict[int, Array], out: Window) -> None:
    indices = {d: along(_indices(call, table), d, x.rank) for d, table in sorted(tables.items())}
    take_along(call, x, indices, out)


def _pad(
    source: Callable[[Array, int], Array], call: Call, x: Window, pads: list[int], out: Window
) -> None:
    """`source` maps positions that may be outside a dimension, whose last is given, into it."""
    require(x.rank == out.rank > len(pads) // 2)
    befores = zip(range(x.rank)[::-1], pads[::2], strict=False)
    tables = {d: source(np.arange(out.sizes[d]) - n, x.sizes[d] - 1) for d, n in befores}
    _take(call, x, tables, out)


for _kind, _source in (
    ("reflection", lambda at, last: last - abs(last - abs(at))),
    ("replication", lambda at, last: at.clip(0, last)),
):
    lowers(" ".join(f"{_kind}_pad{rank}d.out" for rank in (1, 2, 3)))(partial(_pad, _source))


def _step(x: Window, out: Window, dimension: int, factors: list[float] | None, real: Any) -> Any:
    """Returns the distance in `x` between two elements of `out`, rounded as PyTorch does."""
    factor = factors[dimension - 2] if factors else 0
    return real(1 / factor) if factor > 0 else real(x.sizes[dimension]) / real(out.sizes[dimension])


@lowers("upsample_nearest2d.vec_out")
def _nearest(call: Call, x: Window, _: object, factors: list[float] | None, out: Window) -> None:
    require(x.rank == out.rank == 4)
    tables = {}
    for d in (2, 3):
        step = {x.sizes[d]: 1.0, 2 * x.sizes[d]: 0.5}.get(out.sizes[d])
        at = np.arange(out.sizes[d], dtype="float32") * (
            step or _step(x, out, d, factors, np.float32)
        )
        tables[d] = np.minimum(np.floor(at), x.sizes[d] - 1)
    _take(call, x, tables, out)


@macro
def bilinear(
    x: Tensor, rows: Tensor, downs: Tensor, cols: Tensor, rights: Tensor, out: Tensor
) -> None:
    for i in range(out.shape[0]):
        top, bottom, down = rows[i, 0], rows[i, 1], downs[i]
        for j in range(out.shape[1]):
            first, second, right = cols[j, 0], cols[j, 1], rights[j]
            for c in range(out.shape[2]):
                upper = x[top, first, c] * (1 - right) + x[top, second, c] * right
                lower = x[bottom, first, c] * (1 - right) + x[bottom, second, c] * right
                out[i, j, c] = upper * (1 - down) + lower * down


@lowers("upsample_bilinear2d.vec_out")
def _bilinear(call: Call, x: Window, _: object, aligns_corners: bool, *others: Any) -> None:
    factors, out = others
    if kind_of(dtype_of(x)) != "float":
        raise CannotCompile("it interpolates ints", "convert the image to float32 first")
    require_floats(out)
    require(x.rank == out.rank == 4)
    real, tables = np.dtype(dtype_of(out)).type, {}
    for d, index_name, weight_name in ((2, "rows", "downs"), (3, "cols", "rights")):
        last, at = x.sizes[d] - 1, np.arange(out.sizes[d], dtype=real)
        is_resized = out.sizes[d] != x.sizes[d]
        if is_resized and aligns_corners:
            at *= real(last) / real(max(1, out.sizes[d] - 1))
        elif is_resized:
            at = np.maximum(_step(x, out, d, factors, real) * (at + real(0.5)) - real(0.5), 0)
        low = np.minimum(np.floor(at), last)
        tables[index_name] = _indices(call, np.stack([low, np.minimum(low + is_resized, last)], 1))
        tables[weight_name] = call.memory.constant((at - low).clip(0, 1))
    batch, (x, out) = planes(x, out)
    inputs = {name: each.broadcast(x.sizes[:batch] + each.sizes) for name, each in tables.items()}
    call.run(bilinear, batch, {"x": x, **inputs}, {"out": out})
