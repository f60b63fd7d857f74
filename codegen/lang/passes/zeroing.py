"""Zeroes each output first, unless the kernel provably writes every element before reading it."""

from functools import reduce

from codegen.lang import ir
from codegen.lang.analysis.polynomials import Polynomial
from codegen.lang.analysis.ranges import Ranges
from codegen.lang.ir.folding import operation

Interval = tuple[Polynomial, Polynomial]  # The first index, and one past the last.
Box = tuple[Interval, ...]  # A rectangular part of a tensor: an interval for each dimension.
_MAX_BOXES = 16


class _ReadBeforeWrite(Exception):
    """An element may be read before it is written."""


def with_zeroed_outputs(function: ir.KernelBody) -> ir.Block:
    zeroing: ir.Block = []
    for tensor in function.parameters:
        # With batch dimensions (`...` in a shape), the body runs once per batch index. An output
        # without them is shared by all runs, so python_kernels/calls.py zeroes it once.
        if isinstance(tensor, ir.TensorVar) and tensor.is_output and tensor.slice is function.slice:
            condition, fill = needs_zeros(function, tensor), ir.Fill(tensor, ir.Const(0))
            if condition != ir.Const(False):
                is_always = isinstance(condition, ir.Const)
                zeroing.append(fill if is_always else ir.If(condition, [fill]))
    return zeroing + function.body


def needs_zeros(function: ir.KernelBody, tensor: ir.TensorVar) -> ir.Expr:
    """Returns IR for whether an output needs zeroing: True, False, or a test of tensor sizes."""
    ranges = Ranges(function)
    coverage = _Coverage(tensor, ranges)
    try:
        with ranges.scope():
            boxes = coverage.written(function.body, [])
    except _ReadBeforeWrite:
        return ir.Const(True)
    condition: ir.Expr = ir.Const(True)
    for box in boxes:
        pairs = zip(box, coverage.whole, strict=True)
        gaps = [own - full for a, b in pairs for own, full in zip(a, b, strict=True) if own != full]
        if not gaps:
            return ir.Const(False)
        values = [ranges.expression(gap) for gap in gaps if gap.constant is None]
        tests = [operation("!=", "bool", v, ir.Const(0)) for v in values if v and ir.is_fixed(v)]
        if len(tests) == len(gaps):
            condition = reduce(lambda a, b: ir.Op("or", (a, b), "bool"), tests)
    return condition


class _Coverage:
    """Finds the parts of one tensor that are written on every path."""

    def __init__(self, tensor: ir.TensorVar, ranges: Ranges) -> None:
        self._tensor, self._ranges = tensor, ranges
        self.whole: Box = tuple((Polynomial.of(0), ranges.value(size)) for size in tensor.sizes)

    def written(self, block: ir.Block, before: list[Box]) -> list[Box]:
        """Returns the boxes that a block always writes. `before` lists those written earlier."""
        boxes: list[Box] = []
        is_always_reached = True

        def visit(statement: ir.Statement) -> ir.Statement | ir.Block:
            nonlocal boxes, is_always_reached
            known = before + boxes
            for part in ir.read_by(statement):
                if isinstance(part, ir.Load) and part.tensor is self._tensor:
                    self._check_read(part, known)
            new = self._written_by_statement(statement, known)
            is_always_reached = is_always_reached and not ir.jumps_out_of([statement])
            if is_always_reached:
                for box in new:
                    boxes = _with_box(boxes, box)[:_MAX_BOXES]
            if not ir.blocks_of(statement):
                return statement
            self._ranges.forget([statement])
            return []  # The nested blocks were visited above; [] stops `walk` from doing so again.

        self._ranges.walk(block, visit)
        return boxes

    def _written_by_statement(self, statement: ir.Statement, known: list[Box]) -> list[Box]:
        ranges, found = self._ranges, []
        if isinstance(statement, ir.Store) and statement.target.tensor is self._tensor:
            return [self._box_of(statement.target)]
        if isinstance(statement, ir.For):
            return self._written_by_loop(statement, known)
        for block in ir.blocks_of(statement):
            with ranges.scope():
                found.append(self.written(block, known))
        return [box for box in found[0] if box in found[1]] if isinstance(statement, ir.If) else []

    def _written_by_loop(self, loop: ir.For, known: list[Box]) -> list[Box]:
        ranges = self._ranges
        first, last = ranges.span(*map(ranges.value, (loop.start, loop.stop, loop.step)))
        started = ranges.timestamp()
        with ranges.iteration(loop) as number:
            boxes = self.written(loop.body, known)
            if not (first and last and ranges.has_no_gaps(loop, number)):
                return []
            span = first, last + 1
            swept = (self._union_over_iterations(box, number, span, started) for box in boxes)
            return [b for b in swept if b] if ir.jumps_out_of(loop.body) <= {"continue"} else []

    def _union_over_iterations(
        self, box: Box, number: Polynomial, span: Interval, started: int
    ) -> Box | None:
        """Returns the union of all iterations' boxes, or None unless they lie end to end."""

        def changes(*values: Polynomial) -> bool:
            return any(atom.rank[0] > started for value in values for atom in value.atoms)

        moving = [i for i, interval in enumerate(box) if changes(*interval)]
        if len(moving) != 1:
            return None
        first, end = box[moving[0]]
        slope, rest = first.as_linear(number.newest) or (first, first)
        width = end - first
        if changes(slope, rest) or width not in (slope, -slope) or not self._ranges.proves(width):
            return None
        start, stop = span if width == slope else (span[1] - 1, span[0] - 1)
        swept = slope * start + rest, slope * stop + rest
        return (*box[: moving[0]], swept, *box[moving[0] + 1 :])

    def _check_read(self, element: ir.Load, known: list[Box]) -> None:
        points = self._box_of(element)
        for box in known:
            if all(own in pair for own, *pair in zip(box, points, self.whole, strict=True)):
                return
        raise _ReadBeforeWrite

    def _box_of(self, element: ir.Load) -> Box:
        return tuple((index, index + 1) for index in map(self._ranges.value, element.indices))


def _with_box(boxes: list[Box], new: Box) -> list[Box]:
    """Adds a box to a list, and merges it with any box that it adjoins along one dimension."""
    for box in boxes:
        differing = [i for i in range(len(box)) if box[i] != new[i]]
        if not differing:
            return boxes
        if len(differing) > 1:
            continue
        (i,) = differing
        for a, b in ((box, new), (new, box)):
            if a[i][1] == b[i][0]:
                both = (*a[:i], (a[i][0], b[i][1]), *a[i + 1 :])
                return _with_box([each for each in boxes if each is not box], both)
    return [*boxes, new]
