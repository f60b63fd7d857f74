"""Moves a test that is the same in every iteration out of an innermost loop.

The loop gets a copy for each outcome. Non-contiguous input, which would not vectorise anyway,
still runs the original loop. A build with -Os always runs the original loop.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from codegen.lang import ir
from codegen.lang.analysis.ranges import Ranges
from codegen.lang.ir.folding import operation
from codegen.lang.ir.rewriting import (
    LoopCopier,
    is_invariant,
    map_expression,
    rewritten,
    with_expressions,
)
from codegen.lang.limits import EXPRESSION_DEPTH

_MAX_COPIES = 16
_MAX_STATEMENTS = 512  # The total for all copies of one loop.
_MAX_UNROLLED = 4  # A compiler unrolls an inner loop this short, and vectorises the outer loop.


def unswitched(function: ir.KernelBody) -> ir.Block:
    ranges, copier = Ranges(function), LoopCopier(function)
    assignments = Counter(each.target for each in ir.assignments_in(function.body))

    def versions(loop: ir.For, original: ir.For, max_copies: int) -> ir.Statement:
        test = next(filter(ranges.can_evaluate, _invariant_tests(loop)), None)
        if test is None or max_copies < 2:
            return copier.copy_of(loop, original)
        if_true = versions(_specialised(loop, test, True), original, max_copies // 2)
        if_false = versions(_specialised(loop, test, False), original, max_copies // 2)
        return ir.If(test, [if_true], [if_false])

    def visit(loop: ir.Statement) -> ir.Statement:
        if not (isinstance(loop, ir.For) and _is_innermost(loop)):
            return loop
        if ranges.truth(ir.IS_CONTIGUOUS) is not None:  # This pass has already handled it.
            return loop
        size = sum(1 for _ in ir.statements_in([loop]))
        max_copies = max(2, min(_MAX_COPIES, _MAX_STATEMENTS // size))
        inlined = _with_invariants_inlined(loop, assignments)
        if not any(map(ranges.can_evaluate, _invariant_tests(inlined))):
            return loop
        return ir.If(ir.IS_CONTIGUOUS, [versions(inlined, loop, max_copies)], [loop])

    return ranges.walk(function.body, visit)


def _is_innermost(loop: ir.For) -> bool:
    """Returns whether a loop is innermost once the compiler has unrolled its short inner loops."""

    def is_long(inner: ir.Statement) -> bool:
        match inner:
            case ir.For(_, ir.Const(start), ir.Const(stop)):
                return abs(stop - start) > _MAX_UNROLLED
        return isinstance(inner, (ir.For, ir.While))

    return not any(map(is_long, ir.statements_in(loop.body)))


def _with_invariants_inlined(loop: ir.For, assignments: Counter[ir.Var]) -> ir.For:
    """Inlines invariant variables such as `row = y + dy`, so that `if row < h` is invariant."""
    changing, values = ir.written_in([loop]), dict[ir.Expr, ir.Expr]()

    def inlined(part: ir.Expr) -> ir.Expr:
        return values.get(part, part) if isinstance(part, ir.Var) else part

    for each in ir.assignments_in(loop.body):
        if assignments[each.target] == 1:
            value = map_expression(each.value, inlined)
            is_small = len(list(ir.subexpressions(value))) < EXPRESSION_DEPTH
            if is_small and is_invariant(value, changing):
                values[each.target] = value

    def rewrite(statement: ir.Statement) -> ir.Block:
        new = with_expressions(statement, inlined)
        if isinstance(statement, ir.Assign) and isinstance(new, ir.Assign):
            return [ir.Assign(statement.target, new.value)]
        return [new]

    return replace(loop, body=rewritten(loop.body, rewrite))


def _invariant_tests(loop: ir.For) -> Iterator[ir.Expr]:
    changing = ir.written_in([loop])

    def within(test: ir.Expr) -> Iterator[ir.Expr]:
        match test:
            case ir.Op("not", (operand,)):
                yield from within(operand)
            case ir.Op() | ir.Var() | ir.Load() if is_invariant(test, changing):
                yield test
            case ir.Op("and" | "or", operands):
                yield from (found for operand in operands for found in within(operand))

    for statement in ir.statements_in(loop.body):
        if isinstance(statement, ir.If):
            yield from within(statement.condition)
        for part in ir.read_by(statement):
            # A wholly invariant `a if c else b` needs no loop copies: the compiler hoists it.
            match part:
                case ir.Op("select" | "and" | "or" as name) if not is_invariant(part, changing):
                    yield from within(part.operands[0] if name == "select" else part)


def _specialised(loop: ir.For, test: ir.Expr, outcome: bool) -> ir.For:
    def folded(part: ir.Expr) -> ir.Expr:
        if part == test:
            return ir.Const(outcome)
        if isinstance(part, ir.Op) and part.name in ("not", "and", "or", "select"):
            return operation(part.name, part.kind, *part.operands)
        return part

    def rewrite(statement: ir.Statement) -> ir.Block:
        match new := with_expressions(statement, folded):
            case ir.If(ir.Const(known), body, otherwise):
                return body if known else otherwise
        return [new]

    return replace(loop, body=rewritten(loop.body, rewrite))
