"""Drops the checks that an enclosing test has made already, as of `bias is not None`."""

from __future__ import annotations

from codegen.lang import ir
from codegen.lang.ir.rewriting import with_blocks


def without_known_checks(
    block: ir.Block, known: frozenset[ir.Expr], constant: set[ir.Var]
) -> ir.Block:
    """`known` are those of the `constant` variables that are true here."""
    result: ir.Block = []
    last: dict[ir.Expr, ir.Expr] = {}  # The value that the statement before has assigned.
    for statement in block:
        match statement:
            case ir.Check(condition):
                result += [] if condition in known else [statement]
                known |= _implied(condition, True) & constant
            case ir.If(condition, body, otherwise):
                test = last.get(condition, condition)
                if_true, if_false = (known | _implied(test, b) & constant for b in (True, False))
                branches = (body, if_true), (otherwise, if_false)
                result.append(
                    ir.If(condition, *(without_known_checks(*b, constant) for b in branches))
                )
                known = (
                    if_false
                    if _ends_in_a_jump(body)
                    else if_true
                    if _ends_in_a_jump(otherwise)
                    else known
                )
            case _:
                result.append(_inside(statement, known, constant))
        last = {statement.target: statement.value} if isinstance(statement, ir.Assign) else {}
    return result


def _inside(
    statement: ir.Statement, known: frozenset[ir.Expr], constant: set[ir.Var]
) -> ir.Statement:
    return with_blocks(statement, lambda inner: without_known_checks(inner, known, constant))


def _ends_in_a_jump(block: ir.Block) -> bool:
    return bool(block) and isinstance(block[-1], (ir.Jump, ir.Leave))


def _implied(condition: ir.Expr, outcome: bool) -> frozenset[ir.Expr]:
    """Returns what must be true if `condition` has this outcome."""
    match condition:
        case ir.Op("not", (operand,)):
            return _implied(operand, not outcome)
        case ir.Op(name, (left, right)) if name == ("and" if outcome else "or"):
            return _implied(left, outcome) | _implied(right, outcome)
    return frozenset([condition] if outcome else [])
