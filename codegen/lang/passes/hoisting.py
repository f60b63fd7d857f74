"""Moves the checks out of innermost loops, which can then be vectorised.

One test before the loop makes sure that every check will pass. If it holds, a copy of the loop
runs without checks. Otherwise the loop runs as written, and fails where Python would. The test is
only proposed here: the copy loses a check where the range analysis proves it from that test.
"""

from __future__ import annotations

from dataclasses import replace
from functools import reduce

from codegen.lang import ir
from codegen.lang.analysis.polynomials import Polynomial
from codegen.lang.analysis.ranges import Ranges
from codegen.lang.ir.rewriting import Copier, is_innermost, is_invariant, rewritten
from codegen.lang.passes.simplifying import without_decided_tests

# Integers within one of these limits can be added, multiplied in twos, or in threes.
_LIMITS = (2**40, 2**30, 2**19)
_MOST_TESTS = 48


def with_hoisted_checks(function: ir.KernelBody) -> ir.Block:
    ranges, copier, done = Ranges(function), Copier(function), set[int]()

    def visit(loop: ir.Statement) -> ir.Statement:
        if not (isinstance(loop, ir.For) and is_innermost(loop) and _checks_in(loop)):
            return loop
        if id(loop) in done or ranges.truth(ir.IS_CONTIGUOUS) is False:
            return loop
        done.add(id(loop))
        if not (found := _Hoisting(loop, ranges).tests_and_copy()):
            return loop
        with ranges.scope():
            tests = [test for test in (ir.IS_CONTIGUOUS, *found[0]) if _is_news(test, ranges)]
        condition = reduce(lambda a, b: ir.Op("and", (a, b), "bool"), tests or [ir.Const(True)])
        return ir.If(condition, [copier.copy_of(found[1], loop)], [loop])

    return ranges.walk(function.body, visit)


def _checks_in(loop: ir.For) -> list[ir.Check]:
    return [each for each in ir.statements_in(loop.body) if isinstance(each, ir.Check)]


def _is_news(test: ir.Expr, ranges: Ranges) -> bool:
    """Assumes a test, and returns whether it was not known before."""
    is_known = ranges.truth(test)
    ranges.assume_true(test)
    return not is_known


class _Hoisting:
    """It looks at the loop alone, so that each variable from outside stands for itself."""

    def __init__(self, loop: ir.For, outside: Ranges) -> None:
        self._outside, self._changing = outside, ir.written_in([loop])
        self._invariant: dict[ir.Expr, None] = {}  # Conditions of checks that move as they are.

        def rewrite(statement: ir.Statement) -> ir.Block:
            match statement:
                case ir.Check(condition) if self._can_move(condition) and not _has_sign(condition):
                    self._invariant[condition] = None
                    return []
            return [statement]

        self._loop = replace(loop, body=rewritten(loop.body, rewrite))

    def tests_and_copy(self) -> tuple[list[ir.Expr], ir.For] | None:
        inputs = self._inputs_of_checks()
        for limit in _LIMITS:
            ranges = Ranges()
            small = [ir.Op("is_index", (each, ir.Const(limit)), "bool") for each in inputs]
            tests: list[ir.Expr] = [*self._invariant, *small]
            for test in tests:
                ranges.assume_true(test)
            bounds = self._proposed(ranges)
            if len(tests + bounds) > _MOST_TESTS:
                return None
            for test in bounds:
                ranges.assume_true(test)
            (copy,) = without_decided_tests([self._loop], ranges)
            if isinstance(copy, ir.For) and not _checks_in(copy):
                return tests + bounds, copy
        return None

    def _can_move(self, value: ir.Expr) -> bool:
        return is_invariant(value, self._changing) and self._outside.can_evaluate(value)

    def _inputs_of_checks(self) -> list[ir.Expr]:
        """Returns the ints from outside the loop that its checks depend on."""
        loop, values = self._loop, dict[ir.Expr, list[ir.Expr]]()
        for each in ir.statements_in(loop.body):
            if isinstance(each, ir.Assign) and each.target.kind == "int":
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

    def _proposed(self, ranges: Ranges) -> list[ir.Expr]:
        """Returns comparisons of values from outside that should make the checks pass."""
        start = ranges.now()
        offsets: dict[Polynomial, int] = {}  # For each sum, the least constant that it had.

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
            # The copy has no checks, so one must not help to prove the next.
            return [] if isinstance(statement, ir.Check) else statement

        ranges.walk([self._loop], visit)
        tests = (_at_least_zero(total + offset, ranges) for total, offset in offsets.items())
        return list(filter(None, tests))


def _has_sign(condition: ir.Expr) -> bool:
    """Whether it is of an index or a divisor, whose sign is worth testing too."""
    match condition:
        case ir.Op("is_index", (index, _)):
            return not isinstance(index, ir.Const)
        case ir.Op("!=", (divisor, _)):
            return divisor.kind == "int"
    return False


def _goals(statement: ir.Statement, ranges: Ranges) -> list[Polynomial]:
    """Returns what must be at least zero: indices and divisors are taken to be positive."""
    if isinstance(statement, ir.For):
        return [] if isinstance(statement.step, ir.Const) else [ranges.value(statement.step) - 1]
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
    """Returns None for a value that only the facts inside the loop keep from wrapping."""
    added = Polynomial({monomial: n for monomial, n in value.terms.items() if n > 0})
    left, right = ranges.expression(added - value), ranges.expression(added)
    return left and right and ir.Op("<=", (left, right), "bool")
