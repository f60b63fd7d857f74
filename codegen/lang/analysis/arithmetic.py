"""Models the IR's integer operations as polynomials over atoms: opaque values such as `i // 8`."""

from itertools import count

from codegen.lang import ir
from codegen.lang.analysis.facts import Facts
from codegen.lang.analysis.polynomials import Atom, Limits, Polynomial

INT64: Limits = (-(2**63), 2**63 - 1)
BOOL: Limits = (0, 1)
FALSE, TRUE = Polynomial.of(0), Polynomial.of(1)
_MAX_SELECT_DEPTH = 3


class Arithmetic(Facts):
    """Symbolic integer operations, on exact values: ranges.py deals with 64-bit overflow."""

    def __init__(self) -> None:
        super().__init__()
        self._atoms: dict[object, Atom] = {}
        self._serial = count(1)

    def timestamp(self) -> int:
        """Advances the counter that orders atoms by age, and returns its value `t`.

        An atom has `rank[0] > t` only if it is, or depends on, an `unknown()` made after this call.
        """
        return next(self._serial)

    def unknown(self, limits: Limits = INT64) -> Polynomial:
        """Returns a new atom of which only the limits are known."""
        return Polynomial.of(Atom((self.timestamp(), 0), limits))

    def function(
        self,
        name: object,
        *operands: Polynomial,
        limits: Limits = INT64,
        source: ir.Expr | None = None,
    ) -> Polynomial:
        """Returns an atom for an opaque operation. Equal names and operands share an atom."""
        if (name, operands) not in self._atoms:
            depth = max((atom.rank[0] for each in operands for atom in each.atoms), default=0)
            operation = name if isinstance(name, str) else ""
            atom = Atom((depth, self.timestamp()), limits, operation, operands, source)
            self._atoms[name, operands] = atom
        return Polynomial.of(self._atoms[name, operands])

    def _restricted(self, result: Polynomial, least: int, most: int) -> Polynomial:
        self.restrict(result.newest, least, most)
        return result

    def is_within(self, value: Polynomial, limits: Limits) -> bool:
        return self.proves(value - limits[0], limits[1] - value)

    def at_most(self, left: Polynomial, right: Polynomial) -> Polynomial:
        """Returns the condition `left <= right`."""
        room = right - left
        if room.constant is not None:
            return TRUE if room.constant >= 0 else FALSE
        return self.function(">= 0", room, limits=BOOL)

    def logical_and(self, left: Polynomial, right: Polynomial) -> Polynomial:
        if left in (TRUE, right) or right == FALSE:
            return right
        if right == TRUE or left == FALSE:
            return left
        return self.function("and", left, right, limits=BOOL)

    def equal(self, left: Polynomial, right: Polynomial) -> Polynomial:
        return self.logical_and(self.at_most(left, right), self.at_most(right, left))

    def select(self, condition: Polynomial, first: Polynomial, second: Polynomial) -> Polynomial:
        """Returns `first if condition else second`."""
        outcome = True if first == second else self.decide(condition)
        if outcome is not None:
            return first if outcome else second
        ends: list[int] = []
        for case, value in ((condition, first), (1 - condition, second)):
            with self.scope():
                self.assume(case)
                ends += self.limits(value)
        # A proof tries both cases of each "select" atom, which is slow if they nest deeply. So name
        # a deeply nested one "choice", which proofs treat as opaque.
        is_deep = max(_select_depth(first), _select_depth(second)) >= _MAX_SELECT_DEPTH
        result = self.function("choice" if is_deep else "select", condition, first, second)
        return self._restricted(result, min(ends), max(ends))

    def select_bool(self, condition: Polynomial, yes: Polynomial, no: Polynomial) -> Polynomial:
        cases = self.logical_and(condition, yes), self.logical_and(1 - condition, no)
        return 1 - self.logical_and(1 - cases[0], 1 - cases[1])

    def min_or_max(self, name: str, left: Polynomial, right: Polynomial) -> Polynomial:
        small, large = (left, right) if name == "min" else (right, left)
        result = self.select(self.at_most(small, large), left, right)
        sign = 1 if name == "min" else -1
        self.add((left - result) * sign, (right - result) * sign)
        return result

    def quotient(self, value: Polynomial, divisor: Polynomial) -> Polynomial:
        """Returns `value // divisor`, which rounds down."""
        if not self.proves(divisor - 1):
            return self.function("//", value, divisor)
        whole = FALSE
        if (number := divisor.constant) is not None:  # (2*h + 1) // 2 is h.
            whole = Polynomial({m: n // number for m, n in value.terms.items() if n % number == 0})
            whole += (value - whole * number).terms.get((), 0) // number
            least, most = self.limits(value - whole * number)
            if least // number == most // number:
                return whole + least // number
            if least < INT64[0] or most > INT64[1]:
                whole = FALSE
            value -= whole * number
        result = self.function("//", value, divisor)
        least, most = self.limits(value)
        low, high = self.limits(divisor)
        ends = [end // max(1, by) for end in (least, most) for by in (low, high)]
        self._restricted(result, 0 if least < 0 and self.proves(value) else min(ends), max(ends))
        self.add(value - result * divisor, (result + 1) * divisor - 1 - value)
        return whole + result

    def remainder(self, value: Polynomial, divisor: Polynomial) -> Polynomial:
        if not self.proves(divisor - 1):
            return self.function("%", value, divisor)
        rest = value - self.quotient(value, divisor) * divisor
        if rest.atoms <= value.atoms:
            return rest
        result = self.function("%", value, divisor)
        self.add(result - rest, rest - result, result, divisor - 1 - result)
        return result

    def shifted_right(self, value: Polynomial, places: Polynomial) -> Polynomial:
        if places.constant is not None and 0 <= places.constant < 63:
            return self.quotient(value, Polynomial.of(2**places.constant))
        least, most = self.limits(value)
        return self._restricted(self.function(">>", value, places), min(least, 0), max(most, 0))

    def bitwise(self, name: str, left: Polynomial, right: Polynomial) -> Polynomial:
        mask = right.constant
        if name == "&" and mask is not None and 0 <= mask < 2**62 and mask & (mask + 1) == 0:
            return self.remainder(left, right + 1)
        result = self.function(name, left, right)
        positive = [each for each in (left, right) if self.proves(each)]
        if name == "&" and positive:
            self.add(result, *(each - result for each in positive))
        elif len(positive) == 2:
            bits = max(self.limits(each)[1] for each in positive).bit_length()
            self._restricted(result, 0, 2**bits - 1)
        return result


def _select_depth(value: Polynomial) -> int:
    selects = (atom for atom in value.atoms if atom.operation == "select")
    cases = (case for atom in selects for case in atom.operands[1:])
    return 1 + max(map(_select_depth, cases), default=-1)
