"""Turns the elements of strided tensors into offsets from pointers."""

from collections import Counter
from collections.abc import Mapping, Set
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from codegen.lang import ir
from codegen.lang.ir.linear import ONE, Sum, expression_of, weighted_sum
from codegen.lang.ir.rewriting import with_all_expressions, with_blocks


class View(NamedTuple):
    """Where a tensor's elements are, in a pointer: a tensor with one dimension."""

    pointer: ir.TensorVar
    strides: tuple[int, ...]
    offset: ir.Expr


def with_pointers(block: ir.Block, views: Mapping[ir.TensorVar, View]) -> ir.Block:
    def change(value: ir.Expr) -> ir.Expr:
        if not (isinstance(value, ir.Load) and (view := views.get(value.tensor))):
            return value
        parts = [(view.offset, 1), *zip(value.indices, view.strides, strict=True)]
        return ir.Load(view.pointer, (expression_of(weighted_sum(parts)),))

    return with_all_expressions(block, change)


def with_shared_offsets(function: ir.KernelBody) -> ir.Block:
    """Computes once the part of an offset that several statements in a row have in common."""

    def rewrite(block: ir.Block) -> ir.Block:
        result: ir.Block = []
        for is_straight, group in groupby(block, _is_straight):
            run = list(group)
            result += (
                _shared(run, function) if is_straight else [with_blocks(s, rewrite) for s in run]
            )
        return result

    return rewrite(function.body)


def _is_straight(statement: ir.Statement) -> bool:
    if isinstance(statement, ir.For):
        return statement.form == "lanes"
    return isinstance(statement, (ir.Assign, ir.Store))


def _shared(run: ir.Block, function: ir.KernelBody) -> ir.Block:
    changing = ir.written_in(run)

    def split(element: ir.Load) -> tuple[ir.Expr, Sum]:
        """Returns the part of an offset that is the same throughout the run, and the rest."""
        total = weighted_sum([(element.indices[0], 1)])
        rest = {t: factor for t, factor in total.items() if t is ONE or not _is_steady(t, changing)}
        return expression_of({t: n for t, n in total.items() if t not in rest}), rest

    elements = (each for each in ir.elements_in(run) if each.tensor.storage == "argument")
    parts = {element: split(element) for element in elements}
    counts = Counter[ir.Expr](base for base, _ in parts.values() if isinstance(base, ir.Op))
    variables = {}
    for element, (base, _) in parts.items():
        if counts[base] > 1 and base not in variables:
            variables[base] = ir.Var(function.names.new(f"{element.tensor.name}_at"), "int")

    def change(value: ir.Expr) -> ir.Expr:
        if not (isinstance(value, ir.Load) and value in parts and parts[value][0] in variables):
            return value
        base, rest = parts[value]
        return replace(value, indices=(expression_of({variables[base]: 1, **rest}),))

    starts = [ir.Assign(variable, base) for base, variable in variables.items()]
    return [*starts, *with_all_expressions(run, change)] if starts else run


def _is_steady(term: ir.Expr, changing: Set[ir.Var | ir.TensorVar]) -> bool:
    """Whether a term can be computed at the start of a run, even if a `select` guards it."""
    return all(
        _is_total(part)
        if isinstance(part, ir.Op)
        else type(part) is not ir.Load and part not in changing
        for part in ir.subexpressions(term)
    )


def _is_total(value: ir.Op) -> bool:
    if value.name in ("//", "%"):
        return isinstance(value.operands[1], ir.Const) and value.operands[1].value > 0
    return value.name in ("+", "-", "*")
