"""Finds the integers that fit 32 bits. Before AVX-512, only those become floats in vectors."""

from __future__ import annotations

from codegen.lang import ir
from codegen.lang.ir.rewriting import rewritten, with_expressions

Limits = tuple[int, int]


def with_narrow_conversions(function: ir.KernelBody, may_round: bool) -> ir.Block:
    """Converts each integer that is known to be small from 32 bits, which changes no result.

    With `may_round`, the two sides of `byte - zero_point` also become floats before they meet.
    """
    known = _limits_of_variables(function)

    def is_within(value: ir.Expr, bound: int) -> bool:
        limits = limits_of(value, known)
        return limits is not None and max(map(abs, limits)) < bound

    def as_float(value: ir.Expr) -> ir.Expr:
        match value:
            case _ if is_within(value, 2**31):
                value = ir.Op("narrow", (value,), "int")
            case ir.Op("+" | "-" as sign, pair) if may_round:
                # Beside one this small, an int that rounds as a float cannot cancel.
                if any(not isinstance(each, ir.Const) and is_within(each, 2**16) for each in pair):
                    return ir.Op(sign, tuple(map(as_float, pair)), "float")
        return ir.Op("float", (value,), "float")

    def narrowed(value: ir.Expr) -> ir.Expr:
        match value:
            case ir.Op("float", (operand,)) if operand.kind == "int":
                return as_float(operand)
        return value

    return rewritten(function.body, lambda statement: [with_expressions(statement, narrowed)])


def _limits_of_variables(function: ir.KernelBody) -> dict[ir.Expr, Limits]:
    """Returns those that hold for every value that a local variable is given."""
    statements = list(ir.statements_in(function.body))
    counters = (each.counter for each in statements if isinstance(each, ir.For))
    set_elsewhere = {*function.parameters, *function.sizes, *counters}
    values: dict[ir.Var, list[ir.Expr]] = {}
    for each in statements:
        if isinstance(each, ir.Assign) and each.target not in set_elsewhere:
            values.setdefault(each.target, []).append(each.value)
    known: dict[ir.Expr, Limits] = {}
    for variable, own in values.items():
        limits = [limits_of(value, known) for value in own]
        if all(limits):
            ends = [end for pair in limits for end in pair or ()]
            known[variable] = min(ends), max(ends)
    return known


def limits_of(value: ir.Expr, known: dict[ir.Expr, Limits]) -> Limits | None:
    """Returns the least and the greatest value of a small integer."""
    match value:
        case ir.Const(int(number)):
            return number, number
        case ir.Var():
            return known.get(value)
        case ir.Load(tensor):
            return tensor.limits
        case ir.Op("int", (operand,)) if operand.kind == "bool":
            return 0, 1
        case ir.Op("&", (_, ir.Const(mask)), "int") if mask >= 0:
            return 0, int(mask)
        case ir.Op(">>", (operand, ir.Const(count))) if count >= 0 and (
            a := limits_of(operand, known)
        ):
            return a[0] >> int(count), a[1] >> int(count)
        case ir.Op("abs", (operand,), "int") if a := limits_of(operand, known):
            return 0, max(map(abs, a))
        case ir.Op("+" | "-" | "*" as sign, (left, right), "int"):
            if (a := limits_of(left, known)) and (b := limits_of(right, known)):
                ends = [
                    x + y if sign == "+" else x - y if sign == "-" else x * y for x in a for y in b
                ]
                return (min(ends), max(ends)) if max(map(abs, ends)) < 2**31 else None
    return None
