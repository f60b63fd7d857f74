"""The conversions between floats and quantized ints."""

from typing import Any

import numpy as np

from codegen.graph.windows import Window
from codegen.kernels.calls import Call, axis, lowers, require, require_floats, viewed
from codegen.kernels.dtypes import dtype_of, kind_of
from codegen.kernels.operators.elementwise import applied
from codegen.kernels.operators.indexing import along
from codegen.kernels.quantized import formulas
from codegen.kernels.terms import Apply, Term, converted


def _in_both(name: str) -> str:
    return f"quantized_decomposed::{name}.out cortex_m::{name}.out"


def _check(floats: Window, ints: Window) -> None:
    require_floats(floats)
    require(kind_of(dtype_of(ints)) == "int" and floats.sizes == ints.sizes)


def _quantize(
    call: Call, x: Window, inverse: Term, dtype: str, zero: Term, low: int, high: int, out: Window
) -> None:
    _check(x, out)
    limits = np.iinfo(dtype_of(out))
    require(limits.min <= low <= high <= limits.max)
    steps = Apply(formulas.IN_STEPS, (converted(x, dtype), converted(inverse, dtype)), dtype)
    call.map(out, formulas.quantized(steps, zero, low, high, dtype_of(out)))


@lowers(_in_both("quantize_per_tensor"))
def _quantize_per_tensor(
    call: Call, x: Window, scale: float, zero_point: int, low: int, high: int, _: int, out: Window
) -> None:
    _quantize(call, x, 1 / scale, "float32", zero_point, low, high, out)


@lowers(_in_both("dequantize_per_tensor"))
def _dequantize_per_tensor(
    call: Call, x: Window, scale: float, zero_point: int, *others: Window
) -> None:
    _check(others[-1], x)
    call.map(others[-1], formulas.dequantized(x, scale, zero_point))


def _per_channel(values: Window, dimension: int, x: Window) -> Window:
    dimension = axis(dimension, x.rank)
    return along(viewed(values, x.sizes[dimension]), dimension, x.rank)


@lowers("quantized_decomposed::quantize_per_channel.out")
def _quantize_per_channel(
    call: Call, x: Window, scales: Window, zeros: Window, dimension: int, *others: Any
) -> None:
    low, high, _, out = others
    require_floats(scales)
    scales, zeros = (_per_channel(each, dimension, x) for each in (scales, zeros))
    inverse = applied("reciprocal.out", dtype_of(scales), scales)
    _quantize(call, x, inverse, dtype_of(scales), zeros, low, high, out)


@lowers("quantized_decomposed::dequantize_per_channel.out")
def _dequantize_per_channel(
    call: Call, x: Window, scales: Window, zeros: Window | None, dimension: int, *others: Window
) -> None:
    _check(others[-1], x)
    require_floats(scales)
    zero_point = _per_channel(zeros, dimension, x) if zeros else 0
    scales = _per_channel(scales, dimension, x)
    call.map(others[-1], formulas.dequantized(x, scales, zero_point, dtype_of(scales)))
