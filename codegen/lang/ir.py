"""The typed IR. Expressions are pure and cannot fail; whatever can fail is a Check before them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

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


@dataclass(eq=False)
class TensorVar:
    name: str
    kind: NumberKind
    sizes: tuple[Expr, ...]
    is_output: bool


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


Statement = Assign | Store | Check | If | For | While | Jump | Inlined | Leave
Block = list[Statement]


@dataclass
class KernelBody:
    parameters: list[Var | TensorVar]
    sizes: dict[Var, tuple[TensorVar, int]]  # Where each named size is read from.
    body: Block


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


def read_by(statement: Statement) -> list[Expr]:
    """What the statement itself evaluates, down to the leaves, but not its blocks."""
    roots: tuple[Expr, ...] = ()
    if isinstance(statement, Assign):
        roots = (statement.value,)
    elif isinstance(statement, Store):
        roots = (statement.value, *statement.target.indices)
    elif isinstance(statement, (Check, If, While)):
        roots = (statement.condition,)
    elif isinstance(statement, For):
        roots = statement.start, statement.stop, statement.step
    return [part for root in roots for part in parts_of(root)]
