"""Pooling over two dimensions."""

import math
from typing import Any

from codegen.graph.windows import Window
from codegen.kernels.calls import Call, lowers, pair, require, require_floats
from codegen.kernels.dtypes import dtype_of, kind_of
from codegen.kernels.operators.reductions import mean
from codegen.lang.frontend.intrinsics import int32
from codegen.lang.frontend.tensor_types import Tensor
from codegen.lang.frontend.values import macro

Pair = tuple[int, int]


def planes(*windows: Window) -> tuple[int, list[Window]]:
    """Returns the number of batch dimensions, and the images as [..., height, width, channel].

    The channels count as a batch dimension, unless the first image has them last in memory.
    """
    first, rank = windows[0], windows[0].rank
    require(rank in (3, 4) and all(each.sizes[:-2] == first.sizes[:-2] for each in windows))
    if first.strides[-3] < first.strides[-1]:
        return rank - 3, [each.moved_last(rank - 3) for each in windows]
    return rank - 2, [each.repeated(rank) for each in windows]


@macro
def max_pool(
    x: Tensor, out: Tensor, indices: Any, size: Pair, stride: Pair, pad: Pair, gap: Pair, least: Any
) -> None:
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            for c in range(out.shape[2]):
                best, where = least, -1
                for a in range(size[0]):
                    row = i * stride[0] - pad[0] + a * gap[0]
                    for b in range(size[1]):
                        column = j * stride[1] - pad[1] + b * gap[1]
                        if 0 <= row < x.shape[0] and 0 <= column < x.shape[1]:
                            value = x[row, column, c]
                            is_better = value > best or value != value
                            if indices is not None and (is_better or where < 0):
                                where = row * x.shape[1] + column
                            best = value if is_better else best
                out[i, j, c] = best
                if indices is not None:
                    indices[i, j, c] = where


@lowers("max_pool2d_with_indices.out")
def _max_pool(call: Call, x: Window, size: list[int], stride: list[int], *others: Any) -> None:
    pad, gap, _, out, indices = others
    batch, (x, out, indices) = planes(x, out, indices)
    least = -math.inf if kind_of(dtype_of(x)) == "float" else -(2**63)
    shape = {"size": size, "stride": stride or size, "pad": pad, "gap": gap}
    constants: dict[str, Any] = {name: pair(each) for name, each in shape.items()}
    results = {"out": out, "indices": call.if_needed(indices)}
    call.run(max_pool, batch, {"x": x}, results, least=least, **constants)


@macro
def window_sum(x: Tensor, top: int, bottom: int, left: int, right: int, c: int, zero: Any) -> Any:
    total = zero
    for row in range(top, bottom):
        for column in range(left, right):
            total += x[row, column, c]
    return total


@macro
def float_sum(x: Tensor, y0: int, y1: int, x0: int, x1: int, c: int, zero_point: Any) -> float:
    if zero_point is None:
        return float(window_sum(x, y0, y1, x0, x1, c, 0.0))
    return float(int32(window_sum(x, y0, y1, x0, x1, c, 0) - (y1 - y0) * (x1 - x0) * zero_point))


@macro
def average_pool(
    x: Tensor,
    out: Tensor,
    size: Pair,
    stride: Pair,
    pad: Pair,
    divisor: Any,
    is_float: bool,
    zero_point: Any,
) -> None:
    """`divisor` is a number, "padded" to count the padding, or None to count only the elements.

    `is_float` is about `out`. With a zero point, `x` has quantized ints.
    """
    height, width, _ = x.shape
    for i in range(out.shape[0]):
        top = i * stride[0] - pad[0]
        bottom = min(top + size[0], height + pad[0])
        for j in range(out.shape[1]):
            left = j * stride[1] - pad[1]
            right = min(left + size[1], width + pad[1])
            y0, y1, x0, x1 = max(top, 0), min(bottom, height), max(left, 0), min(right, width)
            if divisor == "padded":
                count = (bottom - top) * (right - left)
            else:
                count = (y1 - y0) * (x1 - x0) if divisor is None else divisor
            for c in range(out.shape[2]):
                if is_float:
                    out[i, j, c] = float_sum(x, y0, y1, x0, x1, c, zero_point) / float(count)
                else:
                    total = window_sum(x, y0, y1, x0, x1, c, 0)
                    out[i, j, c] = total // count + (
                        total % count != 0 and (total < 0) != (count < 0)
                    )


@lowers("avg_pool2d.out")
def _average_pool(call: Call, x: Window, size: list[int], stride: list[int], *others: Any) -> None:
    pad, _, counts_padding, divisor, out = others
    is_float = kind_of(dtype_of(x)) == "float"
    if is_float and pair(size) == x.sizes[-2:] and not any(pad) and divisor is None:
        mean(call, x, [-2, -1], out)
        return
    batch, (x, out) = planes(x, out)
    shape = {"size": size, "stride": stride or size, "pad": pad}
    constants: dict[str, Any] = {name: pair(each) for name, each in shape.items()}
    constants["divisor"] = divisor or ("padded" if counts_padding else None)
    call.run(average_pool, batch, {"x": x}, {"out": out}, is_float=is_float, **constants)


@macro
def adaptive_pool(x: Tensor, out: Tensor, zero_point: Any) -> None:
    (height, width, _), (rows, columns, channels) = x.shape, out.shape
    for i in range(rows):
        top, bottom = i * height // rows, ((i + 1) * height + rows - 1) // rows
        for j in range(columns):
            left, right = j * width // columns, ((j + 1) * width + columns - 1) // columns
            count = float((bottom - top) * (right - left))
            for c in range(channels):
                out[i, j, c] = float_sum(x, top, bottom, left, right, c, zero_point) / count


@lowers("_adaptive_avg_pool2d.out")
def _adaptive_pool(call: Call, x: Window, _: list[int], out: Window) -> None:
    require_floats(x, out)
    if out.sizes[-2:] == (1, 1):
        mean(call, x, [-2, -1], out)
    else:
        batch, (x, out) = planes(x, out)
        call.run(adaptive_pool, batch, {"x": x}, {"out": out})
