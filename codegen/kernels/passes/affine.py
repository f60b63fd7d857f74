"""Recognises a float term that is a weighted sum of ints, and rewrites it without floats."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

from codegen.graph.windows import Window
from codegen.kernels.dtypes import dtype_of, kind_of
from codegen.kernels.operators.elementwise import float_formula
from codegen.kernels.quantized import formulas
from codegen.kernels.terms import Apply, Produced, Term, parts_of
from codegen.lang.ir import INT_LIMITS

_ADD, _SUB, _MUL, _DIV, _NEG, _RELU, _CLAMP = (
    float_formula(f"{name}.out") for name in ("add", "sub", "mul", "div", "neg", "relu", "clamp")
)
_LARGEST_ERROR = 1 / 1024  # Of a step.


class Affine(NamedTuple):
    """`sum(x * factor) + constant`, within `low` and `high`."""

    factors: Mapping[Term, float]
    constant: float = 0
    low: float = -math.inf
    high: float = math.inf

    @property
    def is_clamped(self) -> bool:
        return self.low > -math.inf or self.high < math.inf

    @property
    def number(self) -> float | None:
        return None if self.factors else min(max(self.constant, self.low), self.high)

    def times(self, factor: float) -> Affine | None:
        if not (factor and math.isfinite(factor)):
            return None
        low, high = sorted((self.low * factor, self.high * factor))
        factors = {x: own * factor for x, own in self.factors.items()}
        return Affine(factors, self.constant * factor, low, high)

    def plus(self, other: Affine | None) -> Affine | None:
        if not other or self.is_clamped or other.is_clamped:
            return None
        both = {**self.factors, **other.factors}
        factors = {x: self.factors.get(x, 0) + other.factors.get(x, 0) for x in both}
        return Affine(factors, self.constant + other.constant)

    def clamped(self, low: float, high: float) -> Affine:
        ends = (min(max(each, low), high) for each in (self.low, self.high))
        return Affine(self.factors, self.constant, *ends)


class Quantizer(NamedTuple):
    """A term that rounds an Affine. Its bounds include the Affine's own."""

    steps: Affine
    zero_point: int
    low: int
    high: int


def quantizer(term: Term) -> Quantizer | None:
    match term:
        case Apply(formulas.QUANTIZED, (inner, int(zero_point), int(low), int(high))):
            steps = _affine(inner)
            if steps and all(map(math.isfinite, (steps.constant, *steps.factors.values()))):
                ends = (min(max(each, low - zero_point), high - zero_point) for each in steps[2:])
                return Quantizer(steps, zero_point, *(round(each) + zero_point for each in ends))
    return None


def _affine(term: Term) -> Affine | None:
    known: dict[Term, Affine | None] = {}  # A term may use a part many times.
    for part in parts_of(term):
        known[part] = _of_part(part, known)
    return known[term]


def _of_part(term: Term, known: Mapping[Term, Affine | None]) -> Affine | None:
    if isinstance(term, int | float):
        return Affine({}, term) if term == term else None
    if isinstance(term, Produced) or (isinstance(term, Window) and dtype_of(term) in INT_LIMITS):
        return Affine({term: 1})
    if not isinstance(term, Apply) or kind_of(term.dtype) != "float":
        return None
    given = {n: known[each] for n, each in enumerate(term.operands) if each is not None}
    operands = {n: each for n, each in given.items() if each}
    if len(operands) < len(given):
        return None
    x, formula, numbers = operands[0], term.formula, {n: e.number for n, e in operands.items()}
    if formula in (_ADD, _SUB, formulas.CENTRED):
        alpha = numbers.get(2, 1)
        return x.plus(operands[1].times(alpha if formula == _ADD else -alpha)) if alpha else None
    if formula in (_MUL, formulas.DEQUANTIZED, formulas.IN_STEPS):
        return _product(x, operands[1])
    if formula == _DIV:
        return x.times(1 / numbers[1]) if numbers[1] else None
    if formula == _CLAMP:
        low, high = numbers.get(1, -math.inf), numbers.get(2, math.inf)
        return None if low is None or high is None else x.clamped(low, high)
    return {None: x, _NEG: x.times(-1), _RELU: x.clamped(0, math.inf)}.get(formula)


def _product(first: Affine, second: Affine) -> Affine | None:
    for x, other in ((first, second), (second, first)):
        if other.number is not None:
            return x.times(other.number)
    operands: list[Term] = []
    scale = 1.0
    for each in (first, second):
        (term, factor), *others = each.factors.items()
        zero = -each.constant / factor if factor else math.inf
        is_plain = isinstance(term, Window) and term.tensor.element_size == 1 and not others
        if not is_plain or each.is_clamped or not abs(zero) < 256 or abs(zero - round(zero)) > 1e-6:
            return None
        operands += term, round(zero)
        scale *= factor
    return Affine({Apply(formulas.PRODUCT, tuple(operands), "int32"): scale})


def in_integers(term: Term, largest_produced: int) -> Term:
    """Returns a term that quantizes an Affine with ints alone, or else the term itself.

    `largest_produced` bounds the size of the kernel's own value, or is 0 if that is no int.
    """

    def largest(x: Term) -> int:
        if isinstance(x, Window):
            return max(map(abs, INT_LIMITS[dtype_of(x)]))
        return largest_produced if isinstance(x, Produced) else 511 * 511

    found = quantizer(term)
    if not (found and found.steps.factors and all(map(largest, found.steps.factors))):
        return term
    factors, constant = found.steps[:2]
    reach = sum(largest(x) * abs(factor) for x, factor in factors.items()) + abs(constant) + 1
    shifts = [bits - math.ceil(reach + 1).bit_length() for bits in (31, 62)]
    total = sum(map(largest, factors)) + 1
    shift = next((each for each in shifts if total / 2 ** (each + 1) < _LARGEST_ERROR), None)
    if shift is None or reach >= 2**30:
        return term
    assert isinstance(term, Apply)
    pairs = [(x, round(factor * 2**shift)) for x, factor in factors.items()]
    steps = formulas.weighted_sum(pairs, round((constant + 0.5) * 2**shift), shift)
    return Apply(formulas.CLAMPED, (steps, *found[1:]), term.dtype)
