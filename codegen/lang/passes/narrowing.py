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
        return _with_native_mark(value, ranges)

    def visit(statement: ir.Statement) -> ir.Statement:
        if isinstance(statement, ir.For):
            beyond = ranges.value(statement.stop) + ranges.value(statement.step)
            statement = replace(statement, cannot_overflow=ranges.is_within(beyond, INT64))
        return with_expressions(statement, marked)

    return ranges.walk(function.body, visit)


def with_32_bit_ints(function: ir.KernelBody) -> ir.Block:
    """Wraps in `narrow` each operation, assigned value and loop range that fits 32 bits."""
    ranges = Ranges(function)

    def fits(value: ir.Expr, dtype: str = "int32") -> bool:
        if value.kind != "int":
            return False
        number, (least, most) = ranges.value(value), ir.INT_LIMITS[dtype]
        low, high = ranges.limits(number)
        return least <= low <= high <= most or ranges.is_within(number, (least, most))

    def narrow(value: ir.Expr) -> ir.Expr:
        is_marked = isinstance(value, ir.Op) and value.name == "narrow"
        return value if is_marked else ir.Op("narrow", (value,), "int")

    def marked(value: ir.Expr) -> ir.Expr:
        if not isinstance(value, ir.Op) or value.kind != "int":
            return value
        if value.name in ir.INT_LIMITS and fits(value.operands[0], value.name):
            return value.operands[0]
        value = _with_native_mark(value, ranges)
        return narrow(value) if fits(value) else value

    def visit(statement: ir.Statement) -> ir.Statement:
        statement = with_expressions(statement, marked)
        if isinstance(statement, ir.Assign) and fits(statement.value):
            return ir.Assign(statement.target, narrow(statement.value))
        if isinstance(statement, ir.For):
            span = statement.start, statement.stop, statement.step
            if all(map(fits, (*span, ir.Op("+", span[1:], "int")))):
                return replace(statement, start=narrow(statement.start), cannot_overflow=True)
        return statement

    return ranges.walk(function.body, visit)


def _with_native_mark(value: ir.Expr, ranges: Ranges) -> ir.Expr:
    match value:
        case ir.Op("+" | "-" | "*" | "neg", _, "int"):
            return ir.Op(value.name, value.operands, "int", ranges.cannot_overflow(value))
        case ir.Op("//" | "%", (left, right), "int"):
            is_native = ranges.proves(ranges.value(left), ranges.value(right) - 1)
            return replace(value, is_native=is_native)
    return value
