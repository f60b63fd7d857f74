"""Lowers fixed-size local arrays, which are written as lists and comprehensions."""

import ast
from itertools import product
from typing import NamedTuple

from codegen.lang import ir, limits
from codegen.lang.frontend import hints
from codegen.lang.frontend.expressions import Expressions
from codegen.lang.frontend.source import Syntax
from codegen.lang.ir.folding import converted, widest


class ArrayValue(NamedTuple):
    shape: tuple[int, ...]
    items: list[ir.Expr]  # In row-major order.


def is_array_syntax(node: ast.expr) -> bool:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
        return isinstance(node.left, ast.List) or isinstance(node.right, ast.List)
    return isinstance(node, (ast.List, ast.ListComp))


class ArrayExpressions(Expressions):
    def assign_array(self, name: str, value: ast.expr, node: Syntax) -> None:
        shape, items = self._array(value)
        kind, sizes = widest(*(item.kind for item in items)), tuple(map(ir.Const, shape))
        if name not in self.arrays and name not in self.bound:
            self.builder.local_elements += len(items)
            self._check_array_limit(self.builder.local_elements, node)
            cpp_name = self.builder.names.new(name)
            self.arrays[name] = ir.TensorVar(cpp_name, kind, sizes, True, storage="local")
        array = self.arrays.get(name)
        if array is None or (array.kind, array.sizes) != (kind, sizes):
            raise self.fault(f"'{name}' must keep its type and length", node, "use a new name")
        self.bound[name] = array
        self.defined.add(name)
        if all(item is items[0] for item in items):
            self.builder.emit(ir.Fill(array, items[0]))
            return
        for index, item in zip(product(*map(range, shape)), items, strict=True):
            element = ir.Load(array, tuple(map(ir.Const, index)))
            self.builder.emit(ir.Store(element, converted(item, kind)))

    def _array(self, node: ast.expr) -> ArrayValue:
        match node:
            case ast.BinOp(ast.List() as items, ast.Mult(), count) | ast.BinOp(
                count, ast.Mult(), ast.List() as items
            ):
                if any(map(is_array_syntax, items.elts)):
                    hint = "write '[[0.0] * 4 for _ in range(4)]'"
                    raise self.fault("with '*', every row would be the same list", node, hint)
                rows = list(map(self._row, items.elts)) * self._length(count)
            case ast.ListComp(
                item, [ast.comprehension(ast.Name(name), ast.Call(args=[count]) as span, [])]
            ) if self.is_call_of(span, range):
                outer = dict(self.bound), set(self.defined)
                rows = []
                for index in range(self._length(count)):
                    self.bound[name], self.defined = ir.Const(index), {*self.defined, name}
                    rows.append(self._row(item))
                    self._check_array_limit(len(rows) * len(rows[0].items), node)
                self.bound, self.defined = outer
            case ast.List(elements):
                rows = list(map(self._row, elements))
            case _:
                raise self.unsupported(node, hints.ARRAY)
        if len({row.shape for row in rows}) != 1:
            message = "an array cannot be empty, and its rows must have equal lengths"
            raise self.fault(message, node, hints.ARRAY)
        return ArrayValue((len(rows), *rows[0].shape), [item for row in rows for item in row.items])

    def _row(self, node: ast.expr) -> ArrayValue:
        if is_array_syntax(node):
            return self._array(node)
        return ArrayValue((), [self.builder.copy(self.scalar(node))])

    def _length(self, node: ast.expr) -> int:
        length = self.scalar(node)
        if not (isinstance(length, ir.Const) and length.kind == "int"):
            hint = "if it depends on the inputs, keep the values in an extra output tensor"
            raise self.fault("the length of an array must be a constant int", node, hint)
        self._check_array_limit(int(length.value), node)
        return int(length.value)

    def _check_array_limit(self, elements: int, node: Syntax) -> None:
        if elements > limits.LOCAL_ELEMENTS:
            message = f"local arrays exceed the limit of {limits.LOCAL_ELEMENTS:,} elements"
            raise self.fault(message, node, "keep the values in an extra output tensor")
