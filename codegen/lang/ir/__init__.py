"""The typed IR of a kernel, and functions that query it.

Expressions are pure and cannot fail. If an operation could fail, a Check statement precedes it.
With batch dimensions (`...` in a shape), the body runs once for each batch index, which is called
a slice. A value's kind is its Python type: bool, int or float. One kind covers several dtypes:
float16 and float32 elements both have the kind float.

An Op is one of Python's operators, a conversion (`bool`, `int`, `float`), `min`, `max`, `abs`,
`select` (`a if c else b`), a function such as `math.exp`, or one of these:

    is_index(i, n)            -n <= i < n
    from_end(i, n)            i + n if i < 0 else i
    fits_int(v)               whether int(v) fits 64 bits
    advance(i, stop, step)    i + step, but not beyond stop
    small_power(v, k)         v ** k by multiplication, for a constant k
    half_power(v)             v ** 0.5 by a square root
    narrow(i)                 i, which is known to fit 32 bits
    add_narrow(a, b)          a + b, which is known to fit 32 bits
    is_contiguous()           whether the last stride of each tensor is one
    first_slice(), end_slice()    the range of slices that this call runs

Only the built-in kernels of the C target use these:

    multiply_add(a, b, c)     a * b + c, with one rounding where the core has such an instruction
    int8(i), uint8(i), int16(i), int32(i), float32(v)    the value after a store to that dtype
    truncate32(v), truncate64(v)    int(v), or the least int of that width if it does not fit
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal

from codegen.diagnostics import Position
from codegen.lang.ir.sizes import Size
from codegen.lang.ir.unique_names import Names

NumberKind = Literal["bool", "int", "float"]
NUMBER_KINDS: tuple[NumberKind, ...] = ("bool", "int", "float")  # In order of type promotion.
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
# The values of each integer dtype but int64, whose range is that of every int.
INT_LIMITS = {
    "int8": (-(2**7), 2**7 - 1),
    "uint8": (0, 2**8 - 1),
    "int16": (-(2**15), 2**15 - 1),
    "int32": (-(2**31), 2**31 - 1),
}
_MAX_FIXED_NODES = 24  # Kept small, because a fixed expression is repeated at each use.


@dataclass(frozen=True, eq=False)
class Const:
    value: bool | int | float

    def __eq__(self, other: object) -> bool:
        """Distinguishes 0.0 from -0.0, and 1 from True."""
        if not (isinstance(other, Const) and type(self.value) is type(other.value)):
            return False
        is_float = isinstance(self.value, float)
        return repr(self.value) == repr(other.value) if is_float else self.value == other.value

    def __hash__(self) -> int:
        return hash(repr(self.value) if isinstance(self.value, float) else self.value)

    @property
    def kind(self) -> NumberKind:
        if isinstance(self.value, bool):
            return "bool"
        return "int" if isinstance(self.value, int) else "float"


@dataclass(eq=False)
class Var:
    """A scalar variable or parameter. Variables compare by identity."""

    name: str
    kind: NumberKind
    is_fixed: bool = False  # True for a tensor size or a loop counter, which is never assigned to.
    is_narrow: bool = False  # Whether it is an int that is known to fit 32 bits.


@dataclass(eq=False)
class TensorVar:
    """A tensor argument, a local array, or a table of constants defined outside the kernel."""

    name: str
    kind: NumberKind
    sizes: tuple[Expr, ...]
    is_written: bool = False
    is_output: bool = False
    storage: Literal["argument", "local", "table"] = "argument"
    limits: tuple[int, int] | None = None  # The range of an element, for a small integer type.
    may_be_half: bool = False  # Whether float16 is one of its dtypes.
    slice: Var | None = None  # For a tensor with `...`, the current slice: an implicit first index.
    given: Var | None = None  # For an optional tensor, a bool that is false if it is None.


@dataclass(frozen=True)
class Op:
    """An operation from the list at the top of this file. Binary operands have the same kind."""

    name: str
    operands: tuple[Expr, ...]
    kind: NumberKind
    # Whether C's own integer operator gives the same result: the operation cannot overflow, and a
    # division has no negative operand.
    is_native: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Load:
    """One element of a tensor. The indices are non-negative and in range."""

    tensor: TensorVar
    indices: tuple[Expr, ...]

    @property
    def kind(self) -> NumberKind:
        return self.tensor.kind


Expr = Const | Var | Op | Load
IS_CONTIGUOUS = Op("is_contiguous", (), "bool")


@dataclass
class Assign:
    target: Var
    value: Expr


@dataclass
class Store:
    target: Load
    value: Expr


@dataclass
class Fill:
    """Sets every element of a local array, or zeroes the current slice of an output."""

    tensor: TensorVar
    value: Expr


@dataclass
class SetLength:
    """Sets the actual length of the outputs that declare only a maximum, as in `int64[<=n]`."""

    value: Expr


@dataclass
class Check:
    """Fails the call with `message` unless the condition holds."""

    condition: Expr
    message: str


@dataclass
class If:
    condition: Expr
    body: Block
    otherwise: Block = field(default_factory=list)


@dataclass
class For:
    """A loop over `range(start, stop, step)`. The body does not change `stop` or `step`."""

    counter: Var
    start: Expr
    stop: Expr
    step: Expr
    body: Block
    prange: Position | None = None  # The source position of `codegen.prange`, a parallel range.
    # Maps each accumulator whose updates may be reordered to its operation: `+`, `min` or `max`.
    reductions: dict[Var, str] = field(default_factory=dict)
    cannot_overflow: bool = False  # Whether adding the step to the counter always fits 64 bits.
    is_independent: bool = False  # Whether no iteration touches an element that another writes.
    # How the C target runs it: as a loop, as a copy of the body for each iteration, or as vectors.
    form: Literal["loop", "unrolled", "lanes"] = "loop"


@dataclass
class Parallel:
    """Splits a range into pieces, and runs the body once per piece `[first, end)`, on threads."""

    first: Var
    end: Var
    start: Expr
    stop: Expr
    step: Expr
    cost: Expr  # An estimate of how many statements one iteration runs.
    body: Block
    reductions: dict[Var, str]  # Accumulators. The pieces' results are combined in order.


@dataclass
class While:
    condition: Expr
    body: Block


@dataclass
class Jump:
    word: Literal["break", "continue", "return"]


@dataclass
class Inlined:
    """A labelled block that `Leave` can exit, such as an inlined function that returns early."""

    label: str
    body: Block


@dataclass
class Leave:
    """Jumps to the end of the enclosing `Inlined` block with this label."""

    label: str


Compound = For | Parallel | While | Inlined  # The statements that have exactly one block.
Statement = Assign | Store | Fill | SetLength | Check | If | Compound | Jump | Leave
Block = list[Statement]


@dataclass
class KernelBody:
    """The IR of one kernel, for one combination of element kinds."""

    parameters: list[Var | TensorVar]
    sizes: dict[Var, Size]  # The size variables, which the C++ function takes as extra parameters.
    body: Block
    names: Names
    # The members of `sizes` that stand for a non-linear expression, such as `n * m`.
    derived_sizes: dict[Var, Expr] = field(default_factory=dict)
    slice: Var | None = None  # The current slice, in a kernel with `...`.


def blocks_of(statement: Statement) -> list[Block]:
    if isinstance(statement, If):
        return [statement.body, statement.otherwise]
    return [statement.body] if isinstance(statement, Compound) else []


def statements_in(block: Block) -> Iterator[Statement]:
    """Yields the statements of a block and of all nested blocks, in source order."""
    for statement in block:
        yield statement
        for inner in blocks_of(statement):
            yield from statements_in(inner)


def assignments_in(block: Block) -> list[Assign]:
    return [each for each in statements_in(block) if isinstance(each, Assign)]


def has_loops(block: Block) -> bool:
    return any(isinstance(each, (For, While)) for each in statements_in(block))


def subexpressions(expression: Expr) -> Iterator[Expr]:
    """Yields the expression itself and every expression nested in it."""
    pending = [expression]
    while pending:
        yield (part := pending.pop())
        if isinstance(part, (Op, Load)):
            pending += reversed(part.operands if isinstance(part, Op) else part.indices)


def is_fixed(expression: Expr) -> bool:
    """Returns whether this is a small int expression of constants, sizes and loop counters.

    No assignment or store can change such a value, so it never needs to be copied to a variable.
    """
    parts = list(islice(subexpressions(expression), _MAX_FIXED_NODES + 1))
    return len(parts) <= _MAX_FIXED_NODES and all(
        part.kind == "int" and (part.is_fixed if isinstance(part, Var) else type(part) is not Load)
        for part in parts
    )


def depth_of(expression: Expr) -> int:
    if isinstance(expression, (Const, Var)):
        return 0
    parts = expression.operands if isinstance(expression, Op) else expression.indices
    return 1 + max(map(depth_of, parts), default=0)


def written_in(block: Block) -> set[Var | TensorVar]:
    """Returns the variables, counters and tensors that a block changes."""
    found: set[Var | TensorVar] = set()
    for statement in statements_in(block):
        match statement:
            case Assign(target) | Store(Load(target)) | Fill(target) | For(target):
                found.add(target)
            case Parallel(first, end):
                found |= {first, end}
    return found


def jumps_out_of(block: Block) -> set[str]:
    """Returns the jumps that can leave a block early: `break`, `continue`, `return` or a label."""
    found: set[str] = set()
    for statement in block:
        inner = {jump for each in blocks_of(statement) for jump in jumps_out_of(each)}
        match statement:
            case Jump(word):
                found.add(word)
            case Leave(label):
                found.add(label)
            case For() | While():
                found |= inner - {"break", "continue"}
            case Inlined(label):
                found |= inner - {label}
            case _:
                found |= inner
    return found


def always_jumps(block: Block) -> bool:
    """Returns whether every path through a block ends in a jump."""
    match block[-1:]:
        case [If(_, body, otherwise)]:
            return always_jumps(body) and always_jumps(otherwise)
        case [Jump() | Leave()]:
            return True
    return False


def has_stores(block: Block) -> bool:
    return any(isinstance(target, TensorVar) for target in written_in(block))


def use_counts(block: Block) -> Counter[Var | TensorVar]:
    """Counts how often a block reads or writes each variable and tensor."""
    found: Counter[Var | TensorVar] = Counter()
    for statement in statements_in(block):
        match statement:
            case Assign(target) | Store(Load(target)) | Fill(target):
                found[target] += 1
            case Parallel():
                found.update(statement.reductions.keys())
        for part in read_by(statement):
            if isinstance(part, (Var, Load)):
                found[part.tensor if isinstance(part, Load) else part] += 1
    return found


def variables_read(block: Block) -> set[Var]:
    parts = (part for statement in statements_in(block) for part in read_by(statement))
    return {part for part in parts if isinstance(part, Var)}


def elements_in(block: Block) -> Iterator[Load]:
    """Yields each element that a block reads or writes."""
    for statement in statements_in(block):
        yield from (part for part in read_by(statement) if isinstance(part, Load))
        if isinstance(statement, Store):
            yield statement.target


def read_by(statement: Statement) -> list[Expr]:
    """Returns every subexpression that a statement evaluates, excluding its nested blocks."""
    return [part for root in expressions_of(statement) for part in subexpressions(root)]


def expressions_of(statement: Statement) -> tuple[Expr, ...]:
    match statement:
        case Assign(value=value) | Fill(value=value) | SetLength(value):
            return (value,)
        case Store(target, value):
            return (value, *target.indices)
        case Check(condition) | If(condition) | While(condition):
            return (condition,)
        case For():
            return statement.start, statement.stop, statement.step
        case Parallel():
            return statement.start, statement.stop, statement.step, statement.cost
    return ()
