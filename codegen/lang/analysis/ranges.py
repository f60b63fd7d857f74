"""The range analysis: which values each int and bool can have at each point in a kernel.

It collects inequalities, called facts, from loops, conditions, checks and assignments.
Integers wrap at 64 bits, so a polynomial is used as a value only if it is proved not to overflow.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce

from codegen.lang import ir
from codegen.lang.analysis.arithmetic import BOOL, FALSE, INT64, TRUE, Arithmetic
from codegen.lang.analysis.facts import State
from codegen.lang.analysis.polynomials import Atom, Polynomial
from codegen.lang.ir.folding import operation
from codegen.lang.limits import LARGEST_SIZE

# A callback of `Ranges.walk`. It returns a statement to keep, whose blocks are walked next, or a
# list of replacement statements, which are visited in turn.
Visit = Callable[[ir.Statement], ir.Statement | ir.Block]


class Ranges(Arithmetic):
    """The facts at one point in a kernel. Pass `function` to add the bounds of its tensor sizes."""

    def __init__(self, function: ir.KernelBody | None = None) -> None:
        super().__init__()
        self._function = function

    def value(self, expression: ir.Expr) -> Polynomial:
        """Returns the value of an int or bool expression at this point."""
        return self._as_int64(self._modular_value(expression))

    def cannot_overflow(self, expression: ir.Expr) -> bool:
        """Returns whether a `+`, `-`, `*` or negation provably fits 64 bits."""
        return isinstance(expression, ir.Op) and self._fits(
            self._ring_operation(expression.name, *map(self.value, expression.operands))
        )

    def truth(self, condition: ir.Expr) -> bool | None:
        """Returns a condition's value if that can be proved, and None otherwise."""
        return self.decide(self.value(condition))

    def is_in_range(self, index: ir.Expr, size: ir.Expr) -> bool:
        """Returns whether `0 <= index < size` is proved."""
        own = self.value(index)
        return self.proves(own, self.value(size) - 1 - own)

    def can_evaluate(self, expression: ir.Expr) -> bool:
        """Returns whether an expression is safe to evaluate here, before its checks have run."""
        for part in ir.subexpressions(expression):
            match part:
                case ir.Load(tensor, indices):
                    is_given = tensor.given is None or self.truth(tensor.given)
                    if not (is_given and all(map(self.is_in_range, indices, tensor.sizes))):
                        return False
                case ir.Op("//" | "%" | "**" | "<<" | ">>", (_, right), "int"):
                    if not self.proves(self.value(right) - 1):
                        return False
                case ir.Op("int", (operand,)) if operand.kind == "float":
                    return False
        return True

    def assume_outcome(self, condition: ir.Expr, outcome: bool = True) -> None:
        """Records that an IR condition has the given outcome."""
        for part in ir.subexpressions(condition):
            if isinstance(part, ir.Var) and part in self.state:
                # Variables are stored modulo 2**64, but the new fact is about the wrapped value.
                # Store that value, so that a fact about `k` also tells us about `k + 1`.
                self.set(part, self.value(part))
        value = self.value(condition)
        self.assume(value if outcome else 1 - value)

    def expression(self, value: Polynomial) -> ir.Expr | None:
        """Returns IR that computes `value` from parameters and inputs, or None if it cannot."""
        total: ir.Expr | None = None
        # Sorted so that the output is deterministic, and positive terms come first.
        terms = value.terms
        for monomial in sorted(terms, key=lambda m: (terms[m] < 0, not m, [a.rank for a in m])):
            n = terms[monomial]
            factors = list(filter(None, map(self._expression_of, monomial)))
            if len(factors) < len(monomial) or abs(n) > INT64[1]:
                return None
            number = abs(n) if total else n
            factors += [ir.Const(number)] if number != 1 or not factors else []
            term = reduce(lambda a, b: operation("*", "int", a, b), factors)
            total = operation("+" if n > 0 else "-", "int", total, term) if total else term
        return total or ir.Const(0)

    def _expression_of(self, atom: Atom) -> ir.Expr | None:
        match atom.operation, atom.operands:
            case "//" | "%", (value, divisor) if (divisor.constant or 0) > 0 and self._fits(value):
                left, right = self.expression(value), self.expression(divisor)
                return left and right and ir.Op(atom.operation, (left, right), "int")
        return atom.source if atom.source and atom.source.kind == "int" else None

    def walk(self, block: ir.Block, visit: Visit) -> ir.Block:
        """Rewrites a block by calling `visit` on each statement, with the facts that hold there."""
        result: ir.Block = []
        for statement in block:
            if isinstance(statement, ir.While):
                self.forget(statement.body)
            new = visit(statement)
            result += (
                self.walk(new, visit) if isinstance(new, list) else [self._advance_over(new, visit)]
            )
            if ir.always_jumps(result):
                break
        return result

    def forget(self, block: ir.Block) -> None:
        """Gives an unknown value to each variable that `block` assigns to."""
        for statement in ir.assignments_in(block):
            if statement.target.kind != "float":
                self.set(statement.target, self._unknown_like(statement.target))

    @contextmanager
    def iteration(self, loop: ir.For) -> Iterator[Polynomial]:
        """Enters an arbitrary iteration of a loop, and yields the iteration's number.

        The number is the counter itself, or `t` for a strided counter `start + step * t`.
        """
        with self.scope():
            start, stop, step = map(self.value, (loop.start, loop.stop, loop.step))
            self.forget(loop.body)
            first, last = self.span(start, stop, step)
            number = counter = self.unknown()
            if first is not None and last is not None:
                self.add(last - first, number - first, last - number)
            if self._is_strided(start, stop, step):
                counter = start + step * number
            self.set(loop.counter, counter)
            yield number

    def has_no_gaps(self, loop: ir.For, number: Polynomial) -> bool:
        """Returns whether the loop has an iteration for every number in its `span`."""
        return loop.step in (ir.Const(1), ir.Const(-1)) or self.value(loop.counter) != number

    def _is_strided(self, start: Polynomial, stop: Polynomial, step: Polynomial) -> bool:
        """Returns whether to model a counter `i` as `start + step * t`, so `i % step` is known."""
        ends = (*self.limits(start), *self.limits(stop), *self.limits(step))
        return abs(step.constant or 0) > 1 and max(map(abs, ends)) < 2**60

    def span(
        self, start: Polynomial, stop: Polynomial, step: Polynomial
    ) -> tuple[Polynomial, Polynomial] | tuple[None, None]:
        """Returns the least and the greatest number that `iteration` may yield."""
        if self._is_strided(start, stop, step):
            sign = 1 if self.proves(step) else -1
            return FALSE, self.quotient((stop - start) * sign - 1, step * sign)
        if self.proves(step):
            return start, stop - 1
        return (stop + 1, start) if self.proves(-step) else (None, None)

    def _advance_over(self, statement: ir.Statement, visit: Visit) -> ir.Statement:
        """Updates the facts to the point after a statement, and walks its nested blocks."""
        match statement:
            case ir.Assign(target, value) if target.kind != "float":
                self.set(target, self._modular_value(value))
            case ir.Check(condition):
                self.assume_outcome(condition)
            case ir.If():
                return self._branches(statement, visit)
            case ir.For() | ir.While() | ir.Inlined() | ir.Parallel():
                with self.iteration(statement) if isinstance(statement, ir.For) else self.scope():
                    self._enter(statement)
                    body = self.walk(statement.body, visit)
                self.forget(body)
                return replace(statement, body=body)
        return statement

    def _enter(self, statement: ir.Compound) -> None:
        """Records what holds at the start of the body of a While or a Parallel."""
        if isinstance(statement, ir.While):
            self.assume_outcome(statement.condition)
        elif isinstance(statement, ir.Parallel):
            start, stop = self.value(statement.start), self.value(statement.stop)
            self.forget(statement.body)
            for variable in (statement.first, statement.end):
                self.set(variable, value := self.unknown())
                self.add(value - start, stop - value)

    def _branches(self, statement: ir.If, visit: Visit) -> ir.If:
        condition = self.value(statement.condition)
        blocks, ends = [], list[State]()
        for outcome, block in ((True, statement.body), (False, statement.otherwise)):
            with self.scope() as changes:
                self.assume(condition if outcome else 1 - condition)
                self.assume_outcome(statement.condition, outcome)
                blocks.append(self.walk(block, visit))
            if not ir.always_jumps(blocks[-1]):
                ends.append(changes)
        if len(ends) == 1:
            for key, value in ends[0].items():
                self.set(key, value)
        elif ends:
            self._merge_branches(condition, ends, [*blocks[0], *blocks[1]])
        return ir.If(statement.condition, *blocks)

    def _merge_branches(self, condition: Polynomial, ends: list[State], branches: ir.Block) -> None:
        """After an `if`, models each assigned variable as a `select` of its two possible values."""
        targets = dict.fromkeys(each.target for each in ir.assignments_in(branches))
        variables = [each for each in targets if each.kind != "float"]
        if not variables:
            return
        sides = []
        for changes in ends:
            with self.scope():
                for key, value in changes.items():
                    self.set(key, value)
                values = list(map(self.value, variables))
                sides.append([(value, self.limits(value)) for value in values])
        for variable, (yes, a), (no, b) in zip(variables, *sides, strict=True):
            if variable.kind == "bool":
                yes = Polynomial.of(a[0]) if a[0] == a[1] else yes
                no = Polynomial.of(b[0]) if b[0] == b[1] else no
                self.set(variable, self.select_bool(condition, yes, no))
            else:
                self.set(variable, result := self.select(condition, yes, no))
                self.add(result - min(a + b), max(a + b) - result)

    def _fits(self, value: Polynomial) -> bool:
        least, most = self.limits(value)
        if INT64[0] <= least and most <= INT64[1]:
            return True
        if not value.is_small or not self.proves(value - INT64[0]):
            return False
        # Every tensor dimension fits, so `i * m + j` does if it is at most a dimension `n * m`.
        sizes = self._function.derived_sizes if self._function else ()
        bounds = (Polynomial.of(INT64[1]), *map(self._modular_value, sizes))
        return any(self.proves(bound - value) for bound in bounds)

    def _as_int64(self, value: Polynomial) -> Polynomial:
        """Returns the value after wrapping: itself if it fits, and otherwise a new unknown."""
        if value.constant is not None:
            return Polynomial.of((value.constant - INT64[0]) % 2**64 + INT64[0])
        return value if self._fits(value) else self.function("wrapped", value)

    def _unknown_like(self, expression: ir.Expr) -> Polynomial:
        return self.unknown(BOOL if expression.kind == "bool" else INT64)

    def _modular_value(self, expression: ir.Expr) -> Polynomial:
        """Returns a polynomial that equals the expression modulo 2**64."""
        match expression:
            case ir.Const(number):
                return Polynomial.of(int(number))
            case ir.Var():
                return self.state.get(expression) or self._parameter(expression)
            case ir.Load():
                return self._element(expression)
            case ir.Op(_, operands) if any(operand.kind == "float" for operand in operands):
                return self._unknown_like(expression)
            case ir.Op("+" | "-" | "*" | "neg" | "invert" as name, operands):
                result = self._ring_operation(name, *map(self._modular_value, operands))
                return result if result.is_small else self.function("wrapped", result)
            case ir.Op("<<", (left, ir.Const(int(places)))) if 0 <= places < 63:
                return self._modular_value(ir.Op("*", (left, ir.Const(2**places)), "int"))
        evaluate = self._condition if expression.kind == "bool" else self._integer
        return evaluate(expression.name, tuple(map(self.value, expression.operands)))

    def _parameter(self, variable: ir.Var) -> Polynomial:
        limits = BOOL if variable.kind == "bool" else INT64
        if self._function and variable in self._function.derived_sizes:
            return self._modular_value(self._function.derived_sizes[variable])
        if self._function and variable in self._function.sizes:
            limits = 0, LARGEST_SIZE
        return self.function(variable, limits=limits, source=variable)

    def _element(self, element: ir.Load) -> Polynomial:
        tensor = element.tensor
        limits = BOOL if tensor.kind == "bool" else tensor.limits or INT64
        if tensor.is_written:
            return self.unknown(limits)
        indices = map(self.value, (*filter(None, [tensor.slice]), *element.indices))
        return self.function(tensor, *indices, limits=limits, source=element)

    @staticmethod
    def _ring_operation(name: str, left: Polynomial, right: Polynomial = FALSE) -> Polynomial:
        if name in ("neg", "invert"):
            return -left - (name == "invert")
        return left + right if name == "+" else left - right if name == "-" else left * right

    def _condition(self, name: str, operands: tuple[Polynomial, ...]) -> Polynomial:
        match name, operands:
            case "not", (a,):
                return 1 - a
            case "bool", (a,):
                return 1 - self.equal(a, FALSE)
            case "and" | "&" | "min", (a, b):
                return self.logical_and(a, b)
            case "or" | "|" | "max", (a, b):
                return 1 - self.logical_and(1 - a, 1 - b)
            case "==" | "!=" | "^", (a, b):
                return self.equal(a, b) if name == "==" else 1 - self.equal(a, b)
            case ("<" | "<=", (a, b)) | (">" | ">=", (b, a)):
                return self.at_most(a if "=" in name else a + 1, b)
            case "is_index", (index, size) if self.proves(index):
                return self.at_most(index + 1, size)
            case "is_index", (index, size):
                return self.logical_and(self.at_most(-size, index), self.at_most(index + 1, size))
            case "select", (condition, a, b):
                return self.select_bool(condition, a, b)
        return self.function(name, *operands, limits=BOOL)

    def _integer(self, name: str, operands: tuple[Polynomial, ...]) -> Polynomial:
        match name, operands:
            case "int" | "narrow", (a,):
                return a
            case _, (a,) if limits := ir.INT_LIMITS.get(name):
                return a if self.is_within(a, limits) else self.function(name, a, limits=limits)
            case "abs", (a,):
                return self.min_or_max("max", a, self._as_int64(-a))
            case "min" | "max", (a, b):
                return self.min_or_max(name, a, b)
            case "select", (condition, a, b):
                return self.select(condition, a, b)
            case "from_end", (index, size):
                return self.select(self.at_most(FALSE, index), index, self._as_int64(index + size))
            case "//", (a, b):
                return self.quotient(a, b)
            case "%", (a, b):
                return self.remainder(a, b)
            case ">>", (a, b):
                return self.shifted_right(a, b)
            case "&" | "|" | "^", (a, b):
                return self.bitwise(name, a, b)
            case "advance", (first, stop, step) if self.proves(step - TRUE, stop - first):
                return self.min_or_max("min", stop, first + step)
        return self.function(name, *operands)
