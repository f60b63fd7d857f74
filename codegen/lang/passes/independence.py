"""Marks the innermost loops whose iterations do not meet in memory.

A C++ compiler cannot know that, and would compare the addresses before each such loop.
"""

from __future__ import annotations

from dataclasses import replace

from codegen.lang import ir
from codegen.lang.analysis.parallel import why_not_parallel
from codegen.lang.analysis.ranges import Ranges
from codegen.lang.ir.rewriting import is_straight


def with_independent_loops(function: ir.KernelBody) -> ir.Block:
    ranges, mentions = Ranges(function), ir.mentions(function.body)

    def visit(loop: ir.Statement) -> ir.Statement:
        if not (isinstance(loop, ir.For) and is_straight(loop)):
            return loop
        tensors = [each for each in ir.written_in(loop.body) if isinstance(each, ir.TensorVar)]
        if not tensors or any(tensor.storage == "local" for tensor in tensors):
            return loop
        return replace(loop, is_independent=not why_not_parallel(loop, ranges, mentions))

    return ranges.walk(function.body, visit)
