"""Lowers the expressions of one function: a kernel, or one inlined call of a @codegen.macro."""

import ast
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from codegen.diagnostics import InputError, did_you_mean
from codegen.lang import ir, limits
from codegen.lang.frontend import hints
from codegen.lang.frontend.builder import BITWISE, Branch, Builder
from codegen.lang.frontend.builtin_functions import FUNCTIONS, lowered_call
from codegen.lang.frontend.intrinsics import Intrinsic
from codegen.lang.frontend.source import FunctionSource, Syntax
from codegen.lang.frontend.values import (
    Aggregate,
    Lowered,
    Macro,
    Static,
    as_lists,
    captured,
    described,
)
from codegen.lang.ir.folding import converted, fits_int64, operation, widest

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
_SPECIAL_FLOAT = r"(?i)[+-]?(inf(inity)?|nan)"  # As in `float("-inf")`.
_SYNTAX_NAMES = {
    "ListComp": "a comprehension", "GeneratorExp": "a generator", "NamedExpr": "':='",
    "JoinedStr": "an f-string", "FunctionDef": "a nested function", "ImportFrom": "'import'",
    "Slice": "a slice", "List": "a list", "Dict": "a dict", "Starred": "'*'", "Delete": "'del'",
}  # fmt: skip
_SYNTAX_HINTS = {
    ast.List: f"{hints.ARRAY}, and assigned to a name",
    ast.ListComp: f"{hints.ARRAY}, and assigned to a name",
    ast.GeneratorExp: hints.instead_of("sum"),
    ast.Slice: "loop over the elements",
}


