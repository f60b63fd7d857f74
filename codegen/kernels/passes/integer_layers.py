"""Turns the float layers between a dequantize and a quantize into integer layers.

Each result is within one step of what the floats give. Other layers stay as they are.
"""

from collections.abc import Sequence, Set
from dataclasses import replace
from math import prod

import numpy as np

from codegen.graph.values import Buffer, Storage
from codegen.graph.windows import Window
from codegen.kernels import terms
from codegen.kernels.contraction.kernel import Contraction
from codegen.kernels.dtypes import dtype_of
from codegen.kernels.layers import CLONE, Layer, MacroKernel, Map
from codegen.kernels.memory import Array, Memory
from codegen.kernels.operators.indexing import Take
from codegen.kernels.operators.pooling import adaptive_pool, average_pool, max_pool
from codegen.kernels.operators.reductions import total
from codegen.kernels.passes.affine import in_integers
from codegen.kernels.passes.dequantized import Activations, Dequantized
from codegen.kernels.passes.fusion import fused
from codegen.kernels.passes.integer_products import integer_product
from codegen.kernels.quantized import formulas
from codegen.kernels.quantized.evaluation import evaluated
from codegen.kernels.quantized.small_kernels import table_layer
from codegen.kernels.terms import Apply, Produced, Term


def with_integer_layers(
    layers: Sequence[Layer], memory: Memory, outputs: Set[Buffer]
) -> Sequence[Layer]:
    applied = (each for layer in layers for each in terms.formulas_in(layer.term))
    if all(each.formula != formulas.DEQUANTIZED for each in applied):
        return layers
    layers = fused(layers, memory, outputs, is_last=_quantizes)
    layers = _with_quantized_parts(layers, memory, outputs)
    dequantized, result = Dequantized(layers, memory, outputs), []
    for position, original in enumerate(layers):
        for layer in dequantized.visit(original, position):
            for each in _on_ints(layer, dequantized, memory):
                result.append(_without_floats(each, memory))
    return result


def _quantizes(layer: Layer) -> bool:
    rounding = (formulas.QUANTIZED, formulas.ROUNDED)
    return isinstance(layer.term, Apply) and layer.term.formula in rounding


def _with_quantized_parts(layers: list[Layer], memory: Memory, outputs: Set[Buffer]) -> list[Layer]:
    """Moves a quantize into each layer that writes a part of its operand, as for a `cat`."""
    users: dict[Buffer, list[int]] = {}
    for position, layer in enumerate(layers):
        for window in (*layer.read, *layer.written):
            users.setdefault(memory.buffer(window), []).append(position)
    for position, layer in enumerate(layers):
        if not (isinstance(layer.kernel, Map) and _quantizes(layer) and len(layer.read) == 1):
            continue
        buffer = memory.buffer(floats := layer.read[0])
        *writers, last = users.get(buffer, [-1])
        if buffer.storage is not Storage.TEMPORARY or buffer in outputs or last != position:
            continue
        is_whole = memory.fills_buffer(floats) and floats.tensor.nbytes == buffer.size
        if not (writers and is_whole and dtype_of(floats) == "float32"):
            continue
        if not all(_only_stores(layers[each], floats, memory) for each in writers):
            continue
        ints = memory.scratch_like(floats.tensor, dtype_of(layer.out))
        for each in writers:
            part = layers[each]
            value = Produced(dtype_of(floats)) if part.term is None else part.term
            layers[each] = replace(
                part,
                operands={**part.operands, "out": memory.mirrored(part.out, ints)},
                term=terms.with_windows(layer.term, {floats: value}.__getitem__),
                operators=(*part.operators, *layer.operators),
            )
        layers[position] = replace(layer, term=memory.mirrored(floats, ints), operators=(CLONE,))
    return layers


def _only_stores(layer: Layer, floats: Window, memory: Memory) -> bool:
    if not layer.kernel.is_fusable or dtype_of(layer.out) != dtype_of(floats):
        return False
    touching = [w for w in (*layer.read, *layer.written) if memory.overlap(w, floats)]
    return touching == [layer.out]


