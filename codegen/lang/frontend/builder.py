"""Builds IR with Python's semantics: promotes types, folds constants, and adds run-time checks."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import prod
from typing import Any

from codegen.lang import ir, limits
from codegen.lang.analysis.ranges import Ranges
from codegen.lang.frontend.values import Lowered, as_lists, captured, map_numbers
from codegen.lang.ir.folding import converted, fits_int64, operation, widest
from codegen.lang.ir.unique_names import Names

BITWISE = ("&", "|", "^", "<<", ">>")
ZERO = ir.Const(0)

# A kernel's constant lookup tables, each with its elements. The key is the `repr` of the contents.
Tables = dict[str, tuple[ir.TensorVar, list[bool | int | float]]]
Branch = tuple[ir.Block, ir.Expr]  # The statements that must run first, and then the value.


class Builder:
    """Emits statements into the current block of one KernelBody."""

    def __init__(self, tables: Tables) -> None:
        self.tables = tables
        self.known_sizes: dict[ir.Expr, ir.Var] = {}  # Maps a size like `n * m` to its variable.
        self.local_elements = 0
        self.block: ir.Block = []
        self.nesting = self.inlined = 0  # The expression depth, and the number of inlined calls.
        self.files: dict[str, None] = {}  # The source files of inlined @codegen.macro functions.
        self.names = Names()
        self.function = ir.KernelBody([], {}, self.block, self.names)
        # It knows only tensor sizes and loop counters, which is enough to omit most index checks.
        self._ranges = Ranges(self.function)

    def variable(self, wanted: str, kind: ir.NumberKind, is_fixed: bool = False) -> ir.Var:
        return ir.Var(self.names.new(wanted), kind, is_fixed)

    def emit(self, *statements: ir.Statement) -> None:
        self.block += statements

    @contextmanager
    def nested(self) -> Iterator[ir.Block]:
        """Yields a new block, which collects the statements emitted inside the `with`."""
        outer, self.block = self.block, []
        try:
            yield self.block
        finally:
            self.block = outer

    @contextmanager
    def loop(self, counter: ir.Var, *span: ir.Expr) -> Iterator[ir.For]:
        """Emits a loop over `range(*span)`, whose body is emitted inside the `with`."""
        start, stop, step = (e if ir.is_fixed(e) else ir.Var("unknown", "int") for e in span)
        with self._ranges.iteration(ir.For(counter, start, stop, step, [])), self.nested() as body:
            start, stop, step = span
            yield (loop := ir.For(counter, start, stop, step, body))
        self.emit(loop)

    def is_below(self, value: ir.Expr, limit: ir.Expr) -> bool:
        """Returns whether the enclosing loops prove that 0 <= value < limit."""
        return ir.is_fixed(value) and self._ranges.is_in_range(value, limit)

    def copy(self, value: ir.Expr, name: str = "value") -> ir.Expr:
        """Copies the value to a variable if a later assignment or store could change it."""
        if isinstance(value, ir.Const) or ir.is_fixed(value):
            return value
        return self.assigned(value, name)

    def copied(self, value: Lowered) -> Lowered:
        """Copies every number in a value, so that later assignments and stores do not affect it."""
        return map_numbers(value, self.copy)

    def assigned(self, value: ir.Expr, name: str = "value") -> ir.Var:
        variable = self.variable(name, value.kind)
        self.emit(ir.Assign(variable, value))
        return variable

    def reusable(self, value: ir.Expr, name: str = "value") -> ir.Expr:
        """Copies the value to a variable, so that it is evaluated once."""
        return value if isinstance(value, ir.Var) else self.copy(value, name)

    def check(self, condition: ir.Expr, message: str) -> None:
        if not (isinstance(condition, ir.Const) and condition.value):
            self.emit(ir.Check(condition, message))

    def binary(self, name: str, left: ir.Expr, right: ir.Expr, place: str) -> ir.Expr:
        """Returns a binary operation, and emits its checks. `place` is its "file:line"."""
        kind = widest(left.kind, right.kind)
        if name not in ("&", "|", "^", "min", "max"):
            kind = widest(kind, "int")
        if name == "**" and isinstance(right, ir.Const) and right.value < 0:
            kind = "float"
        left, right = converted(left, kind), converted(right, kind)
        if kind == "int" and name in ("/", "//", "%", "**", "<<", ">>"):
            right = self.reusable(right, "operand")
            is_division = name in ("/", "//", "%")
            problem = "integer division by zero" if is_division else f"negative operand of {name}"
            is_valid = operation("!=" if is_division else ">=", "bool", right, ZERO)
            self.check(is_valid, f"{place}: {problem}")
        if name == "/":
            return operation(name, "float", converted(left, "float"), converted(right, "float"))
        result = operation(name, "bool" if name in ir.COMPARISONS else kind, left, right)
        return self.known_sizes.get(result, result) if self.known_sizes else result

    def truncated(self, value: ir.Expr, place: str) -> ir.Expr:
        """Returns `int(value)`, and emits a check that a float fits."""
        if value.kind != "float":
            return converted(value, "int")
        if isinstance(folded := operation("int", "int", value), ir.Const):
            return folded
        value = self.reusable(value)
        self.check(ir.Op("fits_int", (value,), "bool"), f"{place}: the float does not fit an int")
        return ir.Op("int", (value,), "int")

    def element(self, tensor: ir.TensorVar, indices: Sequence[ir.Expr], message: str) -> ir.Load:
        """Returns a tensor's element. Emits bounds checks, and resolves negative indices."""
        checked = []
        for index, size in zip(indices, tensor.sizes, strict=True):
            if not self.is_below(index, size):
                index = self.reusable(index, "index")
                self.check(ir.Op("is_index", (index, size), "bool"), message)
                index = ir.Op("from_end", (index, size), "int")
            checked.append(index)
        return ir.Load(tensor, tuple(checked))

    def table(self, value: Any) -> ir.TensorVar:
        """Returns a list or array as a constant tensor, or raises ValueError with the reason."""
        shape: list[int] = []
        items = [as_lists(value)]
        while items and all(isinstance(item, (list, tuple)) for item in items):
            shape.append(len(items[0]))
            if any(len(item) != shape[-1] for item in items):
                raise ValueError("its rows differ in length")
            if prod(shape) > limits.TABLE_ELEMENTS:
                raise ValueError(f"it exceeds the limit of {limits.TABLE_ELEMENTS:,} elements")
            items = [as_lists(inner) for item in items for inner in item]
        numbers = [each for each in map(captured, items) if isinstance(each, ir.Const)]
        if not (shape and numbers) or len(numbers) < len(items):
            raise ValueError("a variable index needs a tensor, or a list or tuple of numbers")
        kind = widest(*(number.kind for number in numbers))
        values = [{"bool": bool, "int": int, "float": float}[kind](each.value) for each in numbers]
        if kind == "int" and not all(map(fits_int64, values)):
            raise ValueError("an integer in it does not fit 64 bits")
        span = (min(values), max(values)) if kind == "int" else None
        name, sizes = f"kTable{len(self.tables)}", tuple(map(ir.Const, shape))
        table = ir.TensorVar(name, kind, sizes, storage="table", limits=span)
        return self.tables.setdefault(repr((shape, values)), (table, values))[0]

    def choice(self, condition: ir.Expr, if_true: Branch, if_false: Branch) -> ir.Expr:
        """Returns a conditional value. Only the chosen branch's statements run."""
        (first, a), (second, b) = if_true, if_false
        kind = widest(a.kind, b.kind)
        a, b = converted(a, kind), converted(b, kind)
        if first or second:
            result = self.variable("chosen", kind)
            blocks = [*first, ir.Assign(result, a)], [*second, ir.Assign(result, b)]
            self.emit(ir.If(condition, *blocks))
            return result
        if kind == "bool" and (b is condition or b == ir.Const(False)):
            return ir.Op("and", (condition, a), kind)
        if kind == "bool" and (a is condition or a == ir.Const(True)):
            return ir.Op("or", (condition, b), kind)
        return ir.Op("select", (condition, a, b), kind)
