"""Softmax, and the norms: batch, instance, layer and group."""

import math
from functools import partial
from typing import Any

import numpy as np

from codegen.graph.refusals import CannotCompile
from codegen.graph.windows import Window
from codegen.kernels.calls import Call, lowers, produced, require, require_floats, viewed
from codegen.kernels.dtypes import dtype_of
from codegen.kernels.layers import Layer, MacroKernel
from codegen.kernels.operators.elementwise import applied
from codegen.kernels.operators.indexing import along
from codegen.kernels.operators.reductions import moments
from codegen.kernels.operators.rows import rows_of
from codegen.kernels.terms import SCALE_AND_SHIFT, Apply, Term
from codegen.lang.frontend.tensor_types import Tensor
from codegen.lang.frontend.values import macro

_LONG_ROW = 256


@macro
def softmax(x: Tensor, out: Tensor, is_log: bool) -> None:
    """A NaN is skipped by `max`, but then makes the sum NaN."""
    top = -math.inf
    for i in range(len(x)):
        top = max(top, x[i])
    total = 0.0
    for start in range(0, len(x), _LONG_ROW):
        part = 0.0
        for i in range(start, min(start + _LONG_ROW, len(x))):
            power = math.exp(x[i] - top)
            part += power
            if not is_log:
                out[i] = power
        total += part
    scale = math.log(total) if is_log else 1 / total
    for i in range(len(x)):
        out[i] = x[i] - top - scale if is_log else out[i] * scale


def _softmax(is_log: bool, call: Call, x: Window, dimension: int, _: bool, out: Window) -> None:
    require_floats(x, out)
    require(x.sizes == out.sizes)
    x, out = rows_of(dimension, x, out)
    kernel = MacroKernel(softmax, (("is_log", is_log),), is_log, may_overwrite="x")
    call.add(Layer(kernel, {"x": x, "out": out}, x.rank - 1))


lowers("_softmax.out")(partial(_softmax, False))
lowers("_log_softmax.out")(partial(_softmax, True))


@macro
def normalise(x: Tensor, out: Tensor, means: Any, scales: Any, eps: float) -> None:
    centre, squares = moments(x)
    scale = 1 / math.sqrt(squares / float(x.shape[0] * x.shape[1]) + eps)
    for row in range(x.shape[0]):
        for i in range(x.shape[1]):
            out[row, i] = (x[row, i] - centre) * scale
    if means is not None:
        means[()] = centre
    if scales is not None:
        scales[()] = scale


def _normalise(
    call: Call, x: Window, affine: list[Window | None], eps: float, results: list[Window]
) -> None:
    """Normalises over the last two dimensions. `affine` is the weight and the bias."""
    require_floats(x, *results)
    out, batch = results[0], x.sizes[:-2]
    term: Term = produced(out)
    if affine[0]:
        term = applied("mul.out", dtype_of(out), term, affine[0].broadcast(out.sizes))
    if affine[1]:
        term = applied("add.out", dtype_of(out), term, affine[1].broadcast(out.sizes), 1)
    statistics = zip(("means", "scales"), map(call.if_needed, results[1:]), strict=True)
    written = {"out": out} | {name: viewed(each, *batch) for name, each in statistics if each}
    kernel = MacroKernel(normalise, (("eps", eps),), may_overwrite="x")
    call.add(Layer(kernel, {"x": x, **written}, len(batch), tuple(written), term=term))


@lowers("native_layer_norm.out")
def _layer_norm(call: Call, x: Window, shape: list[int], *others: Any) -> None:
    weight, bias, eps, out, *statistics = others
    sizes = (*x.sizes[: x.rank - len(shape)], 1, math.prod(shape))
    affine = [each and call.reshaped(each, sizes[-1]) for each in (weight, bias)]
    out = call.reshaped_result(out, *sizes)
    _normalise(call, call.reshaped(x, *sizes), affine, eps, [out, *statistics])


@lowers("native_group_norm.out")
def _group_norm(
    call: Call, x: Window, weight: Window | None, bias: Window | None, *others: Any
) -> None:
    images, channels, pixels, groups, eps, out, *statistics = others
    sizes = images, groups, channels // groups, pixels
    affine = [each and viewed(each, *sizes[1:3], 1) for each in (weight, bias)]
    out = call.reshaped_result(out, *sizes)
    _normalise(call, call.reshaped(x, *sizes), affine, eps, [out, *statistics])


@lowers("_native_batch_norm_legit.no_stats_out")
def _batch_norm_without_statistics(call: Call, x: Window, *others: Any) -> None:
    weight, bias, _, _, eps, out, *statistics = others
    sizes = (*x.sizes[:2], math.prod(x.sizes[2:]))
    x, out = call.reshaped(x, *sizes), call.reshaped_result(out, *sizes)
    affine = [each and viewed(each, sizes[1], 1, 1) for each in (weight, bias)]
    _normalise(call, x.moved_last(0, 2), affine, eps, [out.moved_last(0, 2), *statistics])


@lowers("_native_batch_norm_legit.out")
def _batch_norm_in_either_mode(call: Call, *arguments: Any) -> None:
    if arguments[5]:
        hint = "call eval() on the model before exporting"
        raise CannotCompile("it updates its statistics, as in training", hint)
    _batch_norm(call, *arguments[:5], *arguments[6:])


@lowers("_native_batch_norm_legit_no_training.out")
def _batch_norm(call: Call, x: Window, *others: Any) -> None:
    """Computes `x * scale + shift`, with a scale and a shift for each channel."""
    *given, _, eps, out, saved_mean, saved_scale = others
    require_floats(x, out)
    dtype, channels = dtype_of(out), x.sizes[1]
    given = [each and viewed(each, channels) for each in given]
    known = [call.memory.values(each) for each in given if each]
    if all(each is not None for each in known):
        values = iter(known)
        weight, bias, centre, variance = (
            np.asarray(next(values) if each else default, "float64")
            for each, default in zip(given, (1, 0, 0, 0), strict=True)
        )
        with np.errstate(all="ignore"):
            factors = weight / np.sqrt(variance + eps)
            pair = factors.astype(dtype), (bias - centre * factors).astype(dtype)
        scale, shift = map(call.memory.constant, pair)
    else:
        scale, shift = (call.memory.scratch([channels], dtype) for _ in range(2))
        root = applied("sqrt.out", dtype, applied("add.out", dtype, given[3], eps, 1))
        call.map(scale, applied("div.out", dtype, given[0] or 1, root))
        call.map(
            shift,
            applied("sub.out", dtype, given[1] or 0, applied("mul.out", dtype, given[2], scale), 1),
        )
    scale, shift = (along(each, 1, x.rank) for each in (scale, shift))
    call.map(out, Apply(SCALE_AND_SHIFT, (x, scale, shift), dtype))
    for unused in filter(None, map(call.if_needed, (saved_mean, saved_scale))):
        call.map(unused, 0)
