"""Elementwise expressions over windows: what a map computes, and what is fused into a kernel.

The windows of one term all have the sizes of the result. A term may use a part more than once.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from codegen.graph.windows import Window
from codegen.kernels.dtypes import dtype_of
from codegen.lang.frontend import intrinsics
from codegen.lang.frontend.values import Macro

_FORMULA_NAMES = {"math": math, **vars(intrinsics)}


@dataclass(frozen=True)
class Formula:
    """A function of elements in the kernel language, written like a lambda: `x, y: x + y`."""

    text: str
    is_cheap: bool = False  # Whether it takes a few instructions, which vectors have too.

    @cached_property
    def parameters(self) -> list[str]:
        return self.text.partition(": ")[0].split(", ")

    @cached_property
    def macro(self) -> Macro:
        source = "def formula({}):\n    return {}\n".format(*self.text.split(": ", 1))
        names = dict(_FORMULA_NAMES)
        exec(compile(source, "formula", "exec"), names)
        return Macro(names["formula"], source)


SCALE_AND_SHIFT = Formula("x, scale, shift: x * scale + shift", is_cheap=True)


@dataclass(frozen=True, eq=False)
class Apply:
    """A formula's result, converted to `dtype`. Without a formula it is just the conversion."""

    formula: Formula | None
    operands: tuple[Term, ...]
    dtype: str


class Produced(NamedTuple):
    """The value that a layer's kernel computes."""

    dtype: str


Term = Apply | Produced | Window | bool | int | float | str | None


def converted(term: Term, dtype: str) -> Term:
    """Returns the term as an element of `dtype`."""
    own = dtype_of(term) if isinstance(term, Window) else getattr(term, "dtype", "")
    return term if own == dtype else Apply(None, (term,), dtype)


def parts_of(term: Term) -> Iterator[Term]:
    """Yields the term and its parts, operands first. A shared Apply is visited once."""
    seen: set[Apply] = set()

    def visit(part: Term) -> Iterator[Term]:
        if isinstance(part, Apply):
            if part in seen:
                return
            seen.add(part)
            for operand in part.operands:
                yield from visit(operand)
        yield part

    return visit(term)


def windows_in(term: Term) -> list[Window]:
    return list(dict.fromkeys(part for part in parts_of(term) if isinstance(part, Window)))


def formulas_in(term: Term) -> list[Apply]:
    return [part for part in parts_of(term) if isinstance(part, Apply) and part.formula]


def _mapped(term: Term, change: Callable[[Term], Term]) -> Term:
    """Returns the term with `change` applied to each part, from the root down."""
    done: dict[Apply, Term] = {}

    def visit(part: Term) -> Term:
        if not isinstance(part, Apply) or change(part) is not part:
            return change(part)
        if part not in done:
            done[part] = replace(part, operands=tuple(map(visit, part.operands)))
        return done[part]

    return visit(term)


def with_windows(term: Term, change: Callable[[Window], Term]) -> Term:
    return _mapped(term, lambda part: change(part) if isinstance(part, Window) else part)


def with_produced(term: Term, value: Term) -> Term:
    """Returns a layer's term with `value` in place of what its kernel computes."""
    return (
        value if term is None else _mapped(term, lambda p: value if isinstance(p, Produced) else p)
    )


def with_part(term: Term, old: Apply, new: Term) -> Term:
    return _mapped(term, lambda part: new if part is old else part)
