"""Estimates the work of a loop's iteration, which decides whether threads are worth starting."""

from functools import reduce

from codegen.lang import ir
from codegen.lang.ir.folding import converted, operation

_UNKNOWN_ITERATIONS = 16.0


def cost_of(block: ir.Block, known: set[ir.Var]) -> ir.Expr:
    """Returns roughly how many statements a block runs, in terms of the `known` variables."""
    cost: ir.Expr = ir.Const(float(len(block)))
    for statement in block:
        if ir.has_loops([statement]):
            longest = max(ir.blocks_of(statement), key=lambda b: len(list(ir.statements_in(b))))
            inner = cost_of(longest, known)
            if isinstance(statement, (ir.For, ir.While)):
                inner = operation("*", "float", _iterations(statement, known), inner)
            cost = operation("+", "float", cost, inner)
    return cost


def _iterations(loop: ir.For | ir.While, known: set[ir.Var]) -> ir.Expr:
    """Estimates the iteration count: the loop's end, or else the largest `known` tensor size."""
    if isinstance(loop, ir.For):
        end = loop.stop if loop.step != ir.Const(-1) else loop.start
        parts = list(ir.subexpressions(end))
        needs_no_check = all(p.name in ("+", "-", "*") for p in parts if isinstance(p, ir.Op))
        variables = {part for part in parts if isinstance(part, ir.Var)}
        if ir.is_fixed(end) and needs_no_check and variables <= known:
            return converted(end, "float")
    sizes = [converted(size, "float") for size in sorted(known, key=lambda size: size.name)]
    least: ir.Expr = ir.Const(_UNKNOWN_ITERATIONS)
    return reduce(lambda a, b: operation("max", "float", a, b), sizes, least)
