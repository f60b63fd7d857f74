"""Builds IR operations, with constant folding."""

import operator
from collections.abc import Callable
from typing import Any

from codegen.lang import ir

_FOLDS: dict[str, Callable[..., Any]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv,
    "//": operator.floordiv, "%": operator.mod, "&": operator.and_, "|": operator.or_,
    "^": operator.xor, ">>": operator.rshift, "<": operator.lt, "<=": operator.le,
    ">": operator.gt, ">=": operator.ge, "==": operator.eq, "!=": operator.ne,
    "neg": operator.neg, "invert": operator.invert, "not": operator.not_, "abs": abs, "min": min,
    "max": max, "bool": bool, "int": int, "float": float,
    "**": lambda a, b: a**b if isinstance(a, float) or abs(b) < 64 else None,
    "<<": lambda a, b: a << b if b < 64 else None,
}  # fmt: skip


def widest(*kinds: ir.NumberKind) -> ir.NumberKind:
    return max(kinds, key=ir.NUMBER_KINDS.index)


def fits_int64(value: float) -> bool:
    return -(2**63) <= value < 2**63


def operation(name: str, kind: ir.NumberKind, *operands: ir.Expr) -> ir.Expr:
    """Returns an Op, or its value if the operands are constant and Python's result fits 64 bits."""
    match name, operands:
        case "select", (ir.Const(outcome), if_true, if_false):
            return if_true if outcome else if_false
        case ("and" | "or", (ir.Const(known), other)) | ("and" | "or", (other, ir.Const(known))):
            return other if known == (name == "and") else ir.Const(known)
    values = [operand.value for operand in operands if isinstance(operand, ir.Const)]
    if len(values) == len(operands) and name in _FOLDS:
        try:
            value = _FOLDS[name](*values)
        except (ArithmeticError, ValueError):
            value = None
        if isinstance(value, float) or (isinstance(value, int) and fits_int64(value)):
            return ir.Const(value)
    return ir.Op(name, operands, kind)


def converted(value: ir.Expr, kind: ir.NumberKind) -> ir.Expr:
    """Converts a value to `kind`. Float to int can fail, so use the frontend's `truncated`."""
    return value if value.kind == kind else operation(kind, kind, value)