def _on_ints(layer: Layer, dequantized: Dequantized, memory: Memory) -> list[Layer]:
    """Lets the layer's kernel and its term read the ints behind their operands."""

    def behind(window: Window) -> Term:
        found = dequantized.activations(window)
        return found.of(found.ints) if found else window

    layer = replace(layer, term=terms.with_windows(layer.term, behind))
    x = dequantized.activations(layer.operands["x"]) if "x" in layer.operands else None
    if x and isinstance(layer.kernel, Contraction):
        return integer_product(layer, layer.kernel, x, dequantized, memory) or [layer]
    if x and isinstance(layer.kernel, Take):
        term = terms.with_produced(layer.term, x.of(Produced(dtype_of(x.ints))))
        return [
            replace(layer, operands={**layer.operands, "x": x.ints}, term=in_integers(term, 255))
        ]
    if x and isinstance(layer.kernel, MacroKernel) and layer.kernel.is_fusable:
        return [_pooling(layer, layer.kernel, x)]
    return [layer]


def _pooling(layer: Layer, kernel: MacroKernel, x: Activations) -> Layer:
    count, largest = prod(x.ints.sizes[layer.batch :]), 0
    changed: dict[str, int]
    if kernel.macro is total and count < 2**23:
        value = formulas.dequantized(Produced("int32"), x.scale, count * x.zero_point)
        changed, largest = {"zero": 0}, 255 * count
    elif kernel.macro is max_pool:
        value = x.of(Produced(dtype_of(x.ints)))
        changed, largest = {"least": -128}, 255
    elif kernel.macro in (average_pool, adaptive_pool) and prod(x.ints.sizes[-3:-1]) < 2**23:
        value = formulas.dequantized(Produced("float32"), x.scale, 0)
        changed = {"zero_point": x.zero_point}
    else:
        return layer
    term = terms.with_produced(layer.term, value)
    kernel = replace(kernel, constants=tuple((dict(kernel.constants) | changed).items()))
    operands = {**layer.operands, "x": x.ints}
    return replace(layer, kernel=kernel, operands=operands, term=in_integers(term, largest))


def _constant_result(layer: Layer, memory: Memory) -> Array | None:
    """Returns the result of a map that reads only constants, without the repeats."""

    def once(leaf: Window | Produced) -> Array | None:
        values = memory.values(leaf) if isinstance(leaf, Window) else None
        if values is None:
            return None
        return values[tuple(slice(None if stride else 1) for stride in values.strides)]

    return evaluated(layer.term, once) if layer.read else None


def _without_floats(layer: Layer, memory: Memory) -> Layer:
    """Turns a map that quantizes into a number, a copy, a clamp, a weighted sum or a table."""
    if not (isinstance(layer.kernel, Map) and _quantizes(layer)):
        return layer
    if (values := _constant_result(layer, memory)) is not None:
        return replace(layer, term=memory.constant(values).broadcast(layer.out.sizes))
    x, dtype = layer.read[0] if layer.read else None, dtype_of(layer.out)
    if layer.read[1:] or (x and dtype_of(x) not in ("int8", "uint8")):
        return replace(layer, term=in_integers(layer.term, 0))
    first = -128 if x and dtype_of(x) == "int8" else 0
    inputs: Array = np.arange(first, first + 256)
    table = evaluated(layer.term, lambda _: inputs)
    if table is None:
        return layer
    low, high = int(table.min()), int(table.max())
    if not x or low == high:
        return replace(layer, term=terms.converted(low, dtype))
    if (table == inputs).all():
        return replace(layer, term=terms.converted(x, dtype))
    if (table == inputs.clip(low, high)).all():
        return replace(layer, term=Apply(formulas.CLAMPED, (x, 0, low, high), dtype))
    return replace(
        table_layer(x, memory.constant(table), first, layer.out), operators=layer.operators
    )
