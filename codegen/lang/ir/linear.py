"""Int expressions as weighted sums, in which `(i + 2) * 4 + 1` becomes `i * 4 + 9`."""

from collections.abc import Iterable, Mapping

from codegen.lang import ir

ONE = ir.Const(1)
# The factor of each term. A term is ONE, or an expression that is not a sum or a multiple.
Sum = dict[ir.Expr, int]


def weighted_sum(parts: Iterable[tuple[ir.Expr, int]]) -> Sum:
    """Returns the sum of the expressions, each times its factor."""
    total: Sum = {}
    pending, constant = list(parts)[::-1], 0
    while pending:
        value, factor = pending.pop()
        name = value.name if isinstance(value, ir.Op) else ""
        operands = value.operands if isinstance(value, ir.Op) else ()
        if isinstance(value, ir.Const):
            constant += factor * int(value.value)
        elif name in ("+", "-"):
            pending += [(operands[1], factor if name == "+" else -factor), (operands[0], factor)]
        elif name == "*" and isinstance(operands[1], ir.Const):
            pending.append((operands[0], factor * int(operands[1].value)))
        elif name == "*" and isinstance(operands[0], ir.Const):
            pending.append((operands[1], factor * int(operands[0].value)))
        elif name == "narrow":
            pending.append((operands[0], factor))
        else:
            total[value] = total.get(value, 0) + factor
    total[ONE] = constant
    # Ints wrap at 64 bits, so their factors may too.
    return {term: (n + 2**63) % 2**64 - 2**63 for term, n in total.items() if n % 2**64}


def expression_of(total: Mapping[ir.Expr, int]) -> ir.Expr:
    """Returns the sum as an expression, with the largest factors first and the constant last."""
    result: ir.Expr | None = None
    for term, factor in sorted(total.items(), key=lambda item: (item[0] is ONE, -abs(item[1]))):
        is_subtracted = result is not None and -(2**63) < factor < 0
        number = ir.Const(-factor if is_subtracted else factor)
        if term is ONE or number.value == 1:
            product = number if term is ONE else term
        else:
            product = ir.Op("*", (term, number), "int")
        result = (
            ir.Op("-" if is_subtracted else "+", (result, product), "int") if result else product
        )
    return result or ir.Const(0)
