"""Makes changed copies of IR."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from codegen.lang import ir

Change = Callable[[ir.Expr], ir.Expr]


def changed(expression: ir.Expr, change: Change) -> ir.Expr:
    """Applies `change` from the leaves up."""
    if isinstance(expression, ir.Op):
        operands = tuple(changed(operand, change) for operand in expression.operands)
        expression = replace(expression, operands=operands)
    elif isinstance(expression, ir.Load):
        indices = tuple(changed(index, change) for index in expression.indices)
        expression = replace(expression, indices=indices)
    return change(expression)


def with_blocks(statement: ir.Statement, rewrite: Callable[[ir.Block], ir.Block]) -> ir.Statement:
    if isinstance(statement, ir.If):
        return ir.If(statement.condition, rewrite(statement.body), rewrite(statement.otherwise))
    if isinstance(statement, (ir.For, ir.While, ir.Inlined)):
        return replace(statement, body=rewrite(statement.body))
    return statement


def rewritten(block: ir.Block, rewrite: Callable[[ir.Statement], ir.Block]) -> ir.Block:
    """Applies `rewrite` to each statement, the inner ones first."""
    done = (with_blocks(statement, lambda inner: rewritten(inner, rewrite)) for statement in block)
    return [new for statement in done for new in rewrite(statement)]


def with_expressions(statement: ir.Statement, change: Change) -> ir.Statement:
    """Changes what a statement evaluates, and the variable or element that it sets."""
    fields = vars(statement).items()
    expressions = {
        name: changed(value, change) for name, value in fields if isinstance(value, ir.Expr)
    }
    return replace(statement, **expressions)  # type: ignore[arg-type]


def is_innermost(loop: ir.For) -> bool:
    return not any(isinstance(inner, (ir.For, ir.While)) for inner in ir.statements_in(loop.body))
