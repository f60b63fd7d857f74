"""Integer expressions as polynomials, a normal form in which `2 * (i + 1)` equals `2*i + 2`."""

from __future__ import annotations

from dataclasses import dataclass
from operator import attrgetter

from codegen.lang import ir

Limits = tuple[int, int]  # The least and the greatest value.


@dataclass(eq=False)
class Atom:
    """A variable of a polynomial: an opaque integer such as a size, a loop counter or `i // 8`.

    Its value never changes; an assignment binds the IR variable to another polynomial instead.
    """

    rank: tuple[int, int]  # Orders atoms by age. An atom is newer than all atoms of its operands.
    limits: Limits  # (0, 1) for a bool.
    operation: str = ""
    operands: tuple[Polynomial, ...] = ()
    source: ir.Expr | None = None  # The parameter or input element that the atom stands for.


Monomial = tuple[Atom, ...]  # A product of atoms, sorted by rank.
_RANK = attrgetter("rank")


class Polynomial:
    __slots__ = ("terms",)

    def __init__(self, terms: dict[Monomial, int]) -> None:
        self.terms = terms  # Maps each monomial to its coefficient, which is never zero.

    @staticmethod
    def of(value: Atom | int) -> Polynomial:
        return Polynomial(
            {(value,): 1} if isinstance(value, Atom) else {(): value} if value else {}
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polynomial) and self.terms == other.terms

    def __hash__(self) -> int:
        return hash(frozenset(self.terms.items()))

    def __add__(self, other: Polynomial | int) -> Polynomial:
        return self._plus({(): other} if isinstance(other, int) else other.terms, 1)

    def __sub__(self, other: Polynomial | int) -> Polynomial:
        return self._plus({(): other} if isinstance(other, int) else other.terms, -1)

    def __rsub__(self, other: int) -> Polynomial:
        return Polynomial.of(other) - self

    def __neg__(self) -> Polynomial:
        return self * -1

    def __mul__(self, other: Polynomial | int) -> Polynomial:
        if isinstance(other, int):
            return Polynomial({m: n * other for m, n in self.terms.items()} if other else {})
        if other.constant is not None:
            return self * other.constant
        total = Polynomial({})
        for factors, n in other.terms.items():
            terms = {tuple(sorted(m + factors, key=_RANK)): own for m, own in self.terms.items()}
            total = total._plus(terms, n)
        return total

    def _plus(self, terms: dict[Monomial, int], factor: int) -> Polynomial:
        sums = dict(self.terms)
        for monomial, n in terms.items():
            if total := sums.pop(monomial, 0) + n * factor:
                sums[monomial] = total
        return Polynomial(sums)

    @property
    def constant(self) -> int | None:
        """The value of a polynomial without atoms, and None for any other."""
        return None if any(self.terms) else self.terms.get((), 0)

    @property
    def atoms(self) -> set[Atom]:
        return {atom for monomial in self.terms for atom in monomial}

    @property
    def newest(self) -> Atom:
        return max((monomial[-1] for monomial in self.terms if monomial), key=_RANK)

    @property
    def is_small(self) -> bool:
        """Whether the polynomial has few and short enough terms to keep proofs fast."""
        terms = self.terms.items()
        return len(terms) <= 12 and all(len(m) <= 4 and abs(n) <= 2**63 for m, n in terms)

    def as_linear(self, atom: Atom) -> tuple[Polynomial, Polynomial] | None:
        """Returns (slope, rest) with `self == slope * atom + rest`, or None if not linear."""
        slope, rest = {}, {}
        for monomial, n in self.terms.items():
            if atom not in monomial:
                rest[monomial] = n
            elif monomial.count(atom) > 1:
                return None
            else:
                slope[tuple(each for each in monomial if each is not atom)] = n
        return Polynomial(slope), Polynomial(rest)
