"""Rewrites the sums, minima and maxima of innermost loops into forms that vectorise."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from codegen.lang import ir
from codegen.lang.ir.folding import operation
from codegen.lang.ir.rewriting import changed, is_innermost, rewritten
from codegen.lang.passes.narrowing import Limits, limits_of

_FEWEST_ITERATIONS = 16
_SHORTEST_CHUNK = 1024


def with_reductions(function: ir.KernelBody, may_reorder: bool) -> ir.Block:
    """Sums of narrow integers stay exact, so those are always rewritten."""

    def rewrite(loop: ir.Statement) -> ir.Block:
        if not (isinstance(loop, ir.For) and _is_plain(loop)):
            return [loop]
        if not may_reorder:
            return [_in_32_bits(loop, function)]
        before, inner, after = _accumulating_in_variables(loop, function)
        inner = replace(inner, body=rewritten(inner.body, _without_branch))
        floats = {v: sign for v, sign in _accumulators(inner).items() if v.kind == "float"}
        block = [
            *before,
            replace(inner, reductions=floats) if floats else _in_32_bits(inner, function),
            *after,
        ]
        return [ir.If(operation("<", "bool", loop.start, loop.stop), block)] if after else block

    return rewritten(function.body, rewrite)


def _is_plain(loop: ir.For) -> bool:
    start, stop = loop.start, loop.stop
    if (
        isinstance(start, ir.Const)
        and isinstance(stop, ir.Const)
        and stop.value - start.value < _FEWEST_ITERATIONS
    ):
        return False
    can_fail = any(isinstance(each, ir.Check) for each in ir.statements_in(loop.body))
    is_simple = loop.step == ir.Const(1) and is_innermost(loop) and not loop.is_parallel
    return is_simple and not can_fail and not ir.jumps_out_of(loop.body)


def _without_branch(statement: ir.Statement) -> ir.Block:
    """Turns `if v > top: top = v` into a `max`, and `if c: s += v` into a sum of `v` or zero."""
    match statement:
        case ir.If(condition, [ir.Assign(target, ir.Op("+" | "-" as sign, (old, v), "float"))], []):
            if old is target:
                nothing = ir.Const(-0.0 if sign == "+" else 0.0)  # It keeps the sign of a zero.
                term = ir.Op("select", (condition, v, nothing), "float")
                return [ir.Assign(target, ir.Op(sign, (target, term), "float"))]
        case ir.If(ir.Op("<" | ">" as sign, pair), [ir.Assign(target, value)], []):
            if pair in ((value, target), (target, value)):
                is_max = (sign == ">") == (pair[0] == value)
                name = "max" if is_max else "min"
                return [ir.Assign(target, ir.Op(name, (target, value), target.kind))]
    return [statement]


def _accumulation(target: ir.Expr, value: ir.Expr) -> str | None:
    """Returns how `value` adds to `target`, if it does only that."""
    if sum(part == target for part in ir.parts_of(value)) != 1:
        return None
    signs = set()
    while value != target:
        if not (isinstance(value, ir.Op) and value.name in ("+", "-", "min", "max")):
            return None
        is_left = target in ir.parts_of(value.operands[0])
        if value.name in ("min", "max") and value.kind == "float" and not is_left:
            return None  # In `max(v, top)` a NaN replaces `top`, so the order matters.
        signs.add("+" if value.name == "-" and is_left else value.name)
        value = value.operands[not is_left]
    return signs.pop() if len(signs) == 1 and "-" not in signs else None


def _accumulators(loop: ir.For) -> dict[ir.Var, str]:
    """Returns the variables that the loop uses for nothing but one kind of accumulation."""
    signs: dict[ir.Var, list[str | None]] = {}
    for statement in ir.statements_in(loop.body):
        if isinstance(statement, ir.Assign):
            sign = _accumulation(statement.target, statement.value)
            signs.setdefault(statement.target, []).append(sign)
    uses = ir.mentions(loop.body)
    return {
        variable: own[0]
        for variable, own in signs.items()
        if own[0] and len(set(own)) == 1 and uses[variable] == 2 * len(own)
    }


def _accumulating_in_variables(
    loop: ir.For, function: ir.KernelBody
) -> tuple[ir.Block, ir.For, ir.Block]:
    """Keeps the element of `out[i] += ...` in a variable. Returns what must surround the loop."""
    before: ir.Block = []
    after: ir.Block = []
    changing, uses = ir.written_in([loop]), ir.mentions(loop.body)
    body = list(loop.body)
    for position, statement in enumerate(loop.body):
        if not (isinstance(statement, ir.Store) and statement.target.kind == "float"):
            continue
        element = statement.target
        parts = [part for index in element.indices for part in ir.parts_of(index)]
        is_fixed = not changing & {element.tensor.slice, *parts} and not any(
            isinstance(p, ir.Load) for p in parts
        )
        if is_fixed and uses[element.tensor] == 2 and _accumulation(element, statement.value):
            variable = ir.Var(function.names.new("total"), "float")
            before.append(ir.Assign(variable, element))
            after.append(ir.Store(element, variable))
            body[position] = ir.Assign(variable, _with_variable(statement.value, element, variable))
    return before, replace(loop, body=body), after


def _with_variable(value: ir.Expr, old: ir.Expr, new: ir.Var) -> ir.Expr:
    return changed(value, lambda part: new if part == old else part)


def _in_32_bits(loop: ir.For, function: ir.KernelBody) -> ir.For:
    """Splits a sum of small integers into chunks that cannot overflow 32 bits."""
    totals = [v for v, sign in _accumulators(loop).items() if v.kind == "int" and sign == "+"]
    statements = [each for each in ir.statements_in(loop.body) if isinstance(each, ir.Assign)]
    counts = Counter(statement.target for statement in statements)
    limits: dict[ir.Expr, Limits] = dict.fromkeys(totals, (0, 0))
    growth: Counter[ir.Var] = Counter()
    for statement in statements:
        own = limits_of(statement.value, limits)
        if statement.target in totals:
            growth[statement.target] += max(map(abs, own)) if own else 2**31
        elif own and counts[statement.target] == 1 and statement in loop.body:
            limits[statement.target] = own
    narrow = {v: n for v, n in growth.items() if 0 < n < 2**31 // _SHORTEST_CHUNK}
    if not narrow:
        return loop
    chunk = ir.Const(2 ** (31 - max(narrow.values()).bit_length()))
    parts = {v: ir.Var(function.names.new(f"{v.name}_part"), "int", is_narrow=True) for v in narrow}

    def rewrite(statement: ir.Statement) -> ir.Block:
        if not (isinstance(statement, ir.Assign) and statement.target in parts):
            return [statement]
        total, part = statement.target, parts[statement.target]
        return [ir.Assign(part, ir.Op("add_narrow", (part, _added(statement.value, total)), "int"))]

    first, end = (ir.Var(function.names.new(name), "int") for name in ("first", "end"))
    body: ir.Block = [
        ir.Assign(end, ir.Op("advance", (first, loop.stop, chunk), "int")),
        *(ir.Assign(part, ir.Const(0)) for part in parts.values()),
        replace(loop, start=first, stop=end, body=rewritten(loop.body, rewrite)),
        *(ir.Assign(total, operation("+", "int", total, part)) for total, part in parts.items()),
    ]
    return ir.For(first, loop.start, loop.stop, chunk, body)


def _added(value: ir.Expr, total: ir.Var) -> ir.Expr:
    """Returns what an accumulation adds."""

    def without_total(part: ir.Expr) -> ir.Expr:
        if isinstance(part, ir.Op) and part.name == "+" and ir.Const(0) in part.operands:
            return part.operands[part.operands[0] == ir.Const(0)]
        return ir.Const(0) if part is total else part

    return changed(value, without_total)
