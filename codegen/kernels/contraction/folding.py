"""Moves a batch norm into the weights and the bias of the contraction before it."""

from dataclasses import replace

import numpy as np

from codegen.graph.windows import Window
from codegen.kernels import terms
from codegen.kernels.calls import viewed
from codegen.kernels.dtypes import dtype_of
from codegen.kernels.layers import Layer
from codegen.kernels.memory import Array, Memory
from codegen.kernels.terms import Apply, Produced, Term


def with_folded_scale(layer: Layer, memory: Memory) -> Layer:
    """Returns the layer unchanged unless a constant, finite scale directly follows its sums."""
    applied = [each for each in terms.parts_of(layer.term) if isinstance(each, Apply)]
    users = [each for each in applied if any(isinstance(x, Produced) for x in each.operands)]
    if len(users) != 1 or users[0].formula != terms.SCALE_AND_SHIFT:
        return layer
    sums, *factors = users[0].operands
    scale, shift = (_per_channel(each, memory) for each in factors)
    given, dtype = layer.operands["weight"], dtype_of(layer.operands["weight"])
    weight = None if given.strides[0] else memory.values(given.selected(0, 0))
    bias = memory.values(layer.operands["bias"]) if "bias" in layer.operands else np.zeros(())
    if weight is None or bias is None or scale is None or shift is None:
        return layer
    with np.errstate(all="ignore"):
        weight = weight * np.expand_dims(scale, (1, 2, 3))
        bias = np.broadcast_to(bias * scale + shift, layer.out.sizes[3:]).astype(dtype)
    if not (np.isfinite(weight).all() and np.isfinite(bias).all()):
        return layer
    folded = memory.constant(weight.astype(dtype, copy=False)).repeated(0, given.sizes[0])
    operands = {**layer.operands, "weight": folded, "bias": memory.constant(bias, "bias")}

    return replace(layer, operands=operands, term=terms.with_part(layer.term, users[0], sums))


def _per_channel(term: Term, memory: Memory) -> Array | None:
    """Returns a constant as [group, output channel], or None if it also varies with the pixel."""
    if isinstance(term, Apply) and not term.formula and isinstance(term.operands[0], float):
        return np.full((1, 1), term.operands[0], term.dtype)
    if not isinstance(term, Window) or any(term.broadcast(term.sizes).strides[:3]):
        return None
    return memory.values(viewed(term.selected(0, 0).selected(0, 0).selected(0, 0), *term.sizes[3:]))
