"""Lowers the expressions of one function: a kernel, or one use of a macro."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from codegen.diagnostics import InputError, did_you_mean
from codegen.lang import ir
from codegen.lang.builder import BITWISE, Builder, converted, operation, widest
from codegen.lang.library import FUNCTIONS
from codegen.lang.source import FunctionSource
from codegen.lang.values import Aggregate, Lowered, Macro, Static, captured, described

OPERATORS: dict[type, str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%",
    ast.Pow: "**", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^", ast.LShift: "<<",
    ast.RShift: ">>", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==",
    ast.NotEq: "!=",
}  # fmt: skip
_STATIC_TESTS: dict[type, Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Is: operator.is_, ast.IsNot: operator.is_not,
    ast.In: lambda a, b: a in b, ast.NotIn: lambda a, b: a not in b,
}  # fmt: skip
_SYNTAX_NAMES = {
    "ListComp": "a comprehension", "GeneratorExp": "a generator", "NamedExpr": "':='",
    "JoinedStr": "an f-string", "FunctionDef": "a nested function", "ImportFrom": "'import'",
    "Slice": "a slice", "List": "a list", "Dict": "a dict", "Starred": "'*'", "Delete": "'del'",
}  # fmt: skip

Syntax = ast.expr | ast.stmt
_T = TypeVar("_T")


class Expressions:
    def __init__(
        self, builder: Builder, source: FunctionSource, arguments: dict[str, Lowered]
    ) -> None:
        self.builder = builder
        self.source = source
        self.bound = dict(arguments)
        self.defined = set(arguments)  # The names that have a value on every path to here.
        self._surroundings = source.surroundings()

    def inline(
        self, macro: Macro, call: ast.Call, positional: list[Lowered], named: dict[str, Lowered]
    ) -> Lowered:
        raise NotImplementedError

    def unsupported(self, node: Syntax, hint: str = "") -> InputError:
        name = type(node).__name__
        what = _SYNTAX_NAMES.get(name, f"'{name.lower()}'")
        return self.source.fault(f"{what} is not supported in a kernel", node, hint)

    def number(self, value: Lowered, node: Syntax) -> ir.Expr:
        if isinstance(value, (Aggregate, Static, ir.TensorVar)):
            raise self.source.fault(f"expected a number, but this is {described(value)}", node)
        if (
            isinstance(value, ir.Const)
            and value.kind == "int"
            and not -(2**63) <= value.value < 2**63
        ):
            raise self.source.fault("this integer does not fit 64 bits", node)
        return value

    def integer(self, value: Lowered, node: Syntax, what: str) -> ir.Expr:
        number = self.number(value, node)
        if number.kind == "float":
            raise self.source.fault(f"{what} must be an int, but is a float", node)
        return converted(number, "int")

    def scalar(self, node: ast.expr) -> ir.Expr:
        return self.number(self.value(node), node)

    def truth(self, node: ast.expr) -> ir.Expr:
        if isinstance(node, ast.BoolOp):
            return self._short_circuit(node.op, node.values, self.truth)
        value = self.value(node)
        if isinstance(value, Static):
            return ir.Const(bool(value.value))
        return converted(self.number(value, node), "bool")

    def apart(self, lower: Callable[[], _T]) -> tuple[ir.Block, _T]:
        """A result, with the statements that it needs kept out of the current block."""
        with self.builder.nested() as block:
            return block, lower()

    def values(self, nodes: Sequence[ast.expr], before: Sequence[Lowered] = ()) -> list[Lowered]:
        """From left to right, also where a macro writes what an earlier one reads."""
        values = list(before)
        for node in nodes:
            with self.builder.nested() as block:
                value = self.value(node)
            if any(isinstance(statement, ir.Store) for statement in ir.statements_in(block)):
                values = [self.frozen(earlier) for earlier in values]
            self.builder.emit(*block)
            values.append(value)
        return values

    def frozen(self, value: Lowered, name: str = "value") -> Lowered:
        if isinstance(value, Aggregate):
            fields = {key: self.frozen(field, name) for key, field in value.fields.items()}
            return Aggregate(fields, value.is_sequence)
        return (
            value if isinstance(value, (Static, ir.TensorVar)) else self.builder.copy(value, name)
        )

    def value(self, node: ast.expr) -> Lowered:
        match node:
            case ast.Constant(constant):
                return captured(constant)
            case ast.Name(name):
                return self._name(name, node)
            case ast.Tuple(items):
                return Aggregate(dict(enumerate(self.values(items))))
            case ast.Attribute(owner, name):
                return self._attribute(self.value(owner), name, node)
            case ast.Subscript(owner, index):
                return self._subscript(self.value(owner), index, node)
            case ast.UnaryOp(sign, operand):
                return self._unary(sign, operand)
            case ast.BinOp(left, sign, right):
                return self.binary(sign, self.values([left, right]), node)
            case ast.BoolOp(sign, operands):
                return self._short_circuit(sign, operands, self.scalar)
            case ast.Compare():
                return self._comparison(self.value(node.left), node, 0)
            case ast.IfExp(test, if_true, if_false):
                condition = self.truth(test)
                if isinstance(condition, ir.Const):
                    return self.value(if_true if condition.value else if_false)
                first = self.apart(lambda: self.scalar(if_true))
                return self.builder.choice(
                    condition, first, self.apart(lambda: self.scalar(if_false))
                )
            case ast.Call():
                return self._call(node)
        raise self.unsupported(node)

    def _name(self, name: str, node: Syntax) -> Lowered:
        if name in self.defined:
            return self.bound[name]
        if name in self.source.assignments:
            hint = "give it a value before the 'if' or the loop"
            raise self.source.fault(f"'{name}' may be unset here", node, hint)
        if name not in self._surroundings:
            hint = did_you_mean(name, [*self.defined, *self._surroundings])
            raise self.source.fault(f"'{name}' is not defined", node, hint)
        return captured(self._surroundings[name])

    def _attribute(self, owner: Lowered, name: str, node: Syntax) -> Lowered:
        if isinstance(owner, ir.TensorVar) and name == "shape":
            return Aggregate(dict(enumerate(owner.sizes)))
        if isinstance(owner, ir.TensorVar) and name == "ndim":
            return ir.Const(len(owner.sizes))
        if isinstance(owner, Aggregate) and name in owner.fields:
            return owner.fields[name]
        if isinstance(owner, Static) and hasattr(owner.value, name):
            return captured(getattr(owner.value, name))
        hint = (
            "a tensor has 'shape', 'ndim' and elements" if isinstance(owner, ir.TensorVar) else ""
        )
        raise self.source.fault(f"{described(owner)} has no '{name}' in a kernel", node, hint)

    def _subscript(self, owner: Lowered, index: ast.expr, node: ast.Subscript) -> Lowered:
        if isinstance(owner, ir.TensorVar):
            return self.element(owner, node)
        key = self.value(index)
        if isinstance(owner, (Aggregate, Static)) and isinstance(key, (ir.Const, Static)):
            try:
                if isinstance(owner, Static):
                    return captured(owner.value[key.value])
                if owner.is_sequence:
                    return list(owner.fields.values())[key.value]  # type: ignore[index]
            except (LookupError, TypeError) as error:
                raise self.source.fault(f"this index fails: {error}", node) from None
        hint = "only a tensor takes an index that is not constant"
        raise self.source.fault(f"{described(owner)} cannot be indexed like this", node, hint)

    def element(self, tensor: ir.TensorVar, node: ast.Subscript) -> ir.Load:
        key = self.value(node.slice)
        given = list(key.fields.values()) if isinstance(key, Aggregate) else [key]
        name = ast.unparse(node.value)
        if len(given) != len(tensor.sizes):
            counts = f"{len(tensor.sizes)} dimensions, but {len(given)} indices are given"
            raise self.source.fault(
                f"'{name}' has {counts}", node, "write x[i, j], or x[()] for none"
            )
        indices = [self.integer(index, node.slice, "an index") for index in given]
        message = f"{self.source.place(node)}: index out of range in {ast.unparse(node)}"
        return self.builder.element(tensor, indices, message)

    def _unary(self, sign: ast.unaryop, node: ast.expr) -> ir.Expr:
        if isinstance(sign, ast.Not):
            return operation("not", "bool", self.truth(node))
        value = self.value(node)
        if isinstance(sign, ast.Invert):
            return operation("invert", "int", self.integer(value, node, "the operand of ~"))
        if isinstance(sign, ast.USub) and isinstance(value, ir.Const) and value.value == 2**63:
            return ir.Const(-value.value)  # It fits only with its sign.
        number = self.number(value, node)
        number = converted(number, widest(number.kind, "int"))
        return operation("neg", number.kind, number) if isinstance(sign, ast.USub) else number

    def binary(self, sign: ast.AST, operands: Sequence[Lowered], node: Syntax) -> ir.Expr:
        name = OPERATORS.get(type(sign))
        if name is None:
            raise self.source.fault("this operator is not supported in a kernel", node)
        left, right = (self.number(operand, node) for operand in operands)
        if name in BITWISE and "float" in (left.kind, right.kind):
            raise self.source.fault(f"{name} does not take a float", node)
        return self.builder.binary(name, left, right, self.source.place(node))

    def _short_circuit(
        self, sign: ast.boolop, operands: list[ast.expr], lower: Callable[[ast.expr], ir.Expr]
    ) -> ir.Expr:
        first, is_and = lower(operands[0]), isinstance(sign, ast.And)
        if len(operands) == 1 or (isinstance(first, ir.Const) and bool(first.value) != is_and):
            return first
        if isinstance(first, ir.Const):
            return self._short_circuit(sign, operands[1:], lower)
        rest = self.apart(lambda: self._short_circuit(sign, operands[1:], lower))
        if rest[0] or widest(first.kind, rest[1].kind) != "bool":
            first = self.builder.reusable(first)
        sides = (rest, ([], first)) if is_and else (([], first), rest)
        return self.builder.choice(converted(first, "bool"), *sides)

    def _comparison(self, left: Lowered, node: ast.Compare, step: int) -> ir.Expr:
        sign, is_last = node.ops[step], step == len(node.ops) - 1
        left, right = self.values([node.comparators[step]], [left])
        if not is_last and not isinstance(right, ir.Var):
            right = self.frozen(right)
        result = self._static_test(sign, left, right) or self.binary(sign, [left, right], node)
        if is_last or result == ir.Const(False):
            return result
        if isinstance(result, ir.Const):
            return self._comparison(right, node, step + 1)
        rest = self.apart(lambda: self._comparison(right, node, step + 1))
        return self.builder.choice(result, rest, ([], ir.Const(False)))

    def _static_test(self, sign: ast.cmpop, left: Lowered, right: Lowered) -> ir.Expr | None:
        """Such as `mode == "relu"` and `limit is None`, on what a factory has captured."""

        def known(value: Lowered) -> list[object]:
            if isinstance(value, Aggregate):
                parts = [known(field) for field in value.fields.values()]
                return [tuple(part[0] for part in parts)] if all(parts) else []
            return [value.value] if isinstance(value, (Static, ir.Const)) else []

        pair = known(left) + known(right)
        if len(pair) == 2 and type(sign) in _STATIC_TESTS:
            try:
                return ir.Const(bool(_STATIC_TESTS[type(sign)](*pair)))
            except TypeError:
                return None
        if isinstance(sign, (ast.Is, ast.IsNot)) and any(value is None for value in pair):
            return ir.Const(isinstance(sign, ast.IsNot))
        return None

    def _call(self, node: ast.Call) -> Lowered:
        callee, text = self.value(node.func), ast.unparse(node.func)
        function = callee.value if isinstance(callee, Static) and callable(callee.value) else None
        names = [keyword.arg for keyword in node.keywords if keyword.arg]
        if len(names) < len(node.keywords):
            raise self.source.fault("'**' is not supported in a kernel", node)
        entry = next((entry for known, entry in FUNCTIONS.items() if known is function), None)
        if not (entry or function is len or isinstance(function, Macro)):
            hint = "a function of your own needs @codegen.macro"
            raise self.source.fault(f"a kernel cannot call '{text}'", node, hint)
        arguments = self.values([*node.args, *(keyword.value for keyword in node.keywords)])
        if isinstance(function, Macro):
            named = dict(zip(names, arguments[len(node.args) :], strict=True))
            return self.inline(function, node, arguments[: len(node.args)], named)
        if entry and not names and len(arguments) in entry[0]:
            numbers = [self.number(*pair) for pair in zip(arguments, node.args, strict=True)]
            return entry[1](self.builder, self.source.place(node), numbers)
        match arguments if function is len and not names else None:
            case [ir.TensorVar(sizes=[first, *_])]:
                return first
            case [Aggregate(fields)]:
                return ir.Const(len(fields))
            case [Static(tuple() | list() as items)]:
                return ir.Const(len(items))
        raise self.source.fault(f"'{text}' does not take these arguments in a kernel", node)
