"""Proves that the iterations of a loop may run at the same time, or says why they may not."""

from collections import Counter
from itertools import product
from typing import NamedTuple

from codegen.lang import ir
from codegen.lang.analysis.accumulators import accumulators
from codegen.lang.analysis.facts import State
from codegen.lang.analysis.polynomials import Polynomial
from codegen.lang.analysis.ranges import Ranges

_MAX_ACCESSES = 48  # Per tensor. Accesses are compared in pairs, which takes quadratic time.


class _Access(NamedTuple):
    indices: tuple[Polynomial, ...]
    is_store: bool
    known: State  # The inequalities that the range analysis knows at the access.


def why_not_parallel(
    loop: ir.For, ranges: Ranges, uses: Counter[ir.Var | ir.TensorVar]
) -> str | None:
    """Returns why a loop's iterations cannot run in parallel, or None if they can.

    `ranges` must be the analysis at the loop's start, and `uses` the kernel's `ir.use_counts`.
    """
    if not (isinstance(loop.step, ir.Const) and loop.step.value > 0):
        return "its step is not a positive constant"
    if ir.jumps_out_of(loop.body) - {"continue"}:
        return "it can end early, with 'break' or 'return'"
    written, reduced = ir.written_in(loop.body), accumulators(loop)
    for each, count in ir.use_counts(loop.body).items():
        if each not in written or count == uses[each] or each in reduced:
            continue
        if isinstance(each, ir.Var):
            forms = ", ".join(f.format(each.name) for f in ("{} += v", "{} *= v", "min({}, v)"))
            return f"its iterations share '{each.name}', which is not a reduction ({forms} or max)"
        if each.storage == "local":
            return f"its iterations share the array '{each.name}'"
    tensors = {t for t in written if isinstance(t, ir.TensorVar) and t.storage == "argument"}
    with ranges.iteration(loop) as first:
        earlier = _accesses(loop, tensors, ranges)
    with ranges.iteration(loop) as second:
        ranges.add(second - first - 1)
        later = _accesses(loop, tensors, ranges)
    for tensor, own in earlier.items():
        if problem := _conflict(own, later.get(tensor, []), second - first, ranges):
            return problem.format(tensor.name)
    return None


def _accesses(
    loop: ir.For, tensors: set[ir.TensorVar], ranges: Ranges
) -> dict[ir.TensorVar, list[_Access]]:
    found: dict[ir.TensorVar, list[_Access]] = {}

    def visit(statement: ir.Statement) -> ir.Statement:
        stored = [(statement.target, True)] if isinstance(statement, ir.Store) else []
        for element, is_store in [*stored, *((part, False) for part in ir.read_by(statement))]:
            if isinstance(element, ir.Load) and element.tensor in tensors:
                own = found.setdefault(element.tensor, [])
                indices = tuple(map(ranges.value, element.indices))
                known = dict(ranges.state) if len(own) < _MAX_ACCESSES else {}
                own.append(_Access(indices, is_store, known))
        return statement

    ranges.walk(loop.body, visit)
    return found


def _conflict(
    earlier: list[_Access], later: list[_Access], distance: Polynomial, ranges: Ranges
) -> str | None:
    """Returns why two iterations may conflict on one tensor, or None.

    In the message, `{}` stands for the tensor's name. The iterations are `distance` apart.
    """
    # The common case: in one dimension, every access has the same index, like `i` in `out[i, j]`.
    for d in range(len(earlier[0].indices)):
        first, second = ({each.indices[d] for each in side} for side in (earlier, later))
        if len(first) == len(second) == 1:
            gap = second.pop() - first.pop()
            line = gap.as_linear(distance.newest)
            if line and line[0].constant and gap == distance * line[0]:
                return None
    if len(earlier) > _MAX_ACCESSES:
        return "it accesses '{}' in too many places to prove the iterations independent"
    pairs = [(a, b) for a, b in product(earlier, later) if a.is_store or b.is_store]
    for a, b in sorted(pairs, key=lambda pair: pair[0].is_store != pair[1].is_store):
        if not _are_disjoint(a, b, distance, ranges):
            if a.is_store and b.is_store:
                return "two iterations may write the same element of '{}'"
            return "one iteration may read an element of '{}' that another writes"
    return None


def _are_disjoint(a: _Access, b: _Access, distance: Polynomial, ranges: Ranges) -> bool:
    """Returns whether two accesses provably touch different elements."""
    gaps = [second - first for first, second in zip(a.indices, b.indices, strict=True)]
    differences = [gap * sign - 1 for gap in gaps for sign in (1, -1)]
    with ranges.scope():
        ranges.include(a.known)
        ranges.include(b.known)
        if any(map(ranges.proves, differences)):
            return True
        # In `out[i // 8, i % 8]`, no single index differs between every two iterations. So assume
        # that all the indices are equal, and look for a contradiction.
        ranges.add(*gaps, *(-gap for gap in gaps))
        return any(map(ranges.proves, [*differences, -distance]))
