"""Turns a float convolution or matrix product of dequantized operands into an integer one."""

from dataclasses import replace

import numpy as np

from codegen.graph.windows import Window
from codegen.kernels import terms
from codegen.kernels.calls import viewed
from codegen.kernels.contraction.kernel import Contraction
from codegen.kernels.dtypes import dtype_of
from codegen.kernels.layers import CLONE, Layer, Map
from codegen.kernels.memory import Memory
from codegen.kernels.passes.affine import Quantizer, quantizer
from codegen.kernels.passes.dequantized import Activations, Dequantized
from codegen.kernels.quantized import formulas
from codegen.kernels.quantized.convolution import QuantizedConvolution, by_output_channel
from codegen.kernels.quantized.filters import Filters
from codegen.kernels.quantized.rescaling import Rescaling, fixed_point
from codegen.kernels.quantized.small_kernels import Products
from codegen.kernels.terms import Apply, Produced, Term
from codegen.model.schema import OperatorName

_SUMS = Produced("float32")


class _Replacement:
    """The maps before and after the integer layer. Its own operands are int8."""

    def __init__(self, layer: Layer, memory: Memory) -> None:
        self._layer, self._memory = layer, memory
        self._before: list[Layer] = []
        self._after: list[Layer] = []

    def operand(self, x: Activations, needs_adjacent: bool) -> tuple[Window, int]:
        """Returns int8 elements and their zero point. The last stride may have to be 1."""
        ints, change = x.ints, 128 * (dtype_of(x.ints) == "uint8")
        if change or (needs_adjacent and ints.strides[-1] != 1 < ints.sizes[-1]):
            term = Apply(formulas.CENTRED, (ints, change), "int8") if change else ints
            ints = self._memory.scratch(ints.sizes, "int8")
            self._before.append(_map(ints, term, (CLONE,)))
        return ints, x.zero_point - change

    def result(self, rounding: Quantizer | None) -> tuple[Window, list[int]]:
        """Returns where the integer layer writes, with its zero point and bounds."""
        layer, out = self._layer, self._layer.out
        change = 128 * (dtype_of(out) == "uint8")
        if change if rounding else layer.term is not None:
            out = self._memory.scratch(out.sizes, "int8" if rounding else "float32")
            term = terms.with_produced(layer.term, out)
            term = Apply(formulas.CENTRED, (out, -change), "uint8") if rounding else term
            self._after.append(
                _map(
                    layer.out,
                    term,
                    (CLONE,) if rounding else layer.operators[1:] or layer.operators,
                )
            )
        return out, [each - change for each in rounding[1:]] if rounding else []

    def around(self, layer: Layer) -> list[Layer]:
        return [*self._before, replace(layer, operators=self._layer.operators), *self._after]


def _map(out: Window, term: Term, operators: tuple[OperatorName, ...]) -> Layer:
    return Layer(Map(), {"out": out}, out.rank, term=term, operators=operators)


def integer_product(
    layer: Layer, shape: Contraction, x: Activations, dequantized: Dequantized, memory: Memory
) -> list[Layer] | None:
    """Returns None if the layer must stay in floats."""
    rounding, weight = quantizer(layer.term), layer.operands["weight"]
    factors = rounding.steps.factors if rounding else {}
    is_rising = list(factors) == [_SUMS] and factors[_SUMS] > 0
    rounding = rounding if is_rising and dtype_of(layer.out) in ("int8", "uint8") else None
    new = _Replacement(layer, memory)
    if not (x.ints.numel and weight.numel):
        return None
    if y := dequantized.activations(weight):
        is_plain = shape == Contraction() and {*weight.sizes[1:4], x.ints.sizes[1]} == {1}
        if not is_plain or not rounding or rounding.steps.constant or "bias" in layer.operands:
            return None
        return _products(x, y, rounding, new)
    found = dequantized.weights(weight.selected(0, 0))
    bias = memory.values(layer.operands["bias"]) if "bias" in layer.operands else np.zeros(1)
    if not found or bias is None or (weight.strides[0] and weight.sizes[0] > 1):
        return None
    weights, scales = map(by_output_channel, found)
    is_regular = (scales == scales[:, :1, :1, :1]).all() and (
        weights == weights.astype("int8")
    ).all()
    scale = scales[:, 0, 0, 0].astype("float64") * x.scale
    with np.errstate(all="ignore"):
        start = rounding.steps.constant / factors[_SUMS] if rounding else 0
        bias = (bias.astype("float64").ravel() + start) / scale
        scale *= factors[_SUMS] if rounding else 1
    if not (is_regular and (abs(bias) < 1e30).all() and ((scale > 1e-30) & (scale < 1e30)).all()):
        return None
    if 255 * abs(weights).sum((1, 2, 3), dtype="float64").max() >= 2**31:
        return None
    ints, zero_point = new.operand(x, needs_adjacent=not shape.is_depthwise)
    out, bounds = new.result(rounding)
    rescaling = Rescaling("nearest" if rounding else "float", bias, *fixed_point(scale), *bounds)
    kernel = QuantizedConvolution(shape, Filters(weights.astype("int8"), zero_point, rescaling))
    if not kernel.has_small_offsets(ints, out):
        return None
    return new.around(Layer(kernel, {"x": ints, "out": out}, 0))


def _products(
    x: Activations, y: Activations, rounding: Quantizer, new: _Replacement
) -> list[Layer] | None:
    (batch, _, rows, _, depth), columns = x.ints.sizes, y.ints.sizes[-1]
    scale = x.scale * y.scale * rounding.steps.factors[_SUMS]
    if scale < 1e-18 or 255 * 255 * depth * max(scale, 1) >= 2**31 - 256:
        return None
    x = x._replace(ints=viewed(x.ints, batch, rows, depth))
    y = y._replace(ints=viewed(y.ints, batch, depth, columns).permuted((0, 2, 1)))
    (first, x_zero), (second, y_zero) = (new.operand(each, True) for each in (x, y))
    out, (zero_point, low, high) = new.result(rounding)
    multiplier, shift = map(int, fixed_point(scale))
    kernel = Products((-x_zero, -y_zero), multiplier, shift, zero_point, low, high)
    operands = {"x": first, "y": second, "out": viewed(out, batch, rows, columns)}
    return new.around(Layer(kernel, operands, 1))
