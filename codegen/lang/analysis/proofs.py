"""What the loops prove before a kernel runs: that an index is in range."""

from __future__ import annotations

from codegen.lang import ir

_SMALL = 2**31  # Sums of sizes and such numbers cannot overflow.
_SMALL_FACTOR = 2**10


def _sum(left: ir.Linear, right: ir.Linear, factor: int = 1) -> ir.Linear:
    return {name: left.get(name, 0) + factor * right.get(name, 0) for name in {*left, *right}}


def _is_never_negative(form: ir.Linear) -> bool:
    return all(coefficient >= 0 for coefficient in form.values())


def bounds_of(expression: ir.Expr) -> ir.Bounds | None:
    """Given only for an integer that cannot overflow, and reads nothing that is assigned to."""
    if expression.kind != "int":
        return None
    match expression:
        case ir.Const(value) if abs(value) < _SMALL:
            return {"": int(value)}, {"": int(value)}
        case ir.Var():
            return expression.bounds
        case ir.Op("+" | "-" as sign, (left, right)):
            a, b = bounds_of(left), bounds_of(right)
            if a and b and sign == "+":
                return _sum(a[0], b[0]), _sum(a[1], b[1])
            if a and b:
                return _sum(a[0], b[1], -1), _sum(a[1], b[0], -1)
        case ir.Op("*", (ir.Const(factor), other)) | ir.Op("*", (other, ir.Const(factor))):
            if 0 < factor < _SMALL and (own := bounds_of(other)):
                least, most = (_sum({}, form, int(factor)) for form in own)
                pairs = (*least.items(), *most.items())
                if all(abs(n) < (_SMALL_FACTOR if name else _SMALL) for name, n in pairs):
                    return least, most
    return None


def counter_bounds(start: ir.Expr, stop: ir.Expr, step: ir.Expr) -> ir.Bounds | None:
    first, last = bounds_of(start), bounds_of(stop)
    if not (first and last and isinstance(step, ir.Const)):
        return None
    if step.value > 0:
        return first[0], _sum(last[1], {"": -1})
    return _sum(last[0], {"": 1}), first[1]


def is_within(index: ir.Expr, size: ir.Expr) -> bool:
    """Whether 0 <= index < size, for every input."""
    own, limit = bounds_of(index), bounds_of(size)
    if not (own and limit):
        return False
    room = _sum(_sum(limit[0], own[1], -1), {"": -1})
    return _is_never_negative(own[0]) and _is_never_negative(room)
