"""Marks the integer operations that can use C's own operators, or 32 bits."""

from dataclasses import replace

from codegen.lang import ir
from codegen.lang.analysis.arithmetic import INT64
from codegen.lang.analysis.ranges import Ranges
from codegen.lang.ir.rewriting import with_expressions


def with_machine_integers(function: ir.KernelBody, may_round: bool) -> ir.Block:
    """Returns the marked body. Moving code could make a mark untrue, so this pass runs last.

    A small int is narrowed to 32 bits before it becomes a float, because only AVX-512 can convert
    vectors of 64-bit ints. With `may_round`, `float(byte - zero_point)` is computed as
    `float(byte) - float(zero_point)`.
    """
    ranges = Ranges(function)

    def is_within(value: ir.Expr, bound: int) -> bool:
        return ranges.is_within(ranges.value(value), (-bound, bound - 1))

    def as_float(value: ir.Expr) -> ir.Expr:
        match value:
            case _ if is_within(value, 2**31):
                value = ir.Op("narrow", (value,), "int")
            case ir.Op("+" | "-" as sign, pair) if may_round:
                # Only a huge int rounds, and an operand below 2**16 cannot cancel a huge one.
                if any(not isinstance(each, ir.Const) and is_within(each, 2**16) for each in pair):
                    return ir.Op(sign, tuple(map(as_float, pair)), "float")
        return ir.Op("float", (value,), "float")

    def marked(value: ir.Expr) -> ir.Expr:
        match value:
            case ir.Op("float", (operand,)) if operand.kind == "int":
                return as_float(operand)
            case ir.Op("+" | "-" | "*" | "neg", _, "int"):
                return replace(value, is_native=ranges.cannot_overflow(value))
            case ir.Op("//" | "%", (left, right), "int"):
                is_native = ranges.proves(ranges.value(left), ranges.value(right) - 1)
                return replace(value, is_native=is_native)
        return value

    def visit(statement: ir.Statement) -> ir.Statement:
        if isinstance(statement, ir.For):
            beyond = ranges.value(statement.stop) + ranges.value(statement.step)
            statement = replace(statement, cannot_overflow=ranges.is_within(beyond, INT64))
        return with_expressions(statement, marked)

    return ranges.walk(function.body, visit)
