"""Marks the innermost loops that have no memory dependence between iterations.

A C++ compiler cannot prove that, and would test for aliasing before each such loop.
"""

from dataclasses import replace

from codegen.lang import ir
from codegen.lang.analysis.parallel import why_not_parallel
from codegen.lang.analysis.ranges import Ranges
from codegen.lang.ir.rewriting import is_simple_loop


def with_independent_loops(function: ir.KernelBody) -> ir.Block:
    ranges, uses = Ranges(function), ir.use_counts(function.body)

    def visit(loop: ir.Statement) -> ir.Statement:
        if not (isinstance(loop, ir.For) and is_simple_loop(loop)):
            return loop
        tensors = [each for each in ir.written_in(loop.body) if isinstance(each, ir.TensorVar)]
        if not tensors or any(tensor.storage == "local" for tensor in tensors):
            return loop
        return replace(loop, is_independent=not why_not_parallel(loop, ranges, uses))

    return ranges.walk(function.body, visit)
