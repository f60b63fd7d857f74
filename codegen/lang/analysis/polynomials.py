"""Integer expressions in a normal form, in which equal ones compare equal."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from operator import attrgetter

from codegen.lang import ir

Limits = tuple[int, int]  # The least and the greatest value.


@dataclass(eq=False)
class Atom:
    """An integer that is no sum or product of others, such as a size, a counter or `i // 8`.

    It never changes: a variable that is assigned to gets another polynomial. A bool is 0 or 1.
    """

    rank: tuple[int, int]  # Greater than that of each atom that it is computed from.
    limits: Limits
    operation: str = ""
    operands: tuple[Polynomial, ...] = ()
    source: ir.Expr | None = None  # The parameter or the element of an input that it is.


Monomial = tuple[Atom, ...]  # By rank.
_RANK = attrgetter("rank")


class Polynomial:
    def __init__(self, terms: Iterable[tuple[Monomial, int]] = ()) -> None:
        sums: dict[Monomial, int] = {}
        for monomial, coefficient in terms:
            sums[monomial] = sums.get(monomial, 0) + coefficient
        self.terms = {monomial: n for monomial, n in sums.items() if n}

    @staticmethod
    def of(value: Polynomial | Atom | int) -> Polynomial:
        if isinstance(value, Polynomial):
            return value
        return Polynomial([((value,), 1) if isinstance(value, Atom) else ((), value)])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polynomial) and self.terms == other.terms

    def __hash__(self) -> int:
        return hash(frozenset(self.terms.items()))

    def __add__(self, other: Polynomial | int) -> Polynomial:
        return Polynomial([*self.terms.items(), *Polynomial.of(other).terms.items()])

    def __neg__(self) -> Polynomial:
        return Polynomial((monomial, -n) for monomial, n in self.terms.items())

    def __sub__(self, other: Polynomial | int) -> Polynomial:
        return self + -other

    def __rsub__(self, other: int) -> Polynomial:
        return -self + other

    def __mul__(self, other: Polynomial | int) -> Polynomial:
        return Polynomial(
            (tuple(sorted(first + second, key=_RANK)), a * b)
            for first, a in self.terms.items()
            for second, b in Polynomial.of(other).terms.items()
        )

    @property
    def constant(self) -> int | None:
        """Its value, if it has no atom."""
        return None if any(self.terms) else self.terms.get((), 0)

    @property
    def atoms(self) -> set[Atom]:
        return {atom for monomial in self.terms for atom in monomial}

    @property
    def newest(self) -> Atom:
        return max(self.atoms, key=_RANK)

    @property
    def is_small(self) -> bool:
        """Whether it is worth reasoning about."""
        terms = self.terms.items()
        return len(terms) <= 12 and all(len(m) <= 4 and abs(n) <= 2**63 for m, n in terms)

    def split(self, atom: Atom) -> tuple[Polynomial, Polynomial] | None:
        """Returns the slope and the rest, if it is linear in `atom`."""
        if any(monomial.count(atom) > 1 for monomial in self.terms):
            return None
        terms = self.terms.items()
        slope = ((tuple(a for a in m if a is not atom), n) for m, n in terms if atom in m)
        return Polynomial(slope), Polynomial((m, n) for m, n in terms if atom not in m)
