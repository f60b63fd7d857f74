"""Lowers the lists and comprehensions that make a local array."""

from __future__ import annotations

import ast

from codegen.lang import ir, limits
from codegen.lang.frontend import hints
from codegen.lang.frontend.arrays import ArrayValue, is_array_syntax
from codegen.lang.frontend.expressions import Expressions, Syntax
from codegen.lang.frontend.values import Static


class ArrayExpressions(Expressions):
    """Adds local arrays to the lowering of expressions."""

    def is_call_of(self, node: ast.expr, *functions: object) -> bool:
        callee = self.callee(node) if isinstance(node, ast.Call) else None
        return isinstance(callee, Static) and any(callee.value is each for each in functions)

    def array(self, node: ast.expr) -> ArrayValue:
        match node:
            case ast.BinOp(ast.List() as items, ast.Mult(), count) | ast.BinOp(
                count, ast.Mult(), ast.List() as items
            ):
                if any(map(is_array_syntax, items.elts)):
                    hint = "write '[[0.0] * 4 for _ in range(4)]'"
                    raise self.source.fault("in Python these rows would be one list", node, hint)
                rows = self._rows(items.elts) * self._length(count)
            case ast.ListComp(
                item, [ast.comprehension(ast.Name(name), ast.Call(args=[count]) as span, [])]
            ) if self.is_call_of(span, range):
                outer = dict(self.bound), set(self.defined)
                rows = []
                for index in range(self._length(count)):
                    self.bound[name], self.defined = ir.Const(index), {*self.defined, name}
                    rows += self._rows([item])
                    self.check_array_limit(len(rows) * len(rows[0].items), node)
                self.bound, self.defined = outer
            case ast.List(elements):
                rows = self._rows(elements)
            case _:
                raise self.unsupported(node, hints.ARRAY)
        if len({row.shape for row in rows}) != 1:
            raise self.source.fault(
                "an array cannot be empty, and its rows must have equal lengths", node, hints.ARRAY
            )
        return ArrayValue((len(rows), *rows[0].shape), [item for row in rows for item in row.items])

    def _rows(self, nodes: list[ast.expr]) -> list[ArrayValue]:
        return [
            self.array(n)
            if is_array_syntax(n)
            else ArrayValue((), [self.builder.copy(self.scalar(n))])
            for n in nodes
        ]

    def _length(self, node: ast.expr) -> int:
        length = self.scalar(node)
        if not (isinstance(length, ir.Const) and length.kind == "int"):
            hint = "for a length that depends on the inputs, use an extra output as the buffer"
            raise self.source.fault("the length of an array must be a constant int", node, hint)
        self.check_array_limit(int(length.value), node)
        return int(length.value)

    def check_array_limit(self, elements: int, node: Syntax) -> None:
        if elements > limits.LOCAL_ELEMENTS:
            message = f"local arrays exceed the limit of {limits.LOCAL_ELEMENTS:,} elements"
            raise self.source.fault(message, node, "use an extra output as the buffer")
