"""Prints the IR as the lines of a C++ function. `py::` is KernelSupport.h."""

from __future__ import annotations

import math
from collections import Counter

from codegen.cpp.literals import integer_literal, string_literal
from codegen.lang import ir
from codegen.lang.proofs import bounds_of, overwrites

TYPES = {"bool": "bool", "int": "int64_t", "float": "double"}

# Where C++ means something else than Python, or nothing at all.
_INT_HELPERS = {
    "+": "add", "-": "subtract", "*": "multiply", "//": "floor_divide", "%": "modulo",
    "**": "power", "<<": "shift_left", ">>": "shift_right", "neg": "negate", "abs": "absolute",
}  # fmt: skip
_FLOAT_HELPERS = {
    "//": "py::float_floor_divide", "%": "py::float_modulo", "**": "std::pow", "abs": "std::fabs",
}  # fmt: skip
_PREFIXES = {"neg": "-", "not": "!", "invert": "~"}
_INFIXES = {"and": "&&", "or": "||"}


def expression(value: ir.Expr) -> str:
    match value:
        case ir.Const(constant):
            return _literal(constant)
        case ir.Var(name):
            return name
        case ir.Load(tensor, indices):
            return _call(tensor.name, indices)
    name, operands, kind = value.name, value.operands, value.kind
    if kind == "int" and name in _INT_HELPERS and not bounds_of(value):
        return _call(f"py::{_INT_HELPERS[name]}", operands)
    if kind == "float" and name in _FLOAT_HELPERS:
        return _call(_FLOAT_HELPERS[name], operands)
    if name in _PREFIXES:
        return _PREFIXES[name] + _operand(operands[0])
    if name == "select":
        return "{} ? {} : {}".format(*map(_operand, operands))
    if kind == "bool" and name in ("&", "|", "^"):  # Without the int, clang suspects a typo.
        return f"bool(int({expression(operands[0])}) {name} {_operand(operands[1])})"
    if name in _INFIXES or not name[0].isalpha():
        return f" {_INFIXES.get(name, name)} ".join(map(_operand, operands))
    if name == "bool":
        return f"{_operand(operands[0])} != 0"
    if name in TYPES:
        return _call(TYPES[name], operands)
    if name in ("min", "max"):
        return _call(f"py::{name}<{TYPES[kind]}>", operands)
    return _call(name.replace("math.", "std::") if "." in name else f"py::{name}", operands)


def _call(function: str, arguments: tuple[ir.Expr, ...]) -> str:
    return f"{function}({', '.join(map(expression, arguments))})"


def _operand(value: ir.Expr) -> str:
    """In parentheses, unless it is a name, a number or a single call."""
    text, depth = expression(value), 0
    for character in text:
        depth += (character == "(") - (character == ")")
        if character == " " and depth == 0:
            return f"({text})"
    return f"({text})" if text[0] in "-!~" else text


def _literal(value: bool | int | float) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int):
        return integer_literal(value)
    if math.isnan(value):
        return "py::kNan"
    return repr(value).replace("inf", "py::kInfinity")


def body_lines(function: ir.KernelBody) -> list[str]:
    return _Printer(function).lines


def unread_parameters(function: ir.KernelBody) -> list[ir.Var | ir.TensorVar]:
    used: set[object] = {tensor for tensor, _ in function.sizes.values()}
    for statement in ir.statements_in(function.body):
        used.update(p.tensor if isinstance(p, ir.Load) else p for p in ir.read_by(statement))
    return [parameter for parameter in function.parameters if parameter not in used]


def _mentions(block: ir.Block) -> Counter[ir.Var]:
    found: Counter[ir.Var] = Counter()
    for statement in ir.statements_in(block):
        found.update(part for part in ir.read_by(statement) if isinstance(part, ir.Var))
        if isinstance(statement, ir.Assign):
            found[statement.target] += 1
    return found


class _Printer:
    def __init__(self, function: ir.KernelBody) -> None:
        statements = list(ir.statements_in(function.body))
        self._total = _mentions(function.body)
        self._read = {p for s in statements for p in ir.read_by(s) if isinstance(p, ir.Var)}
        self._declared = {*function.parameters, *function.sizes}
        self._declared |= {s.counter for s in statements if isinstance(s, ir.For)}
        self.lines = [
            f"{self._unused(size)}const int64_t {size.name} = {tensor.name}.sizes[{dimension}];"
            for size, (tensor, dimension) in function.sizes.items()
        ]
        for tensor in function.parameters:
            is_output = isinstance(tensor, ir.TensorVar) and tensor.is_output
            if (
                isinstance(tensor, ir.TensorVar)
                and is_output
                and not overwrites(function.body, tensor)
            ):
                self.lines.append(f"{tensor.name}.fill_with_zeros();")
        self.lines += [*self._block(function.body), "return nullptr;"]

    def _unused(self, variable: ir.Var) -> str:
        return "" if variable in self._read else "[[maybe_unused]] "

    def _block(self, block: ir.Block) -> list[str]:
        """Declares each variable in the innermost block that has all its uses."""
        lines = []
        for statement in block:
            inner = [_mentions(each) for each in ir.blocks_of(statement)]
            declaration = ""
            for variable in _mentions([statement]):
                if variable in self._declared or any(
                    m[variable] == self._total[variable] for m in inner
                ):
                    continue
                self._declared.add(variable)
                typed = f"{self._unused(variable)}{TYPES[variable.kind]} "
                if isinstance(statement, ir.Assign) and statement.target is variable:
                    declaration = typed
                else:
                    lines.append(f"{typed}{variable.name}{{}};")
            first, *rest = self._statement(statement)
            lines += [declaration + first, *rest]
        return lines

    def _braced(self, head: str, block: ir.Block) -> list[str]:
        return [f"{head} {{".lstrip(), *("  " + line for line in self._block(block)), "}"]

    def _statement(self, statement: ir.Statement) -> list[str]:
        match statement:
            case ir.Assign(target, value):
                return [f"{target.name} = {expression(value)};"]
            case ir.Store(ir.Load(tensor, indices), value):
                return [f"{_call(f'{tensor.name}.at', indices)} = {expression(value)};"]
            case ir.Check(condition, message):
                return [f"if (!{_operand(condition)}) return {string_literal(message)};"]
            case ir.If(condition, body, otherwise):
                lines = self._braced(f"if ({expression(condition)})", body)
                return lines[:-1] + self._braced("} else", otherwise) if otherwise else lines
            case ir.For():
                return self._braced(_loop_head(statement), statement.body)
            case ir.While(condition, body):
                return self._braced(f"while ({expression(condition)})", body)
            case ir.Inlined(label, body):
                return [*self._braced("", body), f"{label}:;"]
            case ir.Leave(label):
                return [f"goto {label};"]
            case ir.Jump("return"):
                return ["return nullptr;"]
        assert isinstance(statement, ir.Jump)
        return [f"{statement.word};"]


def _loop_head(loop: ir.For) -> str:
    name, stop, step = loop.counter.name, _operand(loop.stop), _operand(loop.step)
    advance = f"{name} = py::advance({name}, {stop}, {step})"
    if not isinstance(loop.step, ir.Const):
        condition = f"{step} > 0 ? {name} < {stop} : {name} > {stop}"
    else:
        condition = f"{name} {'<' if loop.step.value > 0 else '>'} {stop}"
        advance = {1: f"++{name}", -1: f"--{name}"}.get(int(loop.step.value), advance)
    return f"for (int64_t {name} = {expression(loop.start)}; {condition}; {advance})"
