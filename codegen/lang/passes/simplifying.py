"""Removes the checks and branches whose outcome the range analysis proves, and tidies the rest."""

from codegen.lang import ir
from codegen.lang.analysis.ranges import Ranges
from codegen.lang.ir.folding import operation
from codegen.lang.ir.rewriting import rewritten, with_expressions
from codegen.lang.limits import EXPRESSION_DEPTH


def simplified(function: ir.KernelBody) -> ir.Block:
    """Returns the body without proved conditions, trivial branches and unused assignments."""
    body = rewritten(without_decided_tests(function.body, Ranges(function)), _tidied)
    return without_unused_assignments(body)


def without_unused_assignments(body: ir.Block) -> ir.Block:
    read = ir.variables_read(body)
    return rewritten(
        body, lambda s: [] if isinstance(s, ir.Assign) and s.target not in read else [s]
    )


def without_decided_tests(block: ir.Block, ranges: Ranges) -> ir.Block:
    """Returns the block without the checks, branches and selects whose outcome is proved."""

    def resolved(value: ir.Expr) -> ir.Expr:
        match value:
            case ir.Op("from_end", (index, _)) if ranges.proves(ranges.value(index)):
                return index
            case ir.Op("from_end", (index, size)) if ranges.proves(-1 - ranges.value(index)):
                if isinstance(index, ir.Const) and index.value > -(2**63):
                    return operation("-", "int", size, ir.Const(-index.value))
                return operation("+", "int", size, index)
            case ir.Op("select" | "and" | "or" as name, operands, kind):
                tests = len(operands) if name != "select" else 1
                return operation(name, kind, *map(decided, operands[:tests]), *operands[tests:])
        return value

    def decided(condition: ir.Expr) -> ir.Expr:
        outcome = ranges.truth(condition)
        return condition if outcome is None else ir.Const(outcome)

    def visit(statement: ir.Statement) -> ir.Statement | ir.Block:
        match statement:
            case ir.Check(condition) if ranges.truth(condition):
                return []
            case ir.If(condition, body, otherwise):
                if (outcome := ranges.truth(condition)) is not None:
                    return body if outcome else otherwise
        return with_expressions(statement, resolved)

    return ranges.walk(block, visit)


def _tidied(statement: ir.Statement) -> ir.Block:
    """Drops an empty `if` or an unused label, and turns a small `if` into select, min or max."""
    match statement:
        case ir.If(_, [], []):
            return []
        case ir.Inlined(label, body) if label not in ir.jumps_out_of(body):
            return body
        case ir.If(condition, [ir.Assign(target, a)], [ir.Assign(other, b)]) if target is other:
            value = ir.Op("select", (condition, a, b), target.kind)
            # An update such as `s += v` stays an `if`, so later passes recognise the reduction.
            if target not in ir.subexpressions(value) and ir.depth_of(value) <= EXPRESSION_DEPTH:
                return [ir.Assign(target, value)]
        case ir.If(ir.Op("<" | ">" as sign, pair), [ir.Assign(target, value)], []):
            if pair in ((value, target), (target, value)):  # As in `if v > top: top = v`.
                name = "max" if (sign == ">") == (pair[0] == value) else "min"
                return [ir.Assign(target, ir.Op(name, (target, value), target.kind))]
    return [statement]
