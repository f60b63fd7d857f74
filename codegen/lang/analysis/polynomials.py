"""Integer expressions in a normal form, in which equal ones compare equal."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import reduce

from codegen.lang import ir
from codegen.lang.ir.folding import operation

# Its factors, each with its power. A factor is a variable, or an expression such as `d // 2`.
Monomial = frozenset[tuple[ir.Expr, int]]


@dataclass(frozen=True)
class Polynomial:
    terms: frozenset[tuple[Monomial, int]] = frozenset()

    @staticmethod
    def of(terms: Counter[Monomial]) -> Polynomial:
        return Polynomial(frozenset((term, n) for term, n in terms.items() if n))

    @staticmethod
    def number(value: int) -> Polynomial:
        return Polynomial.of(Counter({frozenset(): value}))

    @staticmethod
    def factor(expression: ir.Expr) -> Polynomial:
        return Polynomial.of(Counter({frozenset([(expression, 1)]): 1}))

    def __add__(self, other: Polynomial) -> Polynomial:
        terms = Counter(dict(self.terms))
        terms.update(dict(other.terms))
        return Polynomial.of(terms)

    def __sub__(self, other: Polynomial) -> Polynomial:
        return self + other * Polynomial.number(-1)

    def __mul__(self, other: Polynomial) -> Polynomial:
        terms: Counter[Monomial] = Counter()
        for first, a in self.terms:
            for second, b in other.terms:
                terms[frozenset((Counter(dict(first)) + Counter(dict(second))).items())] += a * b
        return Polynomial.of(terms)

    @property
    def is_small(self) -> bool:
        return len(self.terms) <= 8 and all(
            abs(n) < 2**31 and sum(power for _, power in term) <= 4 for term, n in self.terms
        )

    def variables(self) -> set[ir.Expr]:
        factors = (factor for term, _ in self.terms for factor, _ in term)
        return {part for f in factors for part in ir.parts_of(f) if isinstance(part, ir.Var)}

    def split(self, variable: ir.Var) -> tuple[Polynomial, Polynomial] | None:
        """Returns the slope and the rest, if it is linear in `variable`."""
        own = (variable, 1)
        slope = Polynomial(frozenset((term - {own}, n) for term, n in self.terms if own in term))
        rest = Polynomial(frozenset((term, n) for term, n in self.terms if own not in term))
        return None if variable in slope.variables() | rest.variables() else (slope, rest)

    def expression(self) -> ir.Expr:
        def joined(sign: str, parts: list[ir.Expr]) -> ir.Expr:
            return reduce(lambda a, b: operation(sign, "int", a, b), sorted(parts, key=repr))

        terms = [
            joined(
                "*", [f for f, p in term for _ in range(p)] + [ir.Const(n)] * (n != 1 or not term)
            )
            for term, n in self.terms
        ]
        return joined("+", terms or [ir.Const(0)])
