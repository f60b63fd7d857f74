"""Convolutions and matrix products, each of which becomes one or more contractions."""

from collections.abc import Iterator, Sequence
from itertools import product
from math import gcd, prod
from typing import Any, NamedTuple

from codegen.graph.refusals import CannotCompile
from codegen.graph.windows import Window
from codegen.kernels.calls import Call, lowers, pair, produced, require, viewed
from codegen.kernels.contraction.kernel import Contraction
from codegen.kernels.dtypes import Number, dtype_of
from codegen.kernels.operators.elementwise import applied
from codegen.kernels.terms import Term, with_windows


def _contract(
    call: Call,
    kernel: Contraction,
    inputs: dict[str, Window | None],
    out: Window,
    term: Term = None,
) -> None:
    given = [each for each in inputs.values() if each]
    require({dtype_of(each) for each in given} == {dtype_of(out)} and dtype_of(out) != "bool")
    call.run(kernel, 0, inputs, {"out": out}, term)


def _product(
    call: Call, x: Window, weight: Window, bias: Window | None, out: Window, term: Term = None
) -> None:
    """Multiplies batches of matrices, as a 1x1 convolution of images with one row."""
    (batch, rows, depth), columns = x.sizes, weight.sizes[-1]
    require(weight.sizes == (batch, depth, columns) and out.sizes == (batch, rows, columns))
    inputs = {
        "x": viewed(x, batch, 1, rows, 1, depth),
        "weight": viewed(weight, batch, 1, 1, 1, depth, columns),
        "bias": bias and viewed(bias, 1, columns),
    }
    sizes = batch, 1, rows, 1, columns
    term = with_windows(term, lambda each: viewed(each.broadcast(out.sizes), *sizes))
    _contract(call, Contraction(), inputs, viewed(out, *sizes), term)


@lowers("bmm.out")
def _bmm(call: Call, x: Window, weight: Window, out: Window) -> None:
    _product(call, x, weight, None, out)


@lowers("mm.out")
def _mm(call: Call, x: Window, weight: Window, out: Window) -> None:
    _product(call, x.repeated(0), weight.repeated(0), None, out.repeated(0))


@lowers("addmm.out")
def _addmm(
    call: Call, bias: Window, x: Window, weight: Window, beta: Number, alpha: Number, out: Window
) -> None:
    bias, dtype = bias.broadcast(out.sizes), dtype_of(out)
    x, weight, out = (each.repeated(0) for each in (x, weight, out))
    if alpha == beta == 1 and bias.numel and not bias.strides[0]:
        _product(call, x, weight, bias.selected(0, 0), out)
        return
    term: Term = applied("mul.out", dtype, produced(out), alpha)
    # With a beta of 0, PyTorch ignores even a NaN in the bias.
    _product(
        call, x, weight, None, out, applied("add.out", dtype, term, bias, beta) if beta else term
    )


@lowers("linear.out")
def _linear(call: Call, x: Window, weight: Window, bias: Window | None, out: Window) -> None:
    weight = weight if weight.rank > 1 else weight.repeated(0)
    rows, (columns, depth) = prod(x.sizes[:-1]), weight.sizes
    x, out = call.reshaped(x, rows, depth), call.reshaped_result(out, rows, columns)
    if bias:
        _addmm(call, bias, x, weight.permuted((1, 0)), 1, 1, out)
    else:
        _mm(call, x, weight.permuted((1, 0)), out)


@lowers("convolution.out")
def _convolution(call: Call, x: Window, weight: Window, bias: Window | None, *others: Any) -> None:
    *shape, is_transposed, _, groups, out = others
    if x.rank == 5:
        raise CannotCompile(
            "it is a convolution in three dimensions", "write it as a Python kernel"
        )
    for part in convolution_parts(x, weight, shape, is_transposed, groups, out):
        own_bias = bias and viewed(bias, *part.out.sizes[3:])
        if part.is_empty:
            call.map(part.out, own_bias or 0)
        else:
            inputs = {"x": part.x, "weight": part.weight, "bias": own_bias}
            _contract(call, part.kernel, inputs, part.out)


class Part(NamedTuple):
    """A contraction with its operands."""

    kernel: Contraction
    x: Window
    weight: Window
    out: Window
    is_empty: bool = False  # Whether no input reaches these results.


def convolution_parts(
    x: Window,
    weight: Window,
    shape: Sequence[Sequence[int]],
    is_transposed: bool,
    groups: int,
    out: Window,
) -> Iterator[Part]:
    """The tensors are as PyTorch has them. `shape` is the stride, the padding and the dilation."""
    stride, padding, dilation = map(pair, shape)
    if x.rank == 3:
        x, weight, out = (each.repeated(2) for each in (x, weight, out))
        stride, padding, dilation = (1, stride[1]), (0, padding[1]), (1, dilation[1])
    require(x.sizes[0] == out.sizes[0] and min(*stride, *dilation) > 0 <= min(padding))
    inputs, outputs = x.sizes[1] // groups, out.sizes[1] // groups
    order = (inputs, outputs) if is_transposed else (outputs, inputs)
    weight = viewed(weight, groups, *order, *weight.sizes[2:])
    weight = weight.permuted((0, 3, 4, 1, 2) if is_transposed else (0, 3, 4, 2, 1))
    is_depthwise = inputs == outputs == 1 < groups
    if is_depthwise:  # The groups become the channels of one group.
        weight, groups = weight.permuted((4, 1, 2, 3, 0)), 1
    x, out = (
        viewed(each.moved_last(1), each.sizes[0], *each.sizes[2:], groups, each.sizes[1] // groups)
        for each in (x, out)
    )
    weight = weight.repeated(0, x.sizes[0])
    if not is_transposed:
        yield Part(Contraction(stride, padding, dilation, is_depthwise), x, weight, out)
        return
    sizes = zip(out.sizes[1:3], weight.sizes[2:4], stride, padding, dilation, strict=True)
    for phases in product(*(_phases(*each) for each in sizes)):
        source, taps, target = x, weight, out
        for d, phase in enumerate(phases, 1):
            source = source.sliced(d, range(max(0, -phase.padding), x.sizes[d]))
            taps, target = taps.sliced(d + 1, phase.taps), target.sliced(d, phase.results)
        rows, columns = phases
        padding = max(0, rows.padding), max(0, columns.padding)
        kernel = Contraction((1, 1), padding, (rows.dilation, columns.dilation), is_depthwise)
        yield Part(kernel, source, taps, target, not (taps.numel and source.numel))


class _Phase(NamedTuple):
    """Every `stride`-th result of a transposed convolution, which an ordinary one computes."""

    results: range
    taps: range
    padding: int  # If negative, that many inputs are skipped.
    dilation: int


def _phases(results: int, taps: int, stride: int, padding: int, dilation: int) -> list[_Phase]:
    """Tap `k` carries input `i` to result `i * stride + k * dilation - padding`."""
    found, common = [], gcd(stride, dilation)
    for first in range(min(stride, results)):
        used = [k for k in range(taps) if (first + padding - k * dilation) % stride == 0]
        last = max(used, default=-1)
        before = (last * dilation - first - padding) // stride
        backwards = range(last, -1, -stride // common)
        found.append(_Phase(range(first, results, stride), backwards, before, dilation // common))
    return found
