"""Finds the rows of bytes that a loop reads, as a quantized matrix product does."""

from __future__ import annotations

from collections import Counter

from codegen.lang import ir
from codegen.lang.ir.rewriting import changed

_LAZY = ("select", "and", "or")


def is_of_bytes(tensor: ir.TensorVar) -> bool:
    return tensor.kind == "bool" or (tensor.limits is not None and tensor.limits[1] < 256)


def byte_rows(loop: ir.For) -> dict[ir.Load, ir.Load]:
    """Maps each byte that a loop reads to the same element, indexed by the counter alone.

    Returns none unless all its changing integers are such bytes, and every iteration reads them.
    """
    assignments = [each for each in loop.body if isinstance(each, ir.Assign)]
    parts = [part for each in assignments for part in ir.parts_of(each.value)]
    is_lazy = any(isinstance(part, ir.Op) and part.name in _LAZY for part in parts)
    if is_lazy or len(assignments) < len(loop.body):
        return {}
    changing, counts = ir.written_in([loop]), Counter(each.target for each in assignments)
    offsets: dict[ir.Expr, ir.Expr] = {loop.counter: loop.counter}  # What steps by one.

    def is_fixed(value: ir.Expr) -> bool:
        return changing.isdisjoint(ir.parts_of(value))

    def steps_by_one(index: ir.Expr) -> bool:
        match index:
            case ir.Op("+", (a, b)):
                return (steps_by_one(a) and is_fixed(b)) or (is_fixed(a) and steps_by_one(b))
        return index in offsets

    def by_counter(index: ir.Expr) -> ir.Expr:
        return changed(index, lambda part: offsets.get(part, part))

    rows = {}
    for assignment in assignments:
        for load in ir.parts_of(assignment.value):
            if not isinstance(load, ir.Load) or is_fixed(load):
                continue
            if load.tensor.storage != "argument":  # A look-up in a table would get slower.
                return {}
            if load.kind != "float":
                *outer, last = load.indices
                is_along = steps_by_one(last) and all(map(is_fixed, outer))
                if not (is_along and load.kind == "int" and is_of_bytes(load.tensor)):
                    return {}
                rows[load] = ir.Load(load.tensor, (*outer, by_counter(last)))
        if counts[assignment.target] == 1 and steps_by_one(assignment.value):
            offsets[assignment.target] = by_counter(assignment.value)
    return rows
