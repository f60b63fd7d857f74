"""What the loops prove: that an index is in range, and that an output is written everywhere."""

from __future__ import annotations

from codegen.lang import ir

_SMALL = 2**31  # Sums of sizes and such numbers cannot overflow.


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


def overwrites(body: ir.Block, tensor: ir.TensorVar) -> bool:
    """Whether a run that succeeds writes every element, and reads none."""
    reads = (part for statement in ir.statements_in(body) for part in ir.read_by(statement))
    if any(isinstance(part, ir.Load) and part.tensor is tensor for part in reads):
        return False
    return _stores_everywhere(body, tensor, {})


def _stores_everywhere(block: ir.Block, tensor: ir.TensorVar, full: dict[ir.Var, ir.Expr]) -> bool:
    """`full` has the counters of the enclosing loops, each of which runs from 0 to a size."""
    for statement in block:
        if any(isinstance(inner, ir.Jump) for inner in ir.statements_in([statement])):
            return False
        match statement:
            case ir.Store(ir.Load(target, indices)) if target is tensor:
                # Any further loop around the store might not run at all.
                spans = [full.get(i) if isinstance(i, ir.Var) else None for i in indices]
                if tuple(spans) == tensor.sizes and len(set(indices)) == len(full) == len(indices):
                    return True
            case ir.For(counter, ir.Const(0), stop, ir.Const(1), body):
                if _stores_everywhere(body, tensor, {**full, counter: stop}):
                    return True
            case ir.If(_, body, otherwise):
                if all(_stores_everywhere(branch, tensor, full) for branch in (body, otherwise)):
                    return True
    return False
