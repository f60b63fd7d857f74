"""The typed IR. Expressions are pure and cannot fail; whatever can fail is a Check before them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from codegen.lang.ir.names import Names
from codegen.lang.ir.sizes import Size

NumberKind = Literal["bool", "int", "float"]
NUMBER_KINDS: tuple[NumberKind, ...] = ("bool", "int", "float")  # Each widens to those after it.

Linear = Mapping[str, int]  # A sum of sizes, by name, with the constant under "".
Bounds = tuple[Linear, Linear]  # The least and the greatest value.


@dataclass(frozen=True)
class Const:
    value: bool | int | float

    @property
    def kind(self) -> NumberKind:
        if isinstance(self.value, bool):
            return "bool"
        return "int" if isinstance(self.value, int) else "float"


@dataclass(eq=False)
class Var:
    """Only a size and a loop counter have bounds, and nothing assigns to those."""

    name: str
    kind: NumberKind
    bounds: Bounds | None = None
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
    slice: Var | None = None  # With `...`, the index that comes before all others.
    given: Var | None = None  # For an optional one, whether it is not None.


@dataclass(frozen=True)
class Op:
    """Both operands of a binary operator have the same kind."""

    name: str
    operands: tuple[Expr, ...]
    kind: NumberKind


@dataclass(frozen=True)
class Load:
    tensor: TensorVar
    indices: tuple[Expr, ...]

    @property
    def kind(self) -> NumberKind:
        return self.tensor.kind


Expr = Const | Var | Op | Load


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
    is_parallel: bool = False
    # Variables that the body only accumulates in, with `+`, `min` or `max`, in any order.
    reductions: dict[Var, str] = field(default_factory=dict)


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


Statement = Assign | Store | Fill | SetLength | Check | If | For | While | Jump | Inlined | Leave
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
    return [statement.body] if isinstance(statement, (For, While, Inlined)) else []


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


def stores_in(block: Block) -> bool:
    return any(isinstance(target, TensorVar) for target in written_in(block))


def mentions(block: Block) -> Counter[Var | TensorVar]:
    """How often a block reads or writes each variable and tensor."""
    found: Counter[Var | TensorVar] = Counter()
    for statement in statements_in(block):
        if target := _target_of(statement):
            found[target] += 1
        parts = read_by(statement)
        found.update(
            p.tensor if isinstance(p, Load) else p for p in parts if isinstance(p, (Var, Load))
        )
    return found


def read_by(statement: Statement) -> list[Expr]:
    """What the statement itself evaluates, down to the leaves, but not its blocks."""
    roots: tuple[Expr, ...] = ()
    if isinstance(statement, (Assign, Fill, SetLength)):
        roots = (statement.value,)
    elif isinstance(statement, Store):
        roots = (statement.value, *statement.target.indices)
    elif isinstance(statement, (Check, If, While)):
        roots = (statement.condition,)
    elif isinstance(statement, For):
        roots = statement.start, statement.stop, statement.step
    return [part for root in roots for part in parts_of(root)]
