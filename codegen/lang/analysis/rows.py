"""Finds a loop's rows: consecutive tensor elements that it reads or writes, one per iteration.

A row can be loaded, converted and stored in blocks. See KernelRows.h.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from codegen.lang import ir
from codegen.lang.ir.rewriting import is_invariant, is_simple_loop, substituted


class Access(NamedTuple):
    element: ir.Load
    is_store: bool


def rows_of(loop: ir.For) -> dict[Access, Access]:
    """Maps each row access to an equivalent one whose index is written with the loop counter.

    For a counter `j` and `k = d + j`, `x[k]` maps to `x[d + j]`. Several iterations may safely run
    as a group that reads all these rows, computes, and then writes the rows in the dict's order.
    """
    if not is_simple_loop(loop):
        return {}
    changing, offsets = ir.written_in([loop]), _offsets(loop)

    def by_counter(access: Access) -> Access:
        tensor, indices = access.element.tensor, access.element.indices
        new = (substituted(index, offsets) for index in indices)
        return Access(ir.Load(tensor, tuple(new)), access.is_store)

    def is_row(access: Access) -> bool:
        tensor, indices = access.element.tensor, access.element.indices
        is_along = bool(indices) and _steps_by_one(indices[-1], loop.counter, changing)
        is_one_row = all(is_invariant(index, changing) for index in indices[:-1])
        return tensor.storage == "argument" and is_along and is_one_row

    unconditional = set(filter(is_row, map(by_counter, _unconditional_accesses(loop.body))))
    by_tensor: dict[ir.TensorVar, list[Access]] = {}
    for access in accesses_in(loop.body):
        by_tensor.setdefault(access.element.tensor, []).append(access)
    rows: dict[Access, Access] = {}
    for tensor, accesses in by_tensor.items():
        own = {each: row for each in accesses if (row := by_counter(each)) in unconditional}
        are_all_rows = own.keys() == set(accesses)
        if tensor not in changing or (are_all_rows and _can_delay_stores(loop, accesses)):
            rows |= own
    return rows


def accesses_in(block: ir.Block) -> Iterator[Access]:
    """Yields the loads and stores of a block in source order."""
    for statement in ir.statements_in(block):
        yield from (Access(p, False) for p in ir.read_by(statement) if isinstance(p, ir.Load))
        if isinstance(statement, ir.Store):
            yield Access(statement.target, True)


def _can_delay_stores(loop: ir.For, accesses: list[Access]) -> bool:
    """Returns whether the stores to one tensor can wait until a group of iterations has run."""
    stores = [each.element for each in accesses if each.is_store]
    reads_first = all(each.is_store for each in accesses[-len(stores) :])
    plain = {each.target for each in loop.body if isinstance(each, ir.Store)}
    keep_order = len(set(stores)) == 1 or len(plain & set(stores)) == len(stores)
    return loop.is_independent and reads_first and keep_order


def _offsets(loop: ir.For) -> dict[ir.Expr, ir.Expr]:
    """Maps each variable that is the counter plus an invariant, like `k = d + j`, to that sum."""
    changing, found, read = ir.written_in([loop]), dict[ir.Expr, ir.Expr](), set[object]()
    counts = Counter(each.target for each in ir.assignments_in(loop.body))
    for each in loop.body:
        if isinstance(each, ir.Assign) and counts[each.target] == 1 and each.target not in read:
            value = substituted(each.value, found)
            if _steps_by_one(value, loop.counter, changing):
                found[each.target] = value
        read.update(ir.use_counts([each]))
    return found


def _steps_by_one(index: ir.Expr, counter: ir.Var, changing: set[ir.Var | ir.TensorVar]) -> bool:
    match index:
        case ir.Op("+" | "-", (a, b)) if is_invariant(b, changing):
            return _steps_by_one(a, counter, changing)
        case ir.Op("+", (a, b)) if is_invariant(a, changing):
            return _steps_by_one(b, counter, changing)
    return index is counter


def _unconditional_accesses(block: ir.Block) -> set[Access]:
    """Returns the accesses that happen on every path through a block."""

    def loads(value: ir.Expr) -> Iterator[Access]:
        if isinstance(value, ir.Load):
            yield Access(value, False)
        elif isinstance(value, ir.Op):
            is_lazy = value.name in ("select", "and", "or")
            for operand in value.operands[:1] if is_lazy else value.operands:
                yield from loads(operand)

    found: set[Access] = set()
    for statement in block:
        found.update(*map(loads, ir.expressions_of(statement)))
        if isinstance(statement, ir.Store):
            found.add(Access(statement.target, True))
        if isinstance(statement, ir.If):
            if_true, if_false = map(_unconditional_accesses, ir.blocks_of(statement))
            found |= if_true & if_false
    return found
