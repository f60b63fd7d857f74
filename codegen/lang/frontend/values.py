"""The values that an expression can have during lowering, and the public `macro` and `prange`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from codegen.lang import ir
from codegen.lang.frontend.source import FunctionSource


@dataclass(frozen=True)
class Static:
    """A Python object other than a number, such as a global. It exists only at compile time."""

    value: Any


@dataclass(frozen=True)
class Aggregate:
    """A value with fields: a dataclass or NamedTuple argument, a shape, or a tuple."""

    fields: dict[str | int, Lowered]
    is_sequence: bool = True


Lowered = ir.Expr | ir.TensorVar | Aggregate | Static


def captured(value: object) -> Lowered:
    if isinstance(value, bool):
        return ir.Const(value)
    if isinstance(value, Real):  # Also numpy's numbers.
        return ir.Const(int(value) if isinstance(value, Integral) else float(value))
    return Static(value)


def as_lists(value: Any) -> Any:
    """Returns a tensor or numpy array as Python's own lists and numbers."""
    if hasattr(value, "tolist"):
        return value.tolist()
    return list(value) if isinstance(value, (bytes, range)) else value


def map_numbers(value: Lowered, change: Callable[[ir.Expr], ir.Expr]) -> Lowered:
    if isinstance(value, Aggregate):
        fields = {key: map_numbers(field, change) for key, field in value.fields.items()}
        return Aggregate(fields, value.is_sequence)
    return change(value) if isinstance(value, ir.Expr) else value


def described(value: Lowered) -> str:
    """Returns a phrase such as "an int" for an error message."""
    if isinstance(value, Static):
        return "None" if value.value is None else f"a Python {type(value.value).__name__}"
    if isinstance(value, Aggregate):
        return "a structure"
    if isinstance(value, ir.TensorVar):
        return "a whole tensor" if value.storage == "argument" else "a whole array"
    return f"{'an' if value.kind == 'int' else 'a'} {value.kind}"


class Macro:
    """A function that kernels inline. Python can still call it."""

    def __init__(self, function: Callable[..., Any], text: str | None = None) -> None:
        functools.update_wrapper(self, function)
        self.source = FunctionSource(function, text)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.source.function(*args, **kwargs)


def macro(function: Callable[..., Any]) -> Macro:
    """Lets kernels and other macros call a function. Its parameters need no type annotations."""
    return Macro(function)


def prange(*arguments: int) -> range:
    """Like `range`, but the loop runs on threads if its iterations are proved independent."""
    return range(*arguments)
