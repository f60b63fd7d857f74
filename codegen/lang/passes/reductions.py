"""Rewrites the sums, minima and maxima of innermost loops into forms that vectorise."""

from collections import Counter
from dataclasses import replace

from codegen.lang import ir
from codegen.lang.analysis.accumulators import accumulation, accumulators
from codegen.lang.analysis.ranges import Ranges
from codegen.lang.ir.folding import operation
from codegen.lang.ir.rewriting import (
    is_invariant,
    is_short,
    is_simple_loop,
    map_expression,
    rewritten,
    substituted,
)

_MIN_CHUNK_LENGTH = 1024  # A sum uses an int32 only if this many iterations cannot overflow it.


def with_reductions(function: ir.KernelBody, may_reorder: bool) -> ir.Block:
    """Makes sums of small ints use int32. With `may_reorder`, also marks float reductions."""
    ranges = Ranges(function)

    def visit(loop: ir.Statement) -> ir.Statement | ir.Block:
        if not (isinstance(loop, ir.For) and is_simple_loop(loop)):
            return loop
        if is_short(loop) or loop.reductions:
            return loop
        if not may_reorder:
            return _in_32_bits(loop, function, ranges)
        before, inner, after = _accumulating_in_variables(loop, function)
        inner = replace(inner, body=rewritten(inner.body, _without_branch))
        floats = {v: k for v, k in accumulators(inner).items() if v.kind == "float" and k != "*"}
        new = replace(inner, reductions=floats) if floats else _in_32_bits(inner, function, ranges)
        is_entered = operation("<", "bool", loop.start, loop.stop)
        return ir.If(is_entered, [*before, new, *after]) if after else new

    return ranges.walk(function.body, visit)


def _without_branch(statement: ir.Statement) -> ir.Block:
    """Turns `if c: s += v` into a sum of `v` or zero."""
    match statement:
        case ir.If(condition, [ir.Assign(target, ir.Op("+" | "-" as sign, (old, v), "float"))], []):
            if old is target:
                zero = ir.Const(-0.0 if sign == "+" else 0.0)  # Leaves even -0.0 unchanged.
                term = ir.Op("select", (condition, v, zero), "float")
                return [ir.Assign(target, ir.Op(sign, (target, term), "float"))]
    return [statement]


def _accumulating_in_variables(
    loop: ir.For, function: ir.KernelBody
) -> tuple[ir.Block, ir.For, ir.Block]:
    """Makes a loop accumulate in a variable, instead of in a fixed element such as `out[i]`.

    Returns the loads to run before the loop, the new loop, and the stores to run after it.
    """
    before: ir.Block = []
    after: ir.Block = []
    changing, uses = ir.written_in([loop]), ir.use_counts(loop.body)
    body = list(loop.body)
    for position, statement in enumerate(loop.body):
        if not (isinstance(statement, ir.Store) and statement.target.kind == "float"):
            continue
        element = statement.target
        is_fixed = is_invariant(element, changing - {element.tensor})
        if is_fixed and uses[element.tensor] == 2 and accumulation(element, statement.value):
            variable = ir.Var(function.names.new("total"), "float")
            before.append(ir.Assign(variable, element))
            after.append(ir.Store(element, variable))
            body[position] = ir.Assign(variable, substituted(statement.value, {element: variable}))
    return before, replace(loop, body=body), after


def _in_32_bits(loop: ir.For, function: ir.KernelBody, ranges: Ranges) -> ir.For:
    """Splits a sum of small integers into chunks that cannot overflow 32 bits."""
    totals = {v for v, kind in accumulators(loop).items() if v.kind == "int" and kind == "+"}
    growth: Counter[ir.Var] = Counter()

    def measure(statement: ir.Statement) -> ir.Statement:
        if isinstance(statement, ir.Assign) and statement.target in totals:
            added = ranges.value(_added(statement.value, statement.target))
            growth[statement.target] += max(map(abs, ranges.limits(added)))
        return statement

    with ranges.scope():
        ranges.walk([loop] if totals else [], measure)
    narrow = {v: n for v, n in growth.items() if 0 < n < 2**31 // _MIN_CHUNK_LENGTH}
    if not narrow:
        return loop
    chunk = ir.Const(2 ** (31 - max(narrow.values()).bit_length()))
    parts = {v: ir.Var(function.names.new(f"{v.name}_part"), "int", is_narrow=True) for v in narrow}

    def rewrite(statement: ir.Statement) -> ir.Block:
        if not (isinstance(statement, ir.Assign) and statement.target in parts):
            return [statement]
        total, part = statement.target, parts[statement.target]
        return [ir.Assign(part, ir.Op("add_narrow", (part, _added(statement.value, total)), "int"))]

    first = ir.Var(function.names.new("first"), "int", is_fixed=True)
    end = ir.Var(function.names.new("end"), "int")
    body: ir.Block = [
        ir.Assign(end, ir.Op("advance", (first, loop.stop, chunk), "int")),
        *(ir.Assign(part, ir.Const(0)) for part in parts.values()),
        replace(loop, start=first, stop=end, body=rewritten(loop.body, rewrite)),
        *(ir.Assign(total, operation("+", "int", total, part)) for total, part in parts.items()),
    ]
    return ir.For(first, loop.start, loop.stop, chunk, body)


def _added(value: ir.Expr, total: ir.Var) -> ir.Expr:
    """Returns the amount that `total = value` adds to `total`."""

    def without_total(part: ir.Expr) -> ir.Expr:
        if isinstance(part, ir.Op) and part.name == "+" and ir.Const(0) in part.operands:
            return part.operands[part.operands[0] == ir.Const(0)]
        return ir.Const(0) if part is total else part

    return map_expression(value, without_total)