class Expressions:
    """Lowers expressions, and tracks what each of the function's names stands for."""

    def __init__(
        self, builder: Builder, source: FunctionSource, arguments: dict[str, Lowered]
    ) -> None:
        self.builder = builder
        self.source, self.fault = source, source.fault
        self.bound = dict(arguments)  # The current meaning of each parameter and local name.
        self.defined = set(arguments)  # The names that have a value on every path to here.
        self.sizes: Mapping[str, ir.Expr] = {}  # Sizes like `n` in `float32[n]`; empty in a macro.
        self.arrays: dict[str, ir.TensorVar] = {}  # The local arrays, by their Python names.
        self._surroundings = source.surroundings()

    def inline(
        self, macro: Macro, call: ast.Call, positional: list[Lowered], named: dict[str, Lowered]
    ) -> Lowered:
        raise NotImplementedError

    def unsupported(self, node: Syntax, hint: str = "") -> InputError:
        name = type(node).__name__
        what = _SYNTAX_NAMES.get(name, f"'{name.lower()}'")
        return self.fault(f"{what} is not supported in a kernel", node, hint)

    def number(self, value: Lowered, node: Syntax) -> ir.Expr:
        if not isinstance(value, ir.Expr):
            hint = hints.instead_of("") if isinstance(value, ir.TensorVar) else ""
            if isinstance(value, ir.TensorVar) and not value.sizes:
                hint = "index its one element with [()]"
            raise self.fault(f"expected a number, but this is {described(value)}", node, hint)
        if isinstance(value, ir.Const) and value.kind == "int" and not fits_int64(value.value):
            raise self.fault("this integer does not fit 64 bits", node)
        return value

    def integer(self, value: Lowered, node: Syntax, what: str) -> ir.Expr:
        number = self.number(value, node)
        if number.kind == "float":
            raise self.fault(f"{what} must be an int, but is a float", node)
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

    def lower_separately(self, lower: Callable[[], ir.Expr]) -> Branch:
        """Calls `lower`, and returns the statements that it would emit, and its result."""
        with self.builder.nested() as block:
            return block, lower()

    def values(self, nodes: Sequence[ast.expr], before: Sequence[Lowered] = ()) -> list[Lowered]:
        """Lowers expressions in order. If one writes a tensor, earlier results are saved first."""
        values = list(before)
        for node in nodes:
            with self.builder.nested() as block:
                value = self.value(node)
            if ir.has_stores(block):
                values = [self.builder.copied(earlier) for earlier in values]
            self.builder.emit(*block)
            values.append(value)
        return values

    def value(self, node: ast.expr) -> Lowered:
        if self.builder.nesting >= limits.NESTING:
            message = f"this is nested deeper than the limit of {limits.NESTING:,} levels"
            raise self.fault(message, node, "use a loop, or assign parts of it to variables")
        self.builder.nesting += 1
        value = self._value(node)
        self.builder.nesting -= 1
        if isinstance(value, ir.Op) and ir.depth_of(value) > limits.EXPRESSION_DEPTH:
            return self.builder.assigned(value)
        return value

    def _value(self, node: ast.expr) -> Lowered:
        match node:
            case ast.Constant(constant):
                return captured(constant)
            case ast.Name(name):
                return self._name(name, node)
            case ast.Tuple(items):
                return Aggregate(dict(enumerate(self.values(items))))
            case ast.Attribute(owner, name):
                return self._attribute(self.value(owner), name, node)
            case ast.Subscript():
                return self.subscript(node)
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
                first = self.lower_separately(lambda: self.scalar(if_true))
                second = self.lower_separately(lambda: self.scalar(if_false))
                return self.builder.choice(condition, first, second)
            case ast.Call():
                return self._call(node)
        raise self.unsupported(node, _SYNTAX_HINTS.get(type(node), ""))

    def _name(self, name: str, node: Syntax) -> Lowered:
        if name in self.defined:
            return self.bound[name]
        if name in self.source.assignments:
            hint = "give it a value before the 'if' or the loop"
            raise self.fault(f"'{name}' may be unset here", node, hint)
        if name in self.sizes:
            if name in self._surroundings or name in self.source.function.__code__.co_freevars:
                message = f"'{name}' is both a size and a name from outside the kernel"
                hint = "rename one of them, or take the size from a shape, as in 'len(x)'"
                raise self.fault(message, node, hint)
            return self.sizes[name]
        if name not in self._surroundings:
            hint = did_you_mean(name, [*self.defined, *self.sizes, *self._surroundings])
            raise self.fault(f"'{name}' is not defined", node, hint)
        return captured(self._surroundings[name])

    def callee(self, call: ast.Call) -> Lowered:
        """Lowers the `f` of `f(...)`. A size that is also named `f` does not hide the function."""
        sizes, self.sizes = self.sizes, {} if isinstance(call.func, ast.Name) else self.sizes
        value = self.value(call.func)
        self.sizes = sizes
        return value

    def is_call_of(self, node: ast.expr, *functions: object) -> bool:
        callee = self.callee(node) if isinstance(node, ast.Call) else None
        return isinstance(callee, Static) and any(callee.value is each for each in functions)

    def _attribute(self, owner: Lowered, name: str, node: Syntax) -> Lowered:
        if isinstance(owner, ir.TensorVar) and name == "shape":
            return Aggregate(dict(enumerate(owner.sizes)))
        if isinstance(owner, ir.TensorVar) and name == "ndim":
            return ir.Const(len(owner.sizes))
        if isinstance(owner, Aggregate) and name in owner.fields:
            return owner.fields[name]
        if isinstance(owner, Static) and hasattr(owner.value, name):
            return captured(getattr(owner.value, name))
        hint = "" if isinstance(owner, (Aggregate, Static)) else hints.instead_of(name)
        raise self.fault(f"a kernel cannot use '.{name}' on {described(owner)}", node, hint)

    def subscript(self, node: ast.Subscript) -> Lowered:
        """Lowers a chain such as `a[i][j]`, which is one access to a local or constant array."""
        steps = [node]
        while isinstance(steps[0].value, ast.Subscript):
            steps.insert(0, steps[0].value)
        owner = self.value(steps[0].value)
        while steps and not isinstance(owner, ir.TensorVar):
            key = self.value(steps[0].slice)
            if not _is_constant(key):
                return self._element(self._table(owner, node), steps, [key])
            owner = self._constant_item(owner, key, steps.pop(0))
        if isinstance(owner, ir.TensorVar) and steps:
            return self._element(owner, steps, [])
        return owner

    def _constant_item(self, owner: Lowered, key: Lowered, node: ast.Subscript) -> Lowered:
        index = _constant_value(key)
        try:
            if isinstance(owner, Static):
                item = owner.value[index]
                return captured(item if getattr(item, "ndim", 0) else as_lists(item))
            if isinstance(owner, Aggregate) and owner.is_sequence:
                fields: list[Lowered] = list(owner.fields.values())
                return fields[operator.index(index)]
        except (LookupError, TypeError) as error:
            raise self.fault(f"this index fails: {error}", node) from None
        raise self.fault(f"{described(owner)} cannot be indexed like this", node)

    def _table(self, owner: Lowered, node: ast.Subscript) -> ir.TensorVar:
        try:
            return self.builder.table(_constant_value(owner) if _is_constant(owner) else None)
        except ValueError as error:
            message = f"{described(owner)} cannot have an index that is not constant"
            raise self.fault(message, node, str(error)) from None

    def _element(
        self, tensor: ir.TensorVar, steps: list[ast.Subscript], keys: list[Lowered]
    ) -> ir.Load:
        """Lowers `a[i][j]`, given a step for each `[]` and any `keys` that are lowered already."""
        node, name = steps[-1], ast.unparse(steps[0].value)
        keys = self.values([step.slice for step in steps[len(keys) :]], keys)
        given = [i for k in keys for i in (k.fields.values() if isinstance(k, Aggregate) else [k])]
        is_tensor = tensor.storage == "argument"
        # A tensor takes `x[i, j]`, a local array takes `a[i][j]`, and a constant takes either.
        has_wrong_brackets = (
            len(steps) > 1 if is_tensor else tensor.is_written and len(steps) < len(given)
        )
        if len(given) != len(tensor.sizes) or has_wrong_brackets:
            counts = f"{len(tensor.sizes)} dimensions, but {len(given)} indices are given"
            letters = [chr(ord("i") + d % 18) for d in range(len(tensor.sizes))]
            hint = f"write {name}[{(', ' if is_tensor else '][').join(letters) or '()'}]"
            if tensor.slice:
                hint += "; the dimensions of '...' take no index"
            problem = "cannot be indexed like this" if has_wrong_brackets else f"has {counts}"
            raise self.fault(f"'{name}' {problem}", node, hint)
        indices = [self.integer(index, node.slice, "an index") for index in given]
        place = self.source.place(node)
        if tensor.given:
            self.builder.check(tensor.given, f"{place}: '{name}' is None")
        message = f"{place}: index out of range in {ast.unparse(node)}"
        return self.builder.element(tensor, indices, message)

    def _unary(self, sign: ast.unaryop, node: ast.expr) -> ir.Expr:
        if isinstance(sign, ast.Not):
            return operation("not", "bool", self.truth(node))
        value = self.value(node)
        if isinstance(sign, ast.Invert):
            return operation("invert", "int", self.integer(value, node, "the operand of ~"))
        if isinstance(sign, ast.USub) and isinstance(value, ir.Const) and value.value == 2**63:
            return ir.Const(-value.value)  # 2**63 fits 64 bits only when negated.
        number = self.number(value, node)
        number = converted(number, widest(number.kind, "int"))
        return operation("neg", number.kind, number) if isinstance(sign, ast.USub) else number

    def binary(self, sign: ast.AST, operands: Sequence[Lowered], node: Syntax) -> ir.Expr:
        name = OPERATORS.get(type(sign))
        if name is None:
            raise self.fault("this operator is not supported in a kernel", node)
        left, right = (self.number(operand, node) for operand in operands)
        if name in BITWISE and "float" in (left.kind, right.kind):
            raise self.fault(f"{name} does not take a float", node)
        return self.builder.binary(name, left, right, self.source.place(node))

    def _short_circuit(
        self, sign: ast.boolop, operands: list[ast.expr], lower: Callable[[ast.expr], ir.Expr]
    ) -> ir.Expr:
        first, is_and = lower(operands[0]), isinstance(sign, ast.And)
        if len(operands) == 1 or (isinstance(first, ir.Const) and bool(first.value) != is_and):
            return first
        if isinstance(first, ir.Const):
            return self._short_circuit(sign, operands[1:], lower)
        rest = self.lower_separately(lambda: self._short_circuit(sign, operands[1:], lower))
        if rest[0] or widest(first.kind, rest[1].kind) != "bool":
            first = self.builder.reusable(first)
        sides = (rest, ([], first)) if is_and else (([], first), rest)
        return self.builder.choice(converted(first, "bool"), *sides)

    def _comparison(self, left: Lowered, node: ast.Compare, step: int) -> ir.Expr:
        sign, is_last = node.ops[step], step == len(node.ops) - 1
        left, right = self.values([node.comparators[step]], [left])
        if not is_last and not isinstance(right, ir.Var):
            right = self.builder.copied(right)
        result = self._static_test(sign, left, right) or self.binary(sign, [left, right], node)
        if is_last or result == ir.Const(False):
            return result
        if isinstance(result, ir.Const):
            return self._comparison(right, node, step + 1)
        rest = self.lower_separately(lambda: self._comparison(right, node, step + 1))
        return self.builder.choice(result, rest, ([], ir.Const(False)))

    def _static_test(self, sign: ast.cmpop, left: Lowered, right: Lowered) -> ir.Expr | None:
        """Lowers `x is None`, or a test of constants like `mode == "a"`; otherwise returns None."""
        pair = [_constant_value(value) for value in (left, right) if _is_constant(value)]
        if len(pair) == 2 and type(sign) in _STATIC_TESTS:
            try:
                return ir.Const(bool(_STATIC_TESTS[type(sign)](*pair)))
            except TypeError:
                return None
        if isinstance(sign, (ast.Is, ast.IsNot)) and any(value is None for value in pair):
            for tensor in (left, right):
                if isinstance(tensor, ir.TensorVar) and tensor.given:
                    is_none = operation("not", "bool", tensor.given)
                    return tensor.given if isinstance(sign, ast.IsNot) else is_none
            return ir.Const(isinstance(sign, ast.IsNot))
        return None

    def _call(self, node: ast.Call) -> Lowered:
        callee, text = self.callee(node), ast.unparse(node.func)
        function = callee.value if isinstance(callee, Static) and callable(callee.value) else None
        names = [keyword.arg for keyword in node.keywords if keyword.arg]
        if len(names) < len(node.keywords):
            raise self.fault("'**' is not supported in a kernel", node)
        counts = next((counts for known, counts in FUNCTIONS.items() if known is function), ())
        if isinstance(function, Intrinsic):
            operands = map(converted, map(self.scalar, node.args), function.kinds[1:])
            return ir.Op(function.name, tuple(operands), function.kinds[0])
        if not (counts or function is len or isinstance(function, Macro)):
            module = str(getattr(function, "__module__", None) or "").partition(".")[0]
            hint = hints.instead_of(text.rpartition(".")[2], module)
            raise self.fault(f"a kernel cannot call '{text}'", node, hint)
        arguments = self.values([*node.args, *(keyword.value for keyword in node.keywords)])
        if isinstance(function, Macro):
            named = dict(zip(names, arguments[len(node.args) :], strict=True))
            return self.inline(function, node, arguments[: len(node.args)], named)
        match arguments:
            case [Static(str(word))] if function is float and re.fullmatch(_SPECIAL_FLOAT, word):
                return ir.Const(float(word))
        if not names and len(arguments) in counts:
            numbers = [self.number(*pair) for pair in zip(arguments, node.args, strict=True)]
            return lowered_call(self.builder, function, numbers, self.source.place(node))
        match arguments if function is len and not names else None:
            case [ir.TensorVar(sizes=[first, *_])]:
                return first
            case [Aggregate(fields)]:
                return ir.Const(len(fields))
            case [Static(items)] if isinstance(as_lists(items), (tuple, list)):
                return ir.Const(len(items))
        needs_loop = function is not len and any(isinstance(a, ir.TensorVar) for a in arguments)
        hint = hints.instead_of(text.rpartition(".")[2], "math") if needs_loop else ""
        raise self.fault(f"'{text}' does not take these arguments in a kernel", node, hint)


def _is_constant(value: Lowered) -> bool:
    if isinstance(value, Aggregate):
        return value.is_sequence and all(map(_is_constant, value.fields.values()))
    return isinstance(value, (Static, ir.Const))


def _constant_value(value: Lowered) -> Any:
    if isinstance(value, Aggregate):
        return tuple(map(_constant_value, value.fields.values()))
    assert isinstance(value, (Static, ir.Const))
    return value.value
