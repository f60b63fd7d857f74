"""Builds the IR of one layer: the loops over its batch dimensions, its kernel and its term."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np

from codegen.graph.windows import Window
from codegen.kernels.dtypes import dtype_of, kind_of
from codegen.kernels.layers import Layer
from codegen.kernels.terms import Apply, Produced, Term, parts_of, windows_in
from codegen.kernels.writer import Writer
from codegen.lang import ir
from codegen.lang.frontend.values import Lowered, captured
from codegen.lang.ir.folding import converted
from codegen.lang.ir.linear import ONE, expression_of, weighted_sum
from codegen.lang.ir.rewriting import rewritten
from codegen.lang.passes.addressing import View


class Pointer(NamedTuple):
    """A parameter of a layer's function. It points at the lowest element of its windows."""

    number: int
    name: str
    dtype: str
    is_written: bool
    limits: tuple[int, int] | None  # The range of its elements, if they are ints and it is known.


class LayerWriter(Writer):
    """`pointers` has the parameter of each of the layer's windows."""

    def __init__(self, layer: Layer, pointers: Mapping[Window, Pointer], lanes: int) -> None:
        super().__init__(layer.operands, lanes)
        self.layer = layer
        self._pointers = pointers
        self.parameters = {
            each: ir.TensorVar(
                each.name, kind_of(each.dtype), (), each.is_written, limits=each.limits
            )
            for each in pointers.values()
        }

    def body(self) -> ir.Block:
        layer = self.layer
        with ExitStack() as loops:
            counters = {}
            for dimensions, size in batch_loops(layer):
                counters[dimensions[-1]] = loops.enter_context(self.loop("i", size))
            views = {name: self._view(name, w, counters) for name, w in layer.operands.items()}
            in_term = {
                window: self._view("", window, counters) for window in windows_in(layer.term)
            }
            with self.builder.nested() as block:
                layer.kernel.write(self, views)
            if layer.term is not None:
                block = rewritten(block, lambda each: self._fused(each, views["out"], in_term))
            self.builder.emit(*block)
        return self.builder.block

    def _view(self, name: str, window: Window, counters: Mapping[int, ir.Expr]) -> ir.TensorVar:
        pointer, batch = self.parameters[self._pointers[window]], self.layer.batch
        produced = [part for part in parts_of(self.layer.term) if isinstance(part, Produced)]
        dtype = produced[0].dtype if produced and name == "out" else dtype_of(window)
        sizes = tuple(map(ir.Const, window.sizes[batch:]))
        view = ir.TensorVar(name, kind_of(dtype), sizes, pointer.is_written, limits=pointer.limits)
        steps = [(counter, window.strides[dimension]) for dimension, counter in counters.items()]
        offset = weighted_sum([*steps, (ONE, window.offset - window.span.start)])
        self.views[view] = View(pointer, window.strides[batch:], expression_of(offset))
        return view

    def _fused(
        self, store: ir.Statement, out: ir.TensorVar, views: Mapping[Window, ir.TensorVar]
    ) -> ir.Block:
        """Replaces a store to `out` with a store of the layer's term."""
        if not (isinstance(store, ir.Store) and store.target.tensor is out):
            return [store]
        values: dict[Term, Lowered] = {}

        def value_of(part: Term) -> Lowered:
            return values[part] if isinstance(part, Apply | Produced | Window) else captured(part)

        with self.builder.nested() as block:
            for part in parts_of(self.layer.term):
                if not isinstance(part, Apply | Produced | Window) or part in values:
                    continue
                if isinstance(part, Window):
                    value: Lowered = ir.Load(views[part], store.target.indices)
                elif isinstance(part, Produced):
                    value = store.value
                elif part.formula:
                    arguments = zip(
                        part.formula.parameters, map(value_of, part.operands), strict=True
                    )
                    value = self.call(part.formula.macro, **dict(arguments))
                else:
                    value = value_of(part.operands[0])
                assert isinstance(value, ir.Expr)
                value = value if isinstance(part, Window) else _as_element(value, part.dtype)
                is_last = part is self.layer.term
                values[part] = value if is_last else self.builder.reusable(value)
            result = value_of(self.layer.term)
            assert isinstance(result, ir.Expr)
            self.builder.emit(ir.Store(store.target, result))
        return block


def _as_element(value: ir.Expr, dtype: str) -> ir.Expr:
    """Converts a value as PyTorch does. A float that does not fit an int gives what x86 gives."""
    kind = kind_of(dtype)
    if isinstance(value, ir.Const) and (kind != "int" or abs(value.value) < 2**63):
        with np.errstate(all="ignore"):
            number = np.int64(value.value) if kind == "int" else np.array(value.value)
            return ir.Const(number.astype(dtype).item())
    if (value.kind, kind) == ("float", "int"):
        value = ir.Op("truncate64" if dtype == "int64" else "truncate32", (value,), "int")
    value = converted(value, kind)
    return ir.Op(dtype, (value,), kind) if dtype in (*ir.INT_LIMITS, "float32") else value


def batch_loops(layer: Layer) -> Sequence[tuple[list[int], int]]:
    """Returns the fewest loops over the batch dimensions, in the order of the result's memory.

    Each has its dimensions, outermost first, and its length.
    """
    windows = [*layer.written, *layer.read]
    loops: list[tuple[list[int], int]] = []
    order = windows[0].memory_order if not layer.updates else range(layer.batch)
    for dimension in (each for each in order if each < layer.batch and windows[0].sizes[each] != 1):
        size = windows[0].sizes[dimension]
        if loops and all(
            w.strides[loops[-1][0][-1]] == size * w.strides[dimension] for w in windows
        ):
            dimensions, length = loops.pop()
            loops.append(([*dimensions, dimension], length * size))
        else:
            loops.append(([dimension], size))
    return loops
