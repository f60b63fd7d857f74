"""Builds the IR of fixed-size local arrays, and of constant tables that a kernel captures."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from itertools import product
from math import prod
from typing import Any, NamedTuple

from codegen.lang import ir, limits
from codegen.lang.frontend.builder import Builder
from codegen.lang.frontend.values import captured
from codegen.lang.ir.folding import converted, widest


class ArrayValue(NamedTuple):
    shape: tuple[int, ...]
    items: list[ir.Expr]  # In row-major order.

    @property
    def kind(self) -> ir.NumberKind:
        return widest(*(item.kind for item in self.items))


def is_array_syntax(node: ast.expr) -> bool:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
        return isinstance(node.left, ast.List) or isinstance(node.right, ast.List)
    return isinstance(node, (ast.List, ast.ListComp))


def initialise(builder: Builder, array: ir.TensorVar, value: ArrayValue) -> None:
    items = [converted(item, array.kind) for item in value.items]
    if all(item is value.items[0] for item in value.items):
        builder.emit(ir.Fill(array, items[0]))
        return
    for index, item in zip(_indices(value.shape), items, strict=True):
        builder.emit(ir.Store(ir.Load(array, index), item))


def _indices(shape: tuple[int, ...]) -> Iterator[tuple[ir.Expr, ...]]:
    return (tuple(map(ir.Const, index)) for index in product(*map(range, shape)))


def as_lists(value: Any) -> Any:
    """Returns a captured tensor or array as Python's own lists and numbers."""
    if hasattr(value, "tolist"):
        return value.tolist()
    return list(value) if isinstance(value, (bytes, range)) else value


def table_of(builder: Builder, value: Any) -> ir.TensorVar:
    """Returns a constant tensor. Raises ValueError, with the reason, if `value` cannot be one."""
    shape: list[int] = []
    items = [as_lists(value)]
    while items and all(isinstance(item, (list, tuple)) for item in items):
        shape.append(len(items[0]))
        if any(len(item) != shape[-1] for item in items):
            raise ValueError("its rows differ in length")
        if prod(shape) > limits.TABLE_ELEMENTS:
            raise ValueError(f"it exceeds the limit of {limits.TABLE_ELEMENTS:,} elements")
        items = [as_lists(inner) for item in items for inner in item]
    numbers = [each for each in map(captured, items) if isinstance(each, ir.Const)]
    if not (shape and numbers) or len(numbers) < len(items):
        raise ValueError("only a tensor, or a list or tuple of numbers, can take such an index")
    kind = widest(*(number.kind for number in numbers))
    values = [{"bool": bool, "int": int, "float": float}[kind](each.value) for each in numbers]
    if kind == "int" and not -(2**63) <= min(values) <= max(values) < 2**63:
        raise ValueError("an integer in it does not fit 64 bits")
    span = (min(values), max(values)) if kind == "int" else None
    name, sizes = f"kTable{len(builder.tables)}", tuple(map(ir.Const, shape))
    table = ir.TensorVar(name, kind, sizes, storage="table", limits=span)
    return builder.tables.setdefault(repr((shape, values)), (table, values))[0]
