"""Runs the IR of integer kernels, and asserts every property that a pass claims to have proved."""

import operator
from itertools import product

from codegen.lang import ir

_OPERATIONS = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "//": operator.floordiv,
    "%": operator.mod, "&": operator.and_, "|": operator.or_, "^": operator.xor,
    "<<": lambda a, b: a << min(b, 64), ">>": operator.rshift, "<": operator.lt, "<=": operator.le,
    ">": operator.gt, ">=": operator.ge, "==": operator.eq, "!=": operator.ne, "neg": operator.neg,
    "invert": operator.invert, "not": operator.not_, "abs": abs, "min": min, "max": max,
    "bool": bool, "int": int, "float": float, "narrow": int, "add_narrow": operator.add,
    "is_index": lambda i, n: -n <= i < n, "from_end": lambda i, n: i + n if i < 0 else i,
    "advance": lambda i, stop, step: min(i + step, stop), "is_contiguous": lambda: True,
}  # fmt: skip
_COMBINE = {"+": operator.add, "*": operator.mul, "min": min, "max": max}


class Failed(Exception):
    """A check of the kernel failed."""


class TooLong(Exception):
    """The kernel ran too many statements."""


class _Jump(Exception):
    pass


def _wrapped(value):
    return (value + 2**63) % 2**64 - 2**63 if type(value) is int else value


class Machine:
    """An IR interpreter. `values` maps names to scalars, sizes and tensors (dicts by index)."""

    def __init__(self, function, values):
        self.values, self._steps_left = dict(values), 3000
        self._touched = []  # For each open piece of a prange, what it has read and written.
        for size, expression in function.derived_sizes.items():
            self.values[size.name] = self._value(expression)
        self._function = function

    def run(self):
        try:
            self._block(self._function.body)
        except _Jump as jump:
            assert jump.args == ("return",)

    def _element(self, element, is_store):
        name, index = element.tensor.name, tuple(map(self._value, element.indices))
        assert index in self.values[name], f"{name}{list(index)} is out of range"
        if element.tensor.storage == "argument":
            for touched in self._touched:
                touched[is_store].add((name, index))
        return self.values[name], index

    def _value(self, value):
        match value:
            case ir.Const(constant):
                return constant
            case ir.Var(name):
                return self.values[name]
            case ir.Load():
                elements, index = self._element(value, False)
                assert elements[index] is not None, "this element has not been zeroed"
                return elements[index]
            case ir.Op("select", (condition, a, b)):
                return self._value(a if self._value(condition) else b)
            case ir.Op("and" | "or" as name, (a, b)):
                first = self._value(a)
                return self._value(b) if first == (name == "and") else first
        operands = list(map(self._value, value.operands))
        result = _OPERATIONS[value.name](*operands)
        if value.is_native:
            assert result == _wrapped(result)
            assert value.name not in ("//", "%") or min(operands) >= 0
        assert "narrow" not in value.name or -(2**31) <= result < 2**31
        return _wrapped(result)

    def _block(self, block):
        for statement in block:
            self._steps_left -= 1
            if self._steps_left < 0:
                raise TooLong
            self._statement(statement)

    def _statement(self, statement):
        match statement:
            case ir.Assign(target, value):
                self.values[target.name] = self._value(value)
            case ir.Store(element, value):
                result = self._value(value)
                elements, index = self._element(element, True)
                elements[index] = result
            case ir.Fill(tensor, value):
                elements = self.values.setdefault(tensor.name, {})
                indices = product(*(range(self._value(size)) for size in tensor.sizes))
                elements.update(dict.fromkeys(indices, self._value(value)))
            case ir.Check(condition, message):
                if not self._value(condition):
                    raise Failed(message)
            case ir.If(condition, body, otherwise):
                self._block(body if self._value(condition) else otherwise)
            case ir.For(counter, start, stop, step):
                span = range(*map(self._value, (start, stop, step)))
                assert not (statement.cannot_overflow and span) or span[-1] + span.step < 2**63
                self._loop(statement.body, (self.values.update({counter.name: i}) for i in span))
            case ir.While(condition, body):
                self._loop(body, iter(lambda: self._value(condition), False))
            case ir.Parallel():
                self._pieces(statement)
            case ir.Jump(word) | ir.Leave(word):
                raise _Jump(word)
            case ir.Inlined(label, body):
                self._until(body, label)

    def _until(self, body, *words):
        try:
            self._block(body)
        except _Jump as jump:
            if jump.args[0] not in words:
                raise
            return jump.args[0]

    def _loop(self, body, iterations):
        for _ in iterations:
            if self._until([ir.If(ir.Const(True), body)], "break", "continue") == "break":
                break

    def _pieces(self, loop):
        """Runs each iteration as its own piece, and asserts that no two pieces conflict."""
        span, outer = range(*map(self._value, (loop.start, loop.stop, loop.step))), self.values
        totals = {v.name: outer[v.name] for v in loop.reductions}
        neutral = {
            v.name: {"+": 0, "*": 1}.get(k, outer[v.name]) for v, k in loop.reductions.items()
        }
        read, written = set(), set()
        for i in span:
            self.values = outer | neutral | {loop.first.name: i, loop.end.name: i + 1}
            self._touched.append((set(), set()))
            self._block(loop.body)
            loads, stores = self._touched.pop()
            assert not (stores & (read | written) or loads & written), "two iterations clash"
            read, written = read | loads, written | stores
            for v, kind in loop.reductions.items():
                totals[v.name] = _wrapped(_COMBINE[kind](totals[v.name], self.values[v.name]))
        self.values = outer | totals
