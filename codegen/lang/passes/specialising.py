"""Folds the constants of a kernel whose sizes are known, and unrolls the loops that ask for it."""

from collections.abc import Mapping
from functools import partial

from codegen.lang import ir
from codegen.lang.ir.folding import operation
from codegen.lang.ir.linear import expression_of, weighted_sum
from codegen.lang.ir.rewriting import with_blocks, with_whole_expressions


def specialised(
    block: ir.Block, values: Mapping[ir.Var, ir.Expr], unrolls: bool = False
) -> ir.Block:
    """Returns the block with `values` in place of their variables, and with constants folded.

    A loop of one iteration becomes its body. With `unrolls`, so does each unrolled loop.
    """
    change = partial(_folded, values)
    result: ir.Block = []
    for statement in block:
        match result[-1:]:
            case [ir.Check(ir.Const(False))]:  # What follows may use a tensor that is None.
                break
        statement = with_whole_expressions(statement, change)
        match statement:
            case ir.If(ir.Const(outcome), body, otherwise):
                result += specialised(body if outcome else otherwise, values, unrolls)
                continue
            case ir.Check(ir.Const(True)):
                continue
            case ir.Assign(target, value) | ir.Store(target, value) if target == value:
                continue
            case ir.For(counter, ir.Const(int(start)), ir.Const(int(stop)), ir.Const(int(step))):
                numbers = range(start, stop, step or 1)
                is_unrolled = not numbers[1:] or (unrolls and statement.form == "unrolled")
                if is_unrolled and ir.jumps_out_of(statement.body).isdisjoint(
                    ("break", "continue")
                ):
                    for number in map(ir.Const, numbers):
                        result += specialised(statement.body, {**values, counter: number}, unrolls)
                    continue
        result.append(with_blocks(statement, lambda inner: specialised(inner, values, unrolls)))
    return result


def _folded(values: Mapping[ir.Var, ir.Expr], value: ir.Expr) -> ir.Expr:
    match value:
        case ir.Const():
            return value
        case ir.Var():
            return values.get(value, value)
        case ir.Load(tensor, indices):
            return ir.Load(tensor, tuple([_folded(values, index) for index in indices]))
        case ir.Op("+" | "-", _, "int") | ir.Op("*", (_, ir.Const()) | (ir.Const(), _), "int"):
            parts = weighted_sum([(value, 1)]).items()
            return expression_of(weighted_sum([(_folded(values, term), n) for term, n in parts]))
    operands = [_folded(values, operand) for operand in value.operands]
    match value.name, operands:
        case "//" | "%", (left, ir.Const(1)) if value.kind == "int":
            return left if value.name == "//" else ir.Const(0)
        # Compilers warn if an int or a bool is compared with itself.
        case name, (a, b) if name in ir.COMPARISONS and a.kind != "float" and a == b:
            return ir.Const(name in ("==", "<=", ">="))
        case "^", (a, b) if a == b:
            return ir.Const(False if a.kind == "bool" else 0)
    return operation(value.name, value.kind, *operands)
