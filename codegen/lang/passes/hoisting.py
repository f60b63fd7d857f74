"""Moves run-time checks, such as index checks, out of innermost loops so that they can vectorise.

One test before the loop ensures that every check will pass. If the test holds, a copy of the loop
runs without checks. Otherwise the original loop runs, and fails where Python would. This pass only
guesses the test: a check is removed only if the range analysis then proves it from the test.
"""

from dataclasses import replace
from functools import reduce

from codegen.lang import ir
from codegen.lang.analysis.polynomials import Polynomial
from codegen.lang.analysis.ranges import Ranges
from codegen.lang.ir.rewriting import LoopCopier, is_invariant, rewritten
from codegen.lang.passes.simplifying import without_decided_tests

# Limits on the ints that a loop's checks use, tried in turn. The first rules out overflow in a sum,
# the second in a product of two ints, and the third in a product of three.
_MAGNITUDES = (2**40, 2**30, 2**19)
_MAX_TESTS = 48


def with_hoisted_checks(function: ir.KernelBody) -> ir.Block:
    ranges, copier, done = Ranges(function), LoopCopier(function), set[int]()

    def visit(loop: ir.Statement) -> ir.Statement:
        if not (isinstance(loop, ir.For) and _checks_in(loop)) or ir.has_loops(loop.body):
            return loop
        if id(loop) in done or ranges.truth(ir.IS_CONTIGUOUS) is False:
            return loop
        done.add(id(loop))
        if not (found := _Hoisting(loop, ranges).tests_and_copy()):
            return loop
        with ranges.scope():
            tests = [test for test in (ir.IS_CONTIGUOUS, *found[0]) if _assume_if_new(test, ranges)]
        condition = reduce(lambda a, b: ir.Op("and", (a, b), "bool"), tests or [ir.Const(True)])
        return ir.If(condition, [copier.copy_of(found[1], loop)], [loop])

    return ranges.walk(function.body, visit)


def _checks_in(loop: ir.For) -> list[ir.Check]:
    return [each for each in ir.statements_in(loop.body) if isinstance(each, ir.Check)]


def _assume_if_new(test: ir.Expr, ranges: Ranges) -> bool:
    """Tells the range analysis that a test holds. Returns False if that was already proved."""
    is_known = ranges.truth(test)
    ranges.assume_outcome(test)
    return not is_known


class _Hoisting:
    """Finds the test for one loop. The loop is analysed alone, with outer variables as unknowns."""

    def __init__(self, loop: ir.For, outside: Ranges) -> None:
        self._outside, self._changing = outside, ir.written_in([loop])
        self._invariant: dict[ir.Expr, None] = {}  # Check conditions that are hoisted unchanged.

        def rewrite(statement: ir.Statement) -> ir.Block:
            match statement:
                case ir.Check(test) if self._can_move(test) and not _checks_index_or_divisor(test):
                    self._invariant[test] = None
                    return []
            return [statement]

        self._loop = replace(loop, body=rewritten(loop.body, rewrite))

    def tests_and_copy(self) -> tuple[list[ir.Expr], ir.For] | None:
        """Returns the tests to make before the loop and the loop without checks, or None."""
        inputs = self._inputs_of_checks()
        for limit in _MAGNITUDES:
            ranges = Ranges()
            small = [ir.Op("is_index", (each, ir.Const(limit)), "bool") for each in inputs]
            tests: list[ir.Expr] = [*self._invariant, *small]
            for test in tests:
                ranges.assume_outcome(test)
            bounds = self._proposed_bounds(ranges)
            if len(tests + bounds) > _MAX_TESTS:
                return None
            for test in bounds:
                ranges.assume_outcome(test)
            (copy,) = without_decided_tests([self._loop], ranges)
            if isinstance(copy, ir.For) and not _checks_in(copy):
                return tests + bounds, copy
        return None

    def _can_move(self, value: ir.Expr) -> bool:
        return is_invariant(value, self._changing) and self._outside.can_evaluate(value)

    def _inputs_of_checks(self) -> list[ir.Expr]:
        """Returns the ints from outside the loop that its checks depend on."""
        loop, values = self._loop, dict[ir.Expr, list[ir.Expr]]()
        for each in ir.assignments_in(loop.body):
            if each.target.kind == "int":
                values.setdefault(each.target, []).append(each.value)
        pending = [loop.start, loop.stop, loop.step, *(c.condition for c in _checks_in(loop))]
        found: dict[ir.Expr, None] = {}
        for part in pending:
            if isinstance(part, ir.Op):
                pending += part.operands
            elif part.kind == "int" and not isinstance(part, ir.Const) and self._can_move(part):
                found[part] = None
            else:
                pending += values.pop(part, ())
        return list(found)

    def _proposed_bounds(self, ranges: Ranges) -> list[ir.Expr]:
        """Returns loop-invariant comparisons under which the loop's checks should pass."""
        start = ranges.timestamp()
        offsets: dict[Polynomial, int] = {}  # Maps `p` to the least `c` in a goal `p + c >= 0`.

        def may_assume(goal: Polynomial) -> bool:
            value = ranges.expression(goal) if goal.newest.rank[0] < start else None
            return value is not None and self._can_move(value)

        def visit(statement: ir.Statement) -> ir.Statement | ir.Block:
            for goal in _goals(statement, ranges):
                needed = [] if ranges.proves(goal) else ranges.conditions_for(goal, may_assume)
                for each in needed or ():
                    offset = each.terms.get((), 0)
                    offsets[each - offset] = min(offset, offsets.get(each - offset, offset))
                    ranges.add(each)
            # The copy has no checks, so a check must not help to prove later goals.
            return [] if isinstance(statement, ir.Check) else statement

        ranges.walk([self._loop], visit)
        tests = (_at_least_zero(total + offset, ranges) for total, offset in offsets.items())
        return list(filter(None, tests))


def _checks_index_or_divisor(condition: ir.Expr) -> bool:
    """Returns whether a check is on an index or divisor, whose sign `_goals` must also test."""
    match condition:
        case ir.Op("is_index", (index, _)):
            return not isinstance(index, ir.Const)
        case ir.Op("!=", (divisor, _)):
            return divisor.kind == "int"
    return False


def _goals(statement: ir.Statement, ranges: Ranges) -> list[Polynomial]:
    """Returns values that must be >= 0 so that a check passes, or a loop's step is positive."""
    if isinstance(statement, ir.For):
        return [] if isinstance(statement.step, ir.Const) else [ranges.value(statement.step) - 1]
    # These are stricter than the check: they also rule out a negative index or divisor.
    conditions, goals = [statement.condition] if isinstance(statement, ir.Check) else [], []
    for condition in conditions:
        match condition:
            case ir.Op("and", operands):
                conditions += operands
            case ir.Op(name, (left, right)) if left.kind == "int":
                a, b = ranges.value(left), ranges.value(right)
                by_name = {"is_index": [a, b - 1 - a], "<": [b - 1 - a], "<=": [b - a]}
                goals += by_name.get(name, [a - b if name == ">=" else a - 1 - b])
    return goals


def _at_least_zero(value: Polynomial, ranges: Ranges) -> ir.Expr | None:
    """Returns IR for `value >= 0`, or None if `Ranges.expression` cannot build it."""
    added = Polynomial({monomial: n for monomial, n in value.terms.items() if n > 0})
    left, right = ranges.expression(added - value), ranges.expression(added)
    return left and right and ir.Op("<=", (left, right), "bool")
