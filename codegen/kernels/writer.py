"""What a kernel writes its IR with."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from codegen.graph.windows import Window
from codegen.lang import ir
from codegen.lang.frontend.builder import Builder
from codegen.lang.frontend.statements import inlined
from codegen.lang.frontend.values import Aggregate, Lowered, Macro, Static, captured
from codegen.lang.ir.linear import ONE
from codegen.lang.passes.addressing import View


class Writer:
    """Writes the version of a layer for vectors of `lanes` floats. `operands` are the layer's."""

    def __init__(self, operands: Mapping[str, Window], lanes: int) -> None:
        self.operands, self.lanes, self.builder = operands, lanes, Builder({})
        self.views: dict[ir.TensorVar, View] = {}

    @contextmanager
    def loop(self, name: str, count: int, is_unrolled: bool = False) -> Iterator[ir.Expr]:
        """Emits a loop over `range(count)`, and yields its counter."""
        if count == 1:
            yield ir.Const(0)
            return
        counter = self.builder.variable(name, "int", is_fixed=True)
        with self.builder.loop(counter, ir.Const(0), ir.Const(count), ONE) as loop:
            loop.form = "unrolled" if is_unrolled else "loop"
            yield counter

    def array(self, name: str, kind: ir.NumberKind, *sizes: int) -> ir.TensorVar:
        """Returns a local array, whose elements must be written before they are read."""
        return ir.TensorVar(name, kind, tuple(map(ir.Const, sizes)), True, storage="local")

    def reshaped(self, view: ir.TensorVar, window: Window, *sizes: int) -> ir.TensorVar:
        """Returns the view of a window with other sizes, in a layer without batch dimensions."""
        new, result = window.reshaped(sizes), replace(view, sizes=tuple(map(ir.Const, sizes)))
        assert new
        self.views[result] = self.views[view]._replace(strides=new.strides)
        return result

    def call(self, macro: Macro, /, **arguments: object) -> Lowered:
        given = {name: _lowered(value) for name, value in arguments.items()}
        return inlined(self.builder, macro, given)


def _lowered(value: object) -> Lowered:
    return (
        value if isinstance(value, ir.Expr | ir.TensorVar | Aggregate | Static) else captured(value)
    )
