"""Takes a kernel's IR from what Python says to what C++ runs."""

from __future__ import annotations

from copy import copy
from dataclasses import replace

from codegen.lang import ir
from codegen.lang.ir.rewriting import rewritten, with_expressions
from codegen.lang.passes.hoisting import with_hoisted_checks
from codegen.lang.passes.known_checks import without_known_checks
from codegen.lang.passes.narrowing import with_narrow_conversions
from codegen.lang.passes.reductions import with_reductions
from codegen.lang.passes.zeroing import needs_zeros

_FIRST, _LAST = ir.Var("part.first", "int"), ir.Var("part.last", "int")


def optimised(function: ir.KernelBody, fastmath: bool) -> ir.KernelBody:
    """Returns a copy that also zeroes its outputs, and loops over its slices."""
    function = replace(function, names=copy(function.names))
    tensors = [each for each in function.parameters if isinstance(each, ir.TensorVar)]
    given = {tensor.given for tensor in tensors if tensor.given}
    zeroing: ir.Block = []
    # An output without `...` is shared by the slices, and zeroed before they run.
    for tensor in (t for t in tensors if t.is_output and t.slice is function.slice):
        condition, fill = needs_zeros(function, tensor), ir.Fill(tensor, ir.Const(0))
        if condition != ir.Const(False):
            zeroing.append(fill if isinstance(condition, ir.Const) else ir.If(condition, [fill]))
    body = zeroing + without_known_checks(function.body, frozenset(), given)
    if fastmath:
        body = rewritten(body, lambda statement: [with_expressions(statement, _without_pow)])
    function.body = _for_each_slice(body, function) if function.slice else body
    function.body = with_hoisted_checks(function)
    function.body = with_reductions(function, may_reorder=fastmath)
    function.body = with_narrow_conversions(function, may_round=fastmath)
    return function


def _for_each_slice(body: ir.Block, function: ir.KernelBody) -> ir.Block:
    assert function.slice
    if "return" in ir.jumps_out_of(body):
        leave = ir.Leave(function.names.new("next_slice"))
        ended = rewritten(body, lambda each: [leave if each == ir.Jump("return") else each])
        body = [ir.Inlined(leave.label, ended)]
    return [ir.For(function.slice, _FIRST, _LAST, ir.Const(1), body)]


def _without_pow(value: ir.Expr) -> ir.Expr:
    match value:
        case ir.Op("**" | "math.pow", (base, ir.Const(power)), "float") if power in (2, 3, 4, -1):
            return ir.Op(f"fast::power<{int(power)}>", (base,), "float")
        case ir.Op("**" | "math.pow", (base, ir.Const(0.5 | -0.5 as power)), "float"):
            root = ir.Op("math.sqrt", (base,), "float")
            return root if power > 0 else ir.Op("/", (ir.Const(1.0), root), "float")
    return value
