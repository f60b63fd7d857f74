"""The int8 operators of ExecuTorch's Cortex-M backend, as its Python definitions compute them."""

from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any

import numpy as np

from codegen.graph.refusals import CannotCompile
from codegen.graph.windows import Window
from codegen.kernels.calls import Call, lowers, pair, produced, require, viewed
from codegen.kernels.contraction.kernel import Contraction
from codegen.kernels.dtypes import dtype_of
from codegen.kernels.layers import Layer
from codegen.kernels.memory import Array
from codegen.kernels.operators.elementwise import applied
from codegen.kernels.operators.movement import constant_pad
from codegen.kernels.operators.pooling import max_pool, planes
from codegen.kernels.operators.products import convolution_parts
from codegen.kernels.operators.rows import rows_of
from codegen.kernels.quantized import formulas
from codegen.kernels.quantized.addition import Scaling, added
from codegen.kernels.quantized.convolution import QuantizedConvolution, as_images, by_output_channel
from codegen.kernels.quantized.filters import Filters
from codegen.kernels.quantized.rescaling import SHIFTS, Rescaling
from codegen.kernels.quantized.small_kernels import AveragePool, Products, Softmax, table_layer
from codegen.kernels.terms import Apply, Formula

_QUOTIENT = Formula("x, y: x / y if y != 0 else 0.0")


def _require_int8(*values: Window | int) -> None:
    for each in values:
        require(dtype_of(each) == "int8" if isinstance(each, Window) else -128 <= each <= 127)


def _require_scales(multiplier: Array | int, shift: Array | int) -> None:
    require(np.all(np.abs(multiplier) < 2**31) and np.isin(shift, SHIFTS).all())


