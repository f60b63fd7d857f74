"""The elementwise operators: a table of formulas, each of which becomes a map."""

from functools import partial
from typing import NamedTuple

from codegen.graph.windows import Window
from codegen.kernels.calls import Call, axis, lowers, require, require_floats
from codegen.kernels.dtypes import Number, dtype_of, kind_of, result_type
from codegen.kernels.terms import Apply, Formula, Term, converted

_UNCONVERTED = ("mask", "mode")  # Parameters that take no part in type promotion.


class Row(NamedTuple):
    """Operators with their formulas, whose parameters are the schema's arguments in order."""

    names: str
    floats: str
    ints: str = ""  # If it is empty, the formula for floats serves. Likewise for bools.
    bools: str = ""


_SUM = "x, y, alpha: x {0} y if alpha == 1 else x {0} alpha * y"
# The upper bound wins over the lower, and a NaN passes both.
_CLAMP = "x, low, high: {} if high is not None and (high < {}) else {}"
_RAISED = "(x if low is None else low if x < low else x)"
_TRUNCATED = "(x // y + (x % y != 0 and (x < 0) != (y < 0)))"
_SQUARE_ROOTS = "math.sqrt(x) if y == 0.5 else 1 / math.sqrt(x) if y == -0.5 else x ** y"
_INT_POWER = "x, y: x ** y if y >= 0 else 1 - (y & 1) * 2 if x == -1 else int(x == 1)"
_BOUNDED = "(x if eps is None or eps < 0 else eps if x < eps else 1 - eps if x > 1 - eps else x)"
_SHIFTS = """bitwise_{0}_shift.Tensor_out bitwise_{0}_shift.Tensor_Scalar_out
    __{1}shift__.Tensor_out __{1}shift__.Scalar_out"""
_RAMP = "(0.0 if x < -3 else 6.0 if x > 3 else x + 3)"
_TANH_GELU = "math.tanh(0.7978845608028654 * (x + 0.044715 * x * x * x))"

# The operands of these are converted to the result's dtype. The first few are cheap.
_CHEAP = [
    Row("add.out add.Scalar_out", _SUM.format("+")),
    Row("sub.out sub.Scalar_out", _SUM.format("-")),
    Row("rsub.Scalar_out", "x, y, alpha: y - x if alpha == 1 else y - alpha * x"),
    Row("mul.out mul.Scalar_out", "x, y: x * y"),
    Row("div.out div.Scalar_out", "x, y: x / y"),
    Row("neg.out", "x: -x"),
    Row("relu.out", "x: 0.0 if x < 0 else x", "x: max(x, 0)"),
    Row("leaky_relu.out", "x, slope: x if x > 0 else x * slope"),
    Row("hardtanh.out clamp.out", _CLAMP.format("high", _RAISED, _RAISED)),
]
_OTHERS = [
    Row("abs.out", "x: abs(x)"),
    Row("sign.out", "x: 1 if x > 0 else -1 if x < 0 else 0"),
    Row("reciprocal.out", "x: 1 / x"),
    Row("rsqrt.out", "x: 1 / math.sqrt(x)"),
    Row("sigmoid.out", "x: 1 / (1 + math.exp(-x))"),
    Row("silu.out", "x: x / (1 + math.exp(-x))"),
    Row("hardsigmoid.out", f"x: {_RAMP} / 6"),
    Row("hardswish.out", f"x: x * {_RAMP} / 6"),
    Row("logit.out", f"x, eps: math.log({_BOUNDED} / (1 - {_BOUNDED}))"),
    Row("elu.out", "x, a, scale, k: x * scale if x > 0 else math.expm1(x * k) * (a * scale)"),
    Row(
        "gelu.out",
        f"x, mode: x * 0.5 * (1 + ({_TANH_GELU} if mode == 'tanh' else math.erf(x * 0.5**0.5)))",
    ),
    *(Row(f"{name}.out", f"x: {name}(x)", "x: x") for name in ("floor", "ceil", "trunc")),
    Row("round.out", "x: nearest(x)", "x: x"),
    *(
        Row(f"{name}.out", f"x: math.{name}(x)")
        for name in """acos acosh asin asinh atan atanh cos cosh erf exp expm1 log log10 log1p log2
        sin sinh sqrt tan tanh""".split()  # noqa: SIM905
    ),
    Row("atan2.out", "x, y: math.atan2(x, y)"),
    Row("maximum.out", "x, y: y if x < y or math.isnan(y) else x", "x, y: max(x, y)"),
    Row("minimum.out", "x, y: y if x > y or math.isnan(y) else x", "x, y: min(x, y)"),
    Row("floor_divide.out", "x, y: x // y"),
    Row(
        "div.out_mode div.Scalar_mode_out",
        "x, y, mode: x // y if mode == 'floor' else trunc(x / y) if mode == 'trunc' else x / y",
        f"x, y, mode: x // y if mode == 'floor' else {_TRUNCATED}",
    ),
    Row("remainder.Tensor_out remainder.Scalar_out", "x, y: x % y"),
    Row("fmod.Tensor_out fmod.Scalar_out", "x, y: math.fmod(x, y)", f"x, y: x - {_TRUNCATED} * y"),
    Row(
        "pow.Tensor_Scalar_out",
        f"x, y: x * x if y == 2 else x * x * x if y == 3 else {_SQUARE_ROOTS}",
        _INT_POWER,
    ),
    Row("pow.Scalar_out pow.Tensor_Tensor_out", "x, y: x ** y", _INT_POWER),
    *(
        Row(f"bitwise_{name}.Tensor_out bitwise_{name}.Scalar_out", "", f"x, y: x {sign} y")
        for name, sign in (("and", "&"), ("or", "|"), ("xor", "^"))
    ),
    Row("bitwise_not.out", "", "x: ~x", "x: not x"),
    *(
        Row(_SHIFTS.format(side, side[0]), "", formula)
        for side, formula in (
            ("left", "x, y: x << y if y >= 0 else 0"),
            ("right", "x, y: x >> y if y >= 0 else x >> 63"),
        )
    ),
    Row("where.self_out", "mask, x, y: x if mask else y"),
    Row("masked_fill.Scalar_out", "x, mask, value: value if mask else x"),
]
# These return bools. Their operands are converted to their common dtype.
_TESTS = [
    *(
        Row(f"{name}.Tensor_out {name}.Scalar_out", f"x, y: x {sign} y")
        for name, sign in {
            "eq": "==",
            "ne": "!=",
            "lt": "<",
            "le": "<=",
            "gt": ">",
            "ge": ">=",
        }.items()
    ),
    Row("isnan.out", "x: math.isnan(x)", "x: False"),
    Row("isinf.out", "x: math.isinf(x)", "x: False"),
    Row("logical_not.out", "x: not x"),
    Row("logical_and.out", "x, y: bool(x) and bool(y)"),
    Row("logical_or.out", "x, y: bool(x) or bool(y)"),
    Row("logical_xor.out", "x, y: bool(x) != bool(y)"),
]
_ROWS = {name: row for row in (*_CHEAP, *_OTHERS, *_TESTS) for name in row.names.split()}
_FORMULAS = {text: Formula(text, row in _CHEAP) for row in _ROWS.values() for text in row[1:]}


