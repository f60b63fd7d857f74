"""Int expressions as weighted sums, in which `(i + 2) * 4 + 1` becomes `i * 4 + 9`."""

from collections.abc import Iterable, Mapping

from codegen.lang import ir

ONE = ir.Const(1)
# The factor of each term. A term is ONE, or an expression that is not a sum or a multiple.
Sum = dict[ir.Expr, int]


def weighted_sum(parts: Iterable[tuple[ir.Expr, int]]) -> Sum:
    """Returns the sum of the expressions, each times its factor."""
    total: Sum = {}
    pending = list(parts)[::-1]
    while pending:
        value, factor = pending.pop()
        match value:
            case ir.Const(number):
                total[ONE] = total.get(ONE, 0) + factor * int(number)
            case ir.Op("+" | "-" as sign, (left, right), "int"):
                pending += [(right, factor if sign == "+" else -factor), (left, factor)]
            case ir.Op("*", (ir.Const(int(n)), other)) | ir.Op("*", (other, ir.Const(int(n)))):
                pending.append((other, factor * n))
            case ir.Op("narrow", (inner,)):
                pending.append((inner, factor))
            case _:
                total[value] = total.get(value, 0) + factor
    # Ints wrap at 64 bits, so their factors may too.
    wrapped = {term: (factor + 2**63) % 2**64 - 2**63 for term, factor in total.items()}
    return {term: factor for term, factor in wrapped.items() if factor}


def expression_of(total: Mapping[ir.Expr, int]) -> ir.Expr:
    """Returns the sum as an expression, with the largest factors first and the constant last."""
    result: ir.Expr | None = None
    for term, factor in sorted(total.items(), key=lambda item: (item[0] == ONE, -abs(item[1]))):
        is_subtracted = result is not None and -(2**63) < factor < 0
        number = ir.Const(-factor if is_subtracted else factor)
        if term == ONE or number == ONE:
            product = number if term == ONE else term
        else:
            product = ir.Op("*", (term, number), "int")
        result = (
            ir.Op("-" if is_subtracted else "+", (result, product), "int") if result else product
        )
    return result or ir.Const(0)
