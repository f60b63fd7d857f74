"""The typed IR. Expressions are pure and cannot fail; whatever can fail is a Check before them.

An Op is one of Python's operators, a conversion (`bool`, `int`, `float`), `min`, `max`, `abs`,
`select`, a function such as `math.exp`, or one of these:

    is_index(i, n)            -n <= i < n
    from_end(i, n)            i + n if i < 0 else i
    fits_int(v)               whether int(v) has 64 bits
    advance(i, stop, step)    the next value of a range, or stop
    small_power(v, k)         v ** k by multiplication, for a constant k
    half_power(v)             v ** 0.5 by a square root
    narrow(i)                 i, which is known to fit 32 bits
    add_narrow(a, b)          a + b, which is known to fit 32 bits
    is_contiguous()           whether the last stride of each tensor is one
    first_slice(), end_slice()    which slices of `...` this call runs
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
NUMBER_KINDS: tuple[NumberKind, ...] = ("bool", "int", "float")  # Each widens to those after it.
_LARGEST_FIXED = 24  # In nodes. Such an expression is repeated in place of a variable.


@dataclass(frozen=True, eq=False)
class Const:
    value: bool | int | float

    def __eq__(self, other: object) -> bool:
        """Tells 0.0 from -0.0, and 1 from True."""
        return isinstance(other, Const) and repr(self.value) == repr(other.value)

    def __hash__(self) -> int:
        return hash(repr(self.value))

    @property
    def kind(self) -> NumberKind:
        if isinstance(self.value, bool):
            return "bool"
        return "int" if isinstance(self.value, int) else "float"


@dataclass(eq=False)
class Var:
    name: str
    kind: NumberKind
    is_fixed: bool = False  # Whether it is a size or a loop's counter, which nothing assigns to.
    is_narrow: bool = False  # Whether it is an int that is known to fit 32 bits.


@dataclass(eq=False)
class TensorVar:
    name: str
    kind: NumberKind
    sizes: tuple[Expr, ...]
    is_written: bool = False
    is_output: bool = False
    storage: Literal["argument", "local", "table"] = "argument"
    limits: tuple[int, int] | None = None  # Of its elements, if they are narrow integers.
    may_be_half: bool = False  # Whether float16 is one of its dtypes.
    slice: Var | None = None  # With `...`, the index that comes before all others.
    given: Var | None = None  # For an optional one, whether it is not None.


@dataclass(frozen=True)
class Op:
    """Both operands of a binary operator have the same kind."""

    name: str
    operands: tuple[Expr, ...]
    kind: NumberKind
    # For ints: it does not overflow, and a division has no negative operand.
    is_plain: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Load:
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
    tensor: TensorVar
    value: Expr


@dataclass
class SetLength:
    """Gives the bounded outputs their length."""

    value: Expr


@dataclass
class Check:
    condition: Expr
    message: str


@dataclass
class If:
    condition: Expr
    body: Block
    otherwise: Block = field(default_factory=list)


@dataclass
class For:
    """`stop` and `step` do not change while it runs."""

    counter: Var
    start: Expr
    stop: Expr
    step: Expr
    body: Block
    prange: Position | None = None  # Where the source asks for threads.
    # Variables that the body only accumulates in, with `+`, `min` or `max`, in any order.
    reductions: dict[Var, str] = field(default_factory=dict)
    is_plain: bool = False  # Whether adding the step to the counter cannot overflow.
    is_independent: bool = False  # Whether no iteration touches an element that another writes.


@dataclass
class Parallel:
    """Cuts a range into pieces, and runs the body for each, from `first` to `end`, on threads."""

    first: Var
    end: Var
    start: Expr
    stop: Expr
    step: Expr
    cost: Expr  # Roughly the statements of one iteration.
    body: Block
    reductions: dict[Var, str]  # Each piece has its own, which are then combined in order.


@dataclass
class While:
    condition: Expr
    body: Block


@dataclass
class Jump:
    word: Literal["break", "continue", "return"]


@dataclass
class Inlined:
    """The body of a macro that returns early."""

    label: str
    body: Block


@dataclass
class Leave:
    label: str


Compound = For | Parallel | While | Inlined  # Those with one block.
Statement = Assign | Store | Fill | SetLength | Check | If | Compound | Jump | Leave
Block = list[Statement]


@dataclass
class KernelBody:
    parameters: list[Var | TensorVar]
    sizes: dict[Var, Size]  # Further parameters, which a call computes from the shapes.
    body: Block
    names: Names
    derived_sizes: dict[Var, Expr] = field(default_factory=dict)  # What some of `sizes` equal.
    slice: Var | None = None


def blocks_of(statement: Statement) -> list[Block]:
    if isinstance(statement, If):
        return [statement.body, statement.otherwise]
    return [statement.body] if isinstance(statement, Compound) else []


def statements_in(block: Block) -> Iterator[Statement]:
    """At any depth."""
    for statement in block:
        yield statement
        for inner in blocks_of(statement):
            yield from statements_in(inner)


def parts_of(expression: Expr) -> Iterator[Expr]:
    """The expression and all below it."""
    yield expression
    if isinstance(expression, (Op, Load)):
        for part in expression.operands if isinstance(expression, Op) else expression.indices:
            yield from parts_of(part)


def is_fixed(expression: Expr) -> bool:
    """Whether it is a short int expression of constants, sizes and counters."""
    parts = list(islice(parts_of(expression), _LARGEST_FIXED + 1))
    return len(parts) <= _LARGEST_FIXED and all(
        part.kind == "int" and (part.is_fixed if isinstance(part, Var) else type(part) is not Load)
        for part in parts
    )


def depth_of(expression: Expr) -> int:
    if isinstance(expression, (Const, Var)):
        return 0
    parts = expression.operands if isinstance(expression, Op) else expression.indices
    return 1 + max(map(depth_of, parts), default=0)


def written_in(block: Block) -> set[Var | TensorVar]:
    """The variables, counters and tensors that change in a block."""
    found: set[Var | TensorVar] = set()
    for statement in statements_in(block):
        if target := statement.counter if isinstance(statement, For) else _target_of(statement):
            found.add(target)
        if isinstance(statement, Parallel):
            found |= {statement.first, statement.end}
    return found


def _target_of(statement: Statement) -> Var | TensorVar | None:
    if isinstance(statement, Store):
        return statement.target.tensor
    if isinstance(statement, Fill):
        return statement.tensor
    return statement.target if isinstance(statement, Assign) else None


def jumps_out_of(block: Block) -> set[str]:
    """The words and labels by which control can leave a block before its end."""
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
    """Whether control never reaches the end of a block."""
    match block[-1:]:
        case [If(_, body, otherwise)]:
            return always_jumps(body) and always_jumps(otherwise)
        case [Jump() | Leave()]:
            return True
    return False


def stores_in(block: Block) -> bool:
    return any(isinstance(target, TensorVar) for target in written_in(block))


def mentions(block: Block) -> Counter[Var | TensorVar]:
    """How often a block reads or writes each variable and tensor."""
    found: Counter[Var | TensorVar] = Counter()
    for statement in statements_in(block):
        if target := _target_of(statement):
            found[target] += 1
        if isinstance(statement, Parallel):
            found.update(statement.reductions.keys())
        parts = read_by(statement)
        found.update(
            p.tensor if isinstance(p, Load) else p for p in parts if isinstance(p, (Var, Load))
        )
    return found


def read_by(statement: Statement) -> list[Expr]:
    """What the statement itself evaluates, down to the leaves, but not its blocks."""
    return [part for root in expressions_of(statement) for part in parts_of(root)]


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
