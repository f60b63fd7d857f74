"""Decides which loops over `prange`, a parallel range, get threads, and makes them ir.Parallel."""

from dataclasses import replace

from codegen.diagnostics import Position
from codegen.lang import ir
from codegen.lang.analysis.accumulators import accumulators
from codegen.lang.analysis.costs import cost_of
from codegen.lang.analysis.parallel import why_not_parallel
from codegen.lang.analysis.ranges import Ranges
from codegen.lang.ir.rewriting import with_blocks


def without_unproved_pranges(function: ir.KernelBody, reasons: dict[Position, str]) -> ir.Block:
    """Turns each prange that is not proved safe into a plain loop, and records why in `reasons`."""
    ranges, uses = Ranges(function), ir.use_counts(function.body)

    def visit(loop: ir.Statement) -> ir.Statement:
        if not (isinstance(loop, ir.For) and loop.prange):
            return loop
        if reason := why_not_parallel(loop, ranges, uses):
            reasons[loop.prange] = reason
        return replace(loop, prange=None) if reason else loop

    return ranges.walk(function.body, visit)


def with_threads(function: ir.KernelBody) -> ir.Block:
    """Turns each prange into a Parallel around a plain loop, which later passes can optimise."""

    def in_block(block: ir.Block) -> ir.Block:
        return list(map(rewrite, block))

    def rewrite(loop: ir.Statement) -> ir.Statement:
        if not (isinstance(loop, ir.For) and loop.prange):
            return with_blocks(loop, in_block)
        first, end = (ir.Var(function.names.new(n), "int", is_fixed=True) for n in ("first", "end"))
        cost = cost_of(loop.body, {*function.sizes})
        piece = ir.For(loop.counter, first, end, loop.step, in_block(loop.body))
        span = loop.start, loop.stop, loop.step
        return ir.Parallel(first, end, *span, cost, [piece], accumulators(loop))

    return in_block(function.body)
