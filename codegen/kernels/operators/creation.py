"""The operators that fill a tensor from their arguments or from its indices."""

from typing import Any

from codegen.graph.refusals import CannotCompile
from codegen.graph.windows import Window
from codegen.kernels.calls import Call, lowers, require, viewed
from codegen.kernels.dtypes import Number, dtype_of, kind_of
from codegen.lang.frontend.tensor_types import Tensor
from codegen.lang.frontend.values import macro


# An empty tensor gets zeros, so that no result depends on what the arena held.
@lowers("zeros.out empty.out dim_order_ops::_empty_dim_order.out")
def _zeros(call: Call, *arguments: Any) -> None:
    call.map(arguments[-1], 0)


@lowers("ones.out")
def _ones(call: Call, sizes: list[int], out: Window) -> None:
    call.map(out, 1)


@lowers("full.out full_like.out fill.Scalar_out fill.Tensor_out")
def _full(call: Call, like: object, value: Window | Number, *others: Any) -> None:
    call.map(others[-1], value)


@lowers("scalar_tensor.out")
def _scalar_tensor(call: Call, value: Number, out: Window) -> None:
    call.map(out, value)


@lowers("native_dropout.out")
def _dropout(
    call: Call, x: Window, p: float, train: bool | None, out: Window, mask: Window
) -> None:
    if train is not False and p:
        raise CannotCompile("it draws random numbers", "call eval() on the model before exporting")
    call.map(out, x)
    call.map(mask, True)


@macro
def count(out: Tensor, start: Any, step: Any) -> None:
    for i in range(len(out)):
        out[i] = start + i * step


@lowers("arange.start_out")
def _arange_from(call: Call, start: Number, end: Number, step: Number, out: Window) -> None:
    kind = kind_of(dtype_of(out))
    require(kind != "bool")
    number = float if kind == "float" else int
    call.run(count, 0, {}, {"out": viewed(out, out.numel)}, start=number(start), step=number(step))


@lowers("arange.out")
def _arange(call: Call, end: Number, out: Window) -> None:
    _arange_from(call, 0, end, 1, out)


@macro
def lower_triangle(x: Tensor, out: Tensor, diagonal: int) -> None:
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            out[i, j] = x[i, j] if j - i <= diagonal else False


@lowers("tril.out")
def _tril(call: Call, x: Window, diagonal: int, out: Window) -> None:
    require(x.rank >= 2 and x.sizes == out.sizes)
    call.run(lower_triangle, x.rank - 2, {"x": x}, {"out": out}, diagonal=diagonal)
