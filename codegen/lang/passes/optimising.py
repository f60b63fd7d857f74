"""Runs the optimisation passes over a kernel's IR, in order."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from functools import partial

from codegen.lang import ir
from codegen.lang.ir.rewriting import rewritten, with_all_expressions
from codegen.lang.passes.hoisting import with_hoisted_checks
from codegen.lang.passes.independence import with_independent_loops
from codegen.lang.passes.narrowing import with_machine_integers
from codegen.lang.passes.reductions import with_reductions
from codegen.lang.passes.simplifying import simplified
from codegen.lang.passes.threads import with_threads
from codegen.lang.passes.unswitching import unswitched
from codegen.lang.passes.zeroing import with_zeroed_outputs

Pass = Callable[[ir.KernelBody], ir.Block]


def optimised(function: ir.KernelBody, fastmath: bool) -> ir.KernelBody:
    """Returns an optimised copy, which also zeroes its outputs and loops over batch indices."""
    function = replace(function, names=deepcopy(function.names))
    passes: list[Pass] = [
        with_zeroed_outputs,
        *([with_small_powers] if fastmath else []),
        with_slices,
        with_threads,
        unswitched,
        simplified,
        with_hoisted_checks,
        simplified,
        partial(with_reductions, may_reorder=fastmath),
        with_independent_loops,
        partial(with_machine_integers, may_round=fastmath),
    ]
    for each in passes:
        function.body = each(function)
    return function


def with_slices(function: ir.KernelBody) -> ir.Block:
    """Puts the body into a loop over the slices: the indices of the batch dimensions, `...`."""
    if not function.slice:
        return function.body
    body = without_returns(function.body, function.names.new("next_slice"))
    first, end = (ir.Op(name, (), "int") for name in ("first_slice", "end_slice"))
    return [ir.For(function.slice, first, end, ir.Const(1), body)]


def without_returns(body: ir.Block, label: str) -> ir.Block:
    """Turns each `return` into a jump to the end of the body."""
    if "return" not in ir.jumps_out_of(body):
        return body
    ended = rewritten(body, lambda each: [ir.Leave(label) if each == ir.Jump("return") else each])
    return [ir.Inlined(label, ended)]


def with_small_powers(function: ir.KernelBody) -> ir.Block:
    """Computes common constant powers by products and square roots, which vectorise."""

    def without_pow(value: ir.Expr) -> ir.Expr:
        match value:
            case ir.Op("**" | "math.pow", (base, ir.Const(2 | 3 | 4 | -1 as power)), "float"):
                return ir.Op("small_power", (base, ir.Const(int(power))), "float")
            case ir.Op("**" | "math.pow", (base, ir.Const(0.5 | -0.5 as power)), "float"):
                root = ir.Op("half_power", (base,), "float")
                return root if power > 0 else ir.Op("/", (ir.Const(1.0), root), "float")
        return value

    return with_all_expressions(function.body, without_pow)
