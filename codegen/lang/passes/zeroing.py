"""Finds the outputs that need no zeros, because all is written before anything is read."""

from __future__ import annotations

from collections import Counter
from functools import reduce
from itertools import permutations

from codegen.lang import ir
from codegen.lang.analysis.polynomials import Polynomial
from codegen.lang.ir.folding import operation

Interval = tuple[Polynomial, Polynomial]  # Its first index, and one past its last.
Box = tuple[Interval, ...]
_ONE = Polynomial.number(1)
_MOST_BOXES = 32


class _ReadsZeros(Exception):
    """An element may be read before it is written."""


def needs_zeros(function: ir.KernelBody, tensor: ir.TensorVar) -> ir.Expr:
    """Returns a condition on the sizes, which mostly is a constant."""
    coverage = _Coverage(function, tensor)
    try:
        boxes = coverage.written(function.body, [])
    except _ReadsZeros:
        return ir.Const(True)
    conditions: list[ir.Expr] = [ir.Const(True)]
    for box in boxes:
        pairs = zip(box, coverage.whole, strict=True)
        gaps = [
            (own, full) for a, b in pairs for own, full in zip(a, b, strict=True) if own != full
        ]
        if not gaps:
            return ir.Const(False)
        is_possible = all((own - full).variables() for own, full in gaps)
        if is_possible and all((a - b).variables() <= function.sizes.keys() for a, b in gaps):
            tests = (operation("!=", "bool", a.expression(), b.expression()) for a, b in gaps)
            conditions.append(reduce(lambda a, b: ir.Op("or", (a, b), "bool"), tests))
    return conditions[-1]


class _Coverage:
    def __init__(self, function: ir.KernelBody, tensor: ir.TensorVar) -> None:
        self._tensor = tensor
        statements = list(ir.statements_in(function.body))
        self._assignments = Counter(s.target for s in statements if isinstance(s, ir.Assign))
        self._values: dict[ir.Var, Polynomial] = {}
        for size, expression in function.derived_sizes.items():
            self._values[size] = self._exact(expression) or Polynomial.factor(size)
        sizes = (self._exact(size) or Polynomial.factor(size) for size in tensor.sizes)
        self.whole: Box = tuple((Polynomial(), size) for size in sizes)

    def written(self, block: ir.Block, before: list[Box]) -> list[Box]:
        """Returns what the block surely writes. `before` is written when it starts."""
        boxes: list[Box] = []
        is_sure = True
        for statement in block:
            known = before + boxes
            for part in ir.read_by(statement):
                if isinstance(part, ir.Load) and part.tensor is self._tensor:
                    self._check_read(part, known)
            new = self._of_statement(statement, known)
            is_sure = is_sure and not ir.jumps_out_of([statement])
            boxes = _merged(boxes + new)[:_MOST_BOXES] if is_sure and new else boxes
        return boxes

    def _of_statement(self, statement: ir.Statement, known: list[Box]) -> list[Box]:
        match statement:
            case ir.Assign(target, value) if self._assignments[target] == 1:
                if exact := self._exact(value):
                    self._values[target] = exact
            case ir.Store(element) if element.tensor is self._tensor:
                points = [self._point(index) for index in element.indices]
                return [tuple(filter(None, points))] if all(points) else []
            case ir.If(_, body, otherwise):
                first, second = self.written(body, known), self.written(otherwise, known)
                return [box for box in first if box in second]
            case ir.For():
                boxes = self.written(statement.body, known)
                swept = (self._swept(box, statement) for box in boxes)
                is_whole = ir.jumps_out_of(statement.body) <= {"continue"}
                return [box for box in swept if box] if is_whole else []
            case ir.While(_, body) | ir.Inlined(_, body):
                # What these assign may be read after them, when it no longer holds.
                values = dict(self._values)
                self.written(body, known)
                self._values = values
        return []

    def _check_read(self, element: ir.Load, known: list[Box]) -> None:
        points = [self._point(index) for index in element.indices]
        for box in known:
            if all(own in pair for own, *pair in zip(box, points, self.whole, strict=True)):
                return
        raise _ReadsZeros

    def _point(self, index: ir.Expr) -> Interval | None:
        exact = self._exact(index)
        return (exact, exact + _ONE) if exact else None

    def _swept(self, box: Box, loop: ir.For) -> Box | None:
        """Returns what all iterations write, if each writes the next piece of one dimension."""
        counter, step = loop.counter, loop.step
        moving = [i for i, pair in enumerate(box) if any(counter in p.variables() for p in pair)]
        start, stop = self._exact(loop.start), self._exact(loop.stop)
        if len(moving) != 1 or not (start and stop and isinstance(step, ir.Const)):
            return None
        first, end = box[moving[0]]
        slope, rest = first.split(counter) or (Polynomial(), first)
        if step.value == -1:
            start, stop = stop + _ONE, start + _ONE
        elif step.value < 1:
            return None
        if not slope.terms or slope * Polynomial.number(abs(int(step.value))) != end - first:
            return None
        if not all(n > 0 for _, n in slope.terms) or not all(map(_is_a_size, slope.variables())):
            return None
        swept = slope * start + rest, slope * stop + rest
        return (*box[: moving[0]], swept, *box[moving[0] + 1 :])

    def _exact(self, expression: ir.Expr) -> Polynomial | None:
        """Returns None for what may change before it is used."""
        result = None
        match expression:
            case ir.Const(value) if expression.kind == "int":
                result = Polynomial.number(int(value))
            case ir.Var() if expression.kind == "int":
                is_fixed = expression not in self._assignments
                result = self._values.get(
                    expression, Polynomial.factor(expression) if is_fixed else None
                )
            case ir.Op("from_end_if_negative", (index, _)):
                result = self._exact(index)  # What a negative one writes is only more.
            case ir.Op("+" | "-" | "*" as sign, (left, right), "int"):
                if (a := self._exact(left)) and (b := self._exact(right)):
                    result = a + b if sign == "+" else a - b if sign == "-" else a * b
            case ir.Op("//", (left, ir.Const(divisor)), "int") if divisor > 0:
                if a := self._exact(left):
                    quotient = operation("//", "int", a.expression(), ir.Const(divisor))
                    result = Polynomial.factor(quotient)
        return result if result and result.is_small else None


def _is_a_size(variable: ir.Expr) -> bool:
    """So that pieces cannot have a negative length."""
    return isinstance(variable, ir.Var) and variable.bounds == ({variable.name: 1},) * 2


def _merged(boxes: list[Box]) -> list[Box]:
    """Joins the boxes that differ in one dimension, where one ends at the other's start."""
    boxes = list(dict.fromkeys(boxes))
    for a, b in permutations(boxes, 2):
        differing = [i for i in range(len(a)) if a[i] != b[i]]
        if len(differing) == 1 and a[i := differing[0]][1] == b[i][0]:
            both = (*a[:i], (a[i][0], b[i][1]), *a[i + 1 :])
            return _merged([both, *(box for box in boxes if box not in (a, b))])
    return boxes
