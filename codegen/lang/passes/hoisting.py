"""Moves the checks out of innermost loops, which can then be vectorised.

One test before the loop works out the span of each index. If all are in range, a copy of the loop
runs without checks. Otherwise the loop runs as written, and fails where Python would.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from functools import reduce

from codegen.lang import ir
from codegen.lang.ir.rewriting import is_innermost, rewritten, with_expressions

# The functions of KernelLoops.h that give the span of a result.
_SPAN_FUNCTIONS = {
    "+": "span_sum", "-": "span_difference", "*": "span_product", "//": "span_quotient",
    "%": "span_remainder", ">>": "span_shifted", "min": "span_min",
    "max": "span_max",
}  # fmt: skip
_DENSE = ir.Var("Dense", "bool")
_LARGEST_SPAN = 200  # In nodes. Variables that refer to each other could double it at each step.


def with_hoisted_checks(function: ir.KernelBody) -> ir.Block:
    total = ir.mentions(function.body)

    def versioned(loop: ir.Statement) -> ir.Block:
        if not (
            isinstance(loop, ir.For) and isinstance(loop.step, ir.Const) and is_innermost(loop)
        ):
            return [loop]
        tests = _Spans(loop).tests(loop.body, {})
        if not tests or None in tests:
            return [loop]
        conditions = dict.fromkeys([_DENSE, *filter(None, tests)])
        condition = reduce(lambda a, b: ir.Op("and", (a, b), "bool"), conditions)
        return [ir.If(condition, [_unchecked(loop, function, total)], [loop])]

    return rewritten(function.body, versioned)


class _Spans:
    def __init__(self, loop: ir.For) -> None:
        self._loop = loop
        self._changing = ir.written_in([loop])
        statements = ir.statements_in(loop.body)
        self._assignments = Counter(s.target for s in statements if isinstance(s, ir.Assign))

    def tests(self, block: ir.Block, spans: dict[ir.Expr, ir.Expr]) -> list[ir.Expr | None]:
        """Returns for each check a test that makes it pass, or None if there is none."""
        found, spans = [], dict(spans)
        for statement in block:
            match statement:
                case ir.Assign(target, value) if self._assignments[target] == 1:
                    span = self._span(value, spans)
                    if span and sum(1 for _ in ir.parts_of(span)) < _LARGEST_SPAN:
                        spans[target] = span
                case ir.Check(condition):
                    found.append(self._test(condition, spans))
            for inner in ir.blocks_of(statement):
                found += self.tests(inner, spans)
        return found

    def _test(self, condition: ir.Expr, spans: dict[ir.Expr, ir.Expr]) -> ir.Expr | None:
        match condition:
            case ir.Var() if condition not in self._changing:
                return condition
            case ir.Op("is_index", (index, size)) if span := self._span(index, spans):
                return ir.Op("span_is_within", (span, size), "bool")
            case ir.Op("!=" | ">=" as sign, (value, ir.Const(0))) if span := self._span(
                value, spans
            ):
                return ir.Op("span_is_at_least", (span, ir.Const(int(sign == "!="))), "bool")
        return None

    def _span(self, value: ir.Expr, spans: dict[ir.Expr, ir.Expr]) -> ir.Expr | None:
        loop = self._loop
        if value.kind != "int":
            return None
        if value is loop.counter:
            return ir.Op("span_of_range", (loop.start, loop.stop, loop.step), "int")
        if self._is_fixed(value):
            return ir.Op("span", (value, value), "int")
        match value:
            case ir.Var():
                return spans.get(value)
            case ir.Load(ir.TensorVar(limits=(least, most))):
                return ir.Op("span", (ir.Const(least), ir.Const(most)), "int")
            case ir.Op("from_end_if_negative", (index, _)):
                return self._span(index, spans)
            case ir.Op("&", (left, ir.Const(mask))) if mask >= 0:
                return ir.Op("span", (ir.Const(0), ir.Const(mask)), "int")
            case ir.Op("%", (left, ir.Const(divisor))) if divisor > 0:
                return ir.Op("span", (ir.Const(0), ir.Const(divisor - 1)), "int")
            case ir.Op(name, (left, right)) if name in _SPAN_FUNCTIONS:
                if (a := self._span(left, spans)) and (b := self._span(right, spans)):
                    return ir.Op(_SPAN_FUNCTIONS[name], (a, b), "int")
        return None

    def _is_fixed(self, value: ir.Expr) -> bool:
        """Whether it is the same in each iteration, and safe to evaluate before the loop."""
        if isinstance(value, ir.Load):
            tensor = value.tensor
            is_there = tensor.given is None and not self._changing & {tensor, tensor.slice}
            return is_there and all(map(self._is_fixed, value.indices))
        return isinstance(value, ir.Const) or (
            isinstance(value, ir.Var) and value not in self._changing
        )


def _unchecked(
    loop: ir.For, function: ir.KernelBody, total: Counter[ir.Var | ir.TensorVar]
) -> ir.For:
    """The copy has its own variables and labels, so that each is declared inside its loop."""
    own = [each for each, count in ir.mentions(loop.body).items() if count == total[each]]
    changing = ir.written_in(loop.body)
    variables: dict[ir.Expr, ir.Expr] = {
        v: replace(v, name=function.names.new(v.name))
        for v in own
        if isinstance(v, ir.Var) and v in changing
    }
    arrays = {
        a: replace(a, name=function.names.new(a.name))
        for a in own
        if isinstance(a, ir.TensorVar) and a.storage == "local"
    }
    inlined = (each for each in ir.statements_in(loop.body) if isinstance(each, ir.Inlined))
    labels = {each.label: function.names.new(each.label) for each in inlined}

    def change(value: ir.Expr) -> ir.Expr:
        if isinstance(value, ir.Op) and value.name == "from_end_if_negative":
            return value.operands[0]
        if isinstance(value, ir.Load):
            return replace(value, tensor=arrays.get(value.tensor, value.tensor))
        return variables.get(value, value) if isinstance(value, ir.Var) else value

    def rewrite(statement: ir.Statement) -> ir.Block:
        if isinstance(statement, (ir.Inlined, ir.Leave)):
            return [replace(statement, label=labels.get(statement.label, statement.label))]
        if isinstance(statement, ir.Fill):
            statement = replace(statement, tensor=arrays.get(statement.tensor, statement.tensor))
        return [] if isinstance(statement, ir.Check) else [with_expressions(statement, change)]

    return replace(loop, body=rewritten(loop.body, rewrite))