def float_formula(name: str) -> Formula:
    return _FORMULAS[_ROWS[name].floats]


def applied(name: str, dtype: str, *operands: Term) -> Apply:
    """Returns an operator's term. Its operands are converted to `dtype` first."""
    row, kind = _ROWS[name], kind_of(dtype)
    texts = {"float": [row.floats], "int": [row.ints, row.floats]}.get(kind, row[:0:-1])
    formula = _FORMULAS[next(filter(None, texts), "")]
    require(formula.text)
    given = (
        each if parameter in _UNCONVERTED or each is None else converted(each, dtype)
        for parameter, each in zip(formula.parameters, operands, strict=True)
    )
    return Apply(formula, tuple(given), "bool" if row in _TESTS else dtype)


def _elementwise(name: str, call: Call, *arguments: Term) -> None:
    *operands, out = arguments
    assert isinstance(out, Window)
    dtype = dtype_of(out)
    if _ROWS[name] in _TESTS:
        dtype = result_type(each for each in operands if isinstance(each, Window | Number))
    if name in ("silu.out", "hardsigmoid.out", "hardswish.out"):
        require_floats(out)
    is_nan = any(each != each for each in operands if isinstance(each, float))
    is_clamp = name == "clamp.out"
    call.map(out, float("nan") if is_clamp and is_nan else applied(name, dtype, *operands))


for _name in _ROWS:
    lowers(_name)(partial(_elementwise, _name))


@lowers("clamp.Tensor_out")
def _clamp(call: Call, x: Window, low: Window | None, high: Window | None, out: Window) -> None:
    term: Term = x
    for name, bound in (("maximum.out", low), ("minimum.out", high)):
        term = applied(name, dtype_of(out), term, bound) if bound else term
    call.map(out, term)


@lowers("glu.out")
def _glu(call: Call, x: Window, dimension: int, out: Window) -> None:
    require_floats(out)
    along, dtype = axis(dimension, x.rank), dtype_of(out)
    half = out.sizes[along]
    value, gate = (x.sliced(along, range(start, start + half)) for start in (0, half))
    call.map(out, applied("mul.out", dtype, value, applied("sigmoid.out", dtype, gate)))
