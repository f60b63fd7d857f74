"""Finds a loop's accumulators: variables used only as in `total += v` or `top = max(top, v)`."""

from codegen.lang import ir

_KINDS = {"+": "+", "-": "+", "*": "*", "min": "min", "max": "max"}
_KINDS_OF_BOOLS = {"and": "min", "&": "min", "min": "min", "or": "max", "|": "max", "max": "max"}


def accumulation(target: ir.Expr, value: ir.Expr) -> str | None:
    """Returns `+`, `*`, `min` or `max` if `target = value` accumulates that way, else None."""
    if sum(part == target for part in ir.subexpressions(value)) != 1:
        return None
    kinds = set()
    while value != target:
        known = _KINDS_OF_BOOLS if value.kind == "bool" else _KINDS
        if not (isinstance(value, ir.Op) and value.name in known):
            return None
        is_left = target in ir.subexpressions(value.operands[0])
        # In `max(v, top)` a NaN replaces `top`, so the order matters.
        has_order = value.name == "-" or (value.name in ("min", "max") and value.kind == "float")
        if has_order and not is_left:
            return None
        kinds.add(known[value.name])
        value = value.operands[not is_left]
    return kinds.pop() if len(kinds) == 1 else None


def accumulators(loop: ir.For) -> dict[ir.Var, str]:
    """Maps each accumulator to its operation. A variable that mixes operations is left out."""
    kinds: dict[ir.Var, list[str | None]] = {}
    for each in ir.assignments_in(loop.body):
        kinds.setdefault(each.target, []).append(accumulation(each.target, each.value))
    uses = ir.use_counts(loop.body)
    return {
        variable: own[0]
        for variable, own in kinds.items()
        if own[0] and len(set(own)) == 1 and uses[variable] == 2 * len(own)
    }