def _lowers_both_layouts(name: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Also registers the `_nhwc` operator, whose input and result have the channels last."""

    def register(function: Callable[..., None]) -> Callable[..., None]:
        def nhwc(call: Call, x: Window, *others: Any) -> None:
            require(x.rank == others[-1].rank == 4)
            x, out = (each.permuted((0, 3, 1, 2)) for each in (x, others[-1]))
            function(call, x, *others[:-1], out)

        lowers(f"cortex_m::{name}_nhwc.out")(nhwc)
        return lowers(f"cortex_m::{name}.out")(function)

    return register


def _constant(call: Call, window: Window) -> Array:
    values = call.memory.values(window)
    if values is None:
        raise CannotCompile("its weights are not constants", "use --target direct")
    return values


def _convolve(
    call: Call,
    x: Window,
    weight: Window,
    bias: Window | None,
    shape: list[list[int]],
    is_transposed: bool,
    groups: int,
    others: tuple[Any, ...],
) -> None:
    """`weight` is in PyTorch's order. `others` are the arguments from `input_offset` on."""
    offset, zero_point, *scales, low, high = others[:6]
    out = others[-1]
    _require_int8(x, weight, out, -offset, zero_point, low, high)
    require(x.rank == out.rank == 4 and (x.numel or not out.numel))
    channels = out.sizes[1]
    biases, multipliers, shifts = (
        _constant(call, viewed(each, channels)).astype("int64") if each else np.zeros(channels, int)
        for each in (bias, *scales)
    )
    _require_scales(multipliers, shifts)
    rescaling = Rescaling("exact", biases, multipliers, shifts, zero_point, min(low, high), high)
    for part in (
        convolution_parts(x, weight, shape, is_transposed, groups, out) if out.numel else ()
    ):
        if part.is_empty:
            results = rescaling.results(np.zeros(channels, "int64")).astype("int8")
            call.map(part.out, call.memory.constant(results.reshape(part.out.sizes[3:])))
            continue
        weights = by_output_channel(_constant(call, part.weight.selected(0, 0)))
        kernel = QuantizedConvolution(part.kernel, Filters(weights, -offset, rescaling))
        require(kernel.has_small_offsets(part.x, part.out))
        call.run(kernel, 0, {"x": part.x}, {"out": part.out})


@_lowers_both_layouts("quantized_conv2d")
def _convolution(call: Call, x: Window, weight: Window, bias: Window | None, *others: Any) -> None:
    weight, groups = weight.permuted((0, 3, 1, 2)), x.sizes[1] // weight.sizes[3]
    _convolve(call, x, weight, bias, list(others[:3]), False, groups, others[3:])


@_lowers_both_layouts("quantized_depthwise_conv2d")
def _depthwise(call: Call, x: Window, weight: Window, bias: Window | None, *others: Any) -> None:
    weight = weight.permuted((3, 0, 1, 2))
    _convolve(call, x, weight, bias, list(others[:3]), False, x.sizes[1], others[4:])


@_lowers_both_layouts("quantized_transpose_conv2d")
def _transposed(call: Call, x: Window, weight: Window, bias: Window | None, *others: Any) -> None:
    stride, padding, _, dilation = others[:4]
    weight = weight.permuted((3, 0, 1, 2))
    _convolve(call, x, weight, bias, [stride, padding, dilation], True, 1, others[4:])


@lowers("cortex_m::quantized_linear.out")
def _linear(call: Call, x: Window, weight: Window, bias: Window | None, *others: Any) -> None:
    sums, offset, weight_offset, zero_point, multipliers, shifts, high, low, out = others
    if sums:  # An export for Helium has moved the input's offset into these.
        bias, offset = sums, 0
    _require_int8(x, weight, out, -offset, -weight_offset, zero_point, low, high)
    _require_scales(multipliers[0], shifts[0])
    (channels, depth), low = weight.sizes, min(low, high)
    require(x.sizes[-1] == depth > 0 and (not bias or dtype_of(bias) == "int32"))
    x = call.reshaped(x, 1, prod(x.sizes[:-1]), depth)
    out = call.reshaped_result(out, 1, x.sizes[1], channels)
    bias = bias and viewed(bias, channels)
    if not out.numel:
        return
    weights = call.memory.values(weight)
    biases = call.memory.values(bias) if bias else np.zeros(channels)
    # The definition adds a bias in 32 bits, but the sums for Helium in 64.
    may_differ = (
        sums and biases is not None and abs(biases.astype("int64")).max() + 2**14 * depth >= 2**31
    )
    if weights is None or biases is None or weight_offset or may_differ:
        rest = multipliers[0], shifts[0], zero_point, low, high, not sums
        kernel = Products((offset, weight_offset), *rest)
        _add_products(call, kernel, x, weight.repeated(0), bias and bias.repeated(0), out)
        return
    scale = np.full(channels, multipliers[0]), np.full(channels, shifts[0])
    rescaling = Rescaling("exact", biases.astype("int64"), *scale, zero_point, low, high)
    filters = Filters(weights.reshape(channels, 1, 1, depth), -offset, rescaling)
    call.run(
        QuantizedConvolution(Contraction(), filters),
        0,
        {"x": as_images(x)},
        {"out": as_images(out)},
    )


def _add_products(
    call: Call, kernel: Products, x: Window, y: Window, bias: Window | None, out: Window
) -> None:
    """`x` and `y` are [batch, row, depth], and `bias` is [batch, row of y]."""
    require(x.rank == y.rank == 3)
    require(x.sizes[2] == y.sizes[2] > 0 and out.sizes == (*x.sizes[:2], y.sizes[1]))
    x, y = (each if each.strides[2] == 1 else call.copied(each) for each in (x, y))
    call.run(kernel, 1, {"x": x, "y": y, "bias": bias}, {"out": out})


@lowers("cortex_m::quantized_batch_matmul.out")
def _batch_matmul(call: Call, x: Window, x_offset: int, y: Window, *others: Any) -> None:
    y_offset, zero_point, multiplier, shift, _, out = others
    _require_int8(x, y, out, -x_offset, -y_offset, zero_point)
    _require_scales(multiplier, shift)
    _add_products(
        call, Products((x_offset, y_offset), multiplier, shift, zero_point), x, y, None, out
    )


@lowers("cortex_m::quantized_add.out")
def _add(call: Call, *arguments: Any) -> None:
    x, y, (low, high, out) = arguments[0], arguments[4], arguments[11:]
    scalings = [Scaling(*arguments[start : start + 3]) for start in (1, 5, 8)]
    _require_int8(x, y, out, low, high, *(each.zero_point for each in scalings))
    for each in scalings:
        _require_scales(each.multiplier, each.shift)
    call.map(out, added(x, y, scalings, min(low, high), high))


@lowers("cortex_m::quantized_mul.out")
def _multiply(call: Call, x: Window, x_zero: int, y: Window, y_zero: int, *others: Any) -> None:
    zero_point, multiplier, shift, out = others
    _require_int8(x, y, out, zero_point)
    require(max(abs(x_zero), abs(y_zero)) < 2**30)  # A hardswish moves its + 3 into one of them.
    _require_scales(multiplier, shift)
    product = Apply(formulas.PRODUCT, (x, x_zero, y, y_zero), "int32")
    scaled = formulas.requantized(product, multiplier, shift)
    call.map(out, Apply(formulas.CLAMPED, (scaled, zero_point, -128, 127), "int8"))


@lowers("cortex_m::quantized_div.out")
def _divide(call: Call, x: Window, x_zero: int, y: Window, y_zero: int, *others: Any) -> None:
    zero_point, scale, out = others
    require(dtype_of(x) == dtype_of(y) == dtype_of(out) in ("int8", "int16"))
    centred = (Apply(formulas.CENTRED, each, "float32") for each in ((x, x_zero), (y, y_zero)))
    steps = applied("mul.out", "float32", Apply(_QUOTIENT, tuple(centred), "float32"), scale)
    limits = np.iinfo(dtype_of(out))
    call.map(out, formulas.quantized(steps, zero_point, limits.min, limits.max, dtype_of(out)))


@lowers("cortex_m::quantized_activation.out")
def _activation(call: Call, x: Window, table: Window, out: Window) -> None:
    _require_int8(x, table, out)
    call.add(table_layer(x, call.reshaped(table, 256), -128, out))


def _extreme(name: str, call: Call, x: Window, y: Window, out: Window) -> None:
    y = viewed(y) if y.numel == 1 else y
    call.map(out, applied(name, dtype_of(out), x, y))


lowers("cortex_m::minimum.out")(partial(_extreme, "minimum.out"))
lowers("cortex_m::maximum.out")(partial(_extreme, "maximum.out"))


@lowers("cortex_m::softmax.out")
def _softmax(call: Call, x: Window, dimension: int, zero_point: int, *others: Any) -> None:
    out_zero_point, multiplier, shift, _, out = others
    _require_int8(x, out, zero_point)
    _require_scales(multiplier, shift)
    require(out_zero_point == -128 and multiplier > 0 and x.sizes == out.sizes)
    x, out = rows_of(dimension, x, out)
    scale = float(np.float32(multiplier * 2.0 ** (shift - 31 - 26)))
    call.add(Layer(Softmax(zero_point, scale), {"x": x, "out": out}, x.rank - 1))


@lowers("cortex_m::pad.out")
def _pad(call: Call, x: Window, before: list[int], after: list[int], *others: Any) -> None:
    """The paddings are for four dimensions, in the order of the input's memory."""
    value, out = others
    require(len(before) == len(after) == 4 >= x.rank)
    is_channels_last = x.rank == 4 and (
        x.sizes[1] == 1 or x.sizes[2:] == (1, 1) or x.tensor.dim_order[:2] == (0, 2)
    )
    order = (2, 1, 3, 0) if is_channels_last else (3, 2, 1, 0)[: x.rank]
    added_sizes = (
        size + before[n] + after[n] for size, n in zip(x.sizes[::-1], order, strict=True)
    )
    require(out.sizes[::-1] == tuple(added_sizes))
    constant_pad(call, x, [each[n] for n in order for each in (before, after)], value, out)


@_lowers_both_layouts("quantized_avg_pool2d")
def _average_pool(call: Call, x: Window, *others: Any) -> None:
    *shape, _, zero_point, multiplier, shift, _, out = others
    size, stride, padding = map(pair, shape)
    _require_int8(x, out, zero_point)
    _require_scales(multiplier, shift)
    for n in (0, 1):  # Each window must have an element.
        last = (out.sizes[n - 2] - 1) * stride[n] - padding[n]
        require(0 <= padding[n] < size[n] and stride[n] > 0 and last < x.sizes[n - 2] > 0)
        require(max(size[n], stride[n]) < 2**30)
    scale = float(np.float32(multiplier * 2.0 ** (shift - 31)))
    call.run(
        AveragePool(size, stride, padding, zero_point, scale), x.rank - 2, {"x": x}, {"out": out}
    )


@_lowers_both_layouts("quantized_max_pool2d")
def _max_pool(call: Call, x: Window, *others: Any) -> None:
    *shape, _, zero_point, out_zero_point, low, high, out = others
    _require_int8(x, out, low, high)
    require(zero_point == out_zero_point)
    batch, (x, out) = planes(x, out)
    constants: dict[str, Any] = dict(
        zip(("size", "stride", "pad", "gap"), map(pair, shape), strict=True)
    )
    term = Apply(formulas.CLAMPED, (produced(out), 0, low, high), "int8")
    call.run(max_pool, batch, {"x": x}, {"out": out}, term, least=-128, **constants)
