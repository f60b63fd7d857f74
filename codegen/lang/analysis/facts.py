"""Stores inequalities between polynomials, and proves new inequalities from them.

A fact or a goal is a polynomial `p`, and means `p >= 0`. Its variables are called atoms. To prove a
goal, its most recently created atom is replaced by a bound, repeatedly, until interval arithmetic
decides the goal. In `for i in range(n)`, the goal `n - 1 - i` becomes `n - 1 - (n - 1)`, or 0.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from codegen.lang.analysis.polynomials import Atom, Limits, Polynomial

# These caps keep the time linear in a kernel's length. Reaching one only means that less is proved.
_MAX_PROOF_STEPS = 100
_OLDEST_FACTS_KEPT, _NEWEST_FACTS_KEPT = 4, 8

State = dict[Any, Any]
MayAssume = Callable[[Polynomial], bool]


class AtomFacts(NamedTuple):
    """An atom's constant limits, and the facts in which it is the newest atom."""

    least: int
    most: int
    facts: tuple[Polynomial, ...] = ()


class Facts:
    """The facts that hold at one point in a kernel. A condition is a polynomial that is 0 or 1."""

    def __init__(self) -> None:
        self.state: State = {}  # Maps atoms to AtomFacts. Subclasses add other kinds of key.
        self._replaced: State = {}  # The values to restore when the current scope ends.
        self._steps, self._is_proving = 0, False

    def set(self, key: object, value: object) -> None:
        """Changes the state until the end of the current scope."""
        self._replaced.setdefault(key, self.state.get(key))
        self.state[key] = value

    @contextmanager
    def scope(self) -> Iterator[State]:
        """Restores the state on exit, and saves the discarded values in the dict it yields."""
        outer, self._replaced, changes = self._replaced, {}, State()
        try:
            yield changes
        finally:
            for key, old in self._replaced.items():
                changes[key] = self.state.pop(key)
                if old is not None:
                    self.state[key] = old
            self._replaced = outer

    def include(self, state: Mapping[Any, Any]) -> None:
        """Adds the limits and facts of another state to this one."""
        for atom, other in state.items():
            if isinstance(atom, Atom) and other is not self.state.get(atom):
                self.restrict(atom, other.least, other.most, *other.facts)

    def _known(self, atom: Atom) -> AtomFacts:
        return self.state.get(atom) or AtomFacts(*atom.limits)

    def limits(self, value: Polynomial) -> Limits:
        """Returns constant lower and upper bounds of a value, by interval arithmetic."""
        least = most = 0
        for monomial, coefficient in value.terms.items():
            low = high = coefficient
            for atom in monomial:
                a, b, _ = self._known(atom)
                ends = low * a, low * b, high * a, high * b
                low, high = min(ends), max(ends)
            least, most = least + low, most + high
        return least, most

    def restrict(self, atom: Atom, least: int, most: int, *facts: Polynomial) -> None:
        """Narrows an atom's limits, and attaches facts to it."""
        old = self._known(atom)
        kept = tuple(dict.fromkeys(old.facts + facts))
        kept = kept[:_OLDEST_FACTS_KEPT] + kept[_OLDEST_FACTS_KEPT:][-_NEWEST_FACTS_KEPT:]
        self.set(atom, AtomFacts(max(least, old.least), min(most, old.most), kept))

    def add(self, *facts: Polynomial) -> None:
        """Records that each polynomial is at least zero."""
        for fact in facts:
            if fact.constant is not None or not (linear := fact.as_linear(atom := fact.newest)):
                continue
            (least, most), slope = atom.limits, linear[0].constant
            if slope:
                bound = self.limits(linear[1])[1] // abs(slope)
                least, most = (-bound, most) if slope > 0 else (least, bound)
            is_a_limit = slope and linear[1].constant is not None
            self.restrict(atom, least, most, *([] if is_a_limit else [fact]))

    def assume(self, condition: Polynomial) -> None:
        """Records that a condition is true."""
        if condition.constant is not None or self.limits(condition)[0] == 1:
            return
        atom, is_true = _literal(condition)
        self.restrict(atom, int(is_true), int(is_true))
        match atom.operation, atom.operands:
            case ">= 0", (value,):
                self.add(value if is_true else -1 - value)
            case "and", (first, second) if is_true:
                self.assume(first)
                self.assume(second)
            case "and", (first, second) if self.decide(first):
                self.assume(1 - second)
            case "and", (first, second) if self.decide(second):
                self.assume(1 - first)

    def decide(self, condition: Polynomial) -> bool | None:
        """Returns a condition's value if that can be proved, and None otherwise."""
        least, most = self.limits(condition)
        if least >= most:
            return least > 0
        atom, is_true = _literal(condition)
        with self._proving():
            self._steps -= 1
            match atom.operation, atom.operands:
                case ">= 0", (value,) if self.proves(value):
                    return is_true
                case ">= 0", (value,) if self.proves(-1 - value):
                    return not is_true
                case "and", operands if self._steps > 0:
                    outcomes = set(map(self.decide, operands))
                    if False in outcomes or outcomes == {True}:
                        return is_true != (False in outcomes)
        return None

    def proves(self, *goals: Polynomial) -> bool:
        """Returns whether every goal is provably at least zero."""
        return all(self.conditions_for(goal) is not None for goal in goals)

    def conditions_for(
        self, goal: Polynomial, may_assume: MayAssume | None = None
    ) -> list[Polynomial] | None:
        """Returns the assumptions under which `goal >= 0` is proved, or None if no proof is found.

        Each assumption is a polynomial that `may_assume` accepts, and that must be at least zero.
        """
        least, most = self.limits(goal)
        if least >= 0 or most < 0:
            return [] if least >= 0 else None
        if may_assume and may_assume(goal):
            return [goal]
        if not may_assume and not any(map(self._has_relations, goal.atoms)):
            return None
        with self._proving():
            self._steps -= 1
            linear = goal.as_linear(atom := goal.newest)
            if not linear or self._steps < 0:
                return None
            # The atom's coefficient, or slope, may have an unknown sign, as in `i * stride`.
            # Subtracting a fact with the same slope still removes the atom.
            if linear[0].constant is None:
                for fact in self._known(atom).facts:
                    if atom not in (rest := goal - fact).atoms and self.proves(rest):
                        return []
            found = self._prove_by_bound(goal, atom, linear[0], may_assume)
            if found is None and atom.operation == "select":
                return self._prove_by_cases(atom, *linear, may_assume)
            return found

    def _has_relations(self, atom: Atom) -> bool:
        return atom.operation == "select" or bool(self._known(atom).facts)

    @contextmanager
    def _proving(self) -> Iterator[None]:
        """Starts a new budget of steps, unless this is part of a proof that is already running."""
        was_proving, self._is_proving = self._is_proving, True
        if not was_proving:
            self._steps = _MAX_PROOF_STEPS
        try:
            yield
        finally:
            self._is_proving = was_proving

    def _prove_by_bound(
        self, goal: Polynomial, atom: Atom, slope: Polynomial, may_assume: MayAssume | None
    ) -> list[Polynomial] | None:
        """Tries to prove a goal by replacing `atom` with each of its bounds in turn."""
        sign = 1 if self.limits(slope)[0] >= 0 or not self.proves(-slope) else -1
        if (for_sign := self.conditions_for(slope * sign, may_assume)) is None:
            return None
        least, most, facts = self._known(atom)
        constant_bound = Polynomial.of(atom) - least if sign > 0 else most - Polynomial.of(atom)
        for fact in [*reversed(facts), constant_bound]:
            linear = fact.as_linear(atom)
            if not linear or self.limits(scale := linear[0] * sign)[1] < 1:
                continue
            if scale.constant or self.proves(scale - 1):
                # The goal is an integer, so `goal * scale + scale - 1 >= 0` implies `goal >= 0`.
                rest = goal * scale - fact * (slope * sign) + (scale - 1)
                if (found := self.conditions_for(rest, may_assume)) is not None:
                    return for_sign + found
        return None

    def _prove_by_cases(
        self, atom: Atom, slope: Polynomial, rest: Polynomial, may_assume: MayAssume | None
    ) -> list[Polynomial] | None:
        """Tries to prove `slope * atom + rest >= 0` in both cases of an atom `a if c else b`."""
        condition, if_true, if_false = atom.operands
        needed = []
        for case, value in ((condition, if_true), (1 - condition, if_false)):
            if self.decide(case) is False:
                continue
            with self.scope():
                self.assume(case)
                if (found := self.conditions_for(slope * value + rest, may_assume)) is None:
                    return None
            needed += found
        return needed


def _literal(condition: Polynomial) -> tuple[Atom, bool]:
    """Returns (atom, True) for the condition `atom`, and (atom, False) for `1 - atom`."""
    return condition.newest, () not in condition.terms
