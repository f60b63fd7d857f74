"""Marks the integer operations that a machine may do in its own way, or in 32 bits."""

from __future__ import annotations

from dataclasses import replace

from codegen.lang import ir
from codegen.lang.analysis.arithmetic import INT64
from codegen.lang.analysis.ranges import Ranges
from codegen.lang.ir.rewriting import with_expressions


def with_machine_integers(function: ir.KernelBody, may_round: bool) -> ir.Block:
    """A mark holds only where it stands, so no pass may move code afterwards.

    A small int becomes a float from 32 bits: before AVX-512, only those do so in vectors.
    With `may_round`, the two sides of `byte - zero_point` also become floats before they meet.
    """
    ranges = Ranges(function)

    def is_within(value: ir.Expr, bound: int) -> bool:
        return ranges.is_within(ranges.value(value), (-bound, bound - 1))

    def as_float(value: ir.Expr) -> ir.Expr:
        match value:
            case _ if is_within(value, 2**31):
                value = ir.Op("narrow", (value,), "int")
            case ir.Op("+" | "-" as sign, pair) if may_round:
                # Beside one this small, an int that rounds as a float cannot cancel.
                if any(not isinstance(each, ir.Const) and is_within(each, 2**16) for each in pair):
                    return ir.Op(sign, tuple(map(as_float, pair)), "float")
        return ir.Op("float", (value,), "float")

    def marked(value: ir.Expr) -> ir.Expr:
        match value:
            case ir.Op("float", (operand,)) if operand.kind == "int":
                return as_float(operand)
            case ir.Op("+" | "-" | "*" | "neg", _, "int"):
                return replace(value, is_plain=ranges.is_exact(value))
            case ir.Op("//" | "%", (left, right), "int"):
                is_plain = ranges.proves(ranges.value(left), ranges.value(right) - 1)
                return replace(value, is_plain=is_plain)
        return value

    def visit(statement: ir.Statement) -> ir.Statement:
        if isinstance(statement, ir.For):
            beyond = ranges.value(statement.stop) + ranges.value(statement.step)
            statement = replace(statement, is_plain=ranges.is_within(beyond, INT64))
        return with_expressions(statement, marked)

    return ranges.walk(function.body, visit)
