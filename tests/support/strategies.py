"""Hypothesis strategies for the text of valid, canonical schemas."""

from hypothesis import strategies as st

names = st.from_regex(r"[a-z_][a-z0-9_]{0,6}", fullmatch=True).filter(lambda n: n != "default")
_integers = st.integers(-(2**63), 2**63 - 1).map(str)
_floats = st.floats(allow_nan=False, allow_infinity=False).map(repr)
_strings = st.text(",=)(*[]\"'\\ ->aé", max_size=8).map(
    lambda text: '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
)
_ATOMS = {
    "int": _integers | st.just("Mean"),
    "SymInt": _integers,
    "float": _floats | _integers,
    "Scalar": _floats | _integers,
    "bool": st.sampled_from(["True", "False"]),
    "str": _strings,
    "ScalarType": st.just("long"),
    "MemoryFormat": st.just("contiguous_format"),
}
_BASES = [*_ATOMS, "Tensor", "Device", "Layout", "Generator", "__torch__.torch.classes.a.B"]
_ALIASES = ["(a)", "(b!)", "(a -> *)", "(a|b)", "(a! -> a|b)"]
_SUFFIXES = ["", "", "?", "[]", "[2]", "[]?", "[3]?", "?[]", "[][]"]


@st.composite
def _types(draw):
    base = draw(st.sampled_from(_BASES))
    alias = draw(st.sampled_from(["", *_ALIASES])) if base == "Tensor" else ""
    return base, alias, draw(st.sampled_from(_SUFFIXES))


@st.composite
def _argument(draw, name):
    base, alias, suffix = draw(_types())
    defaults = [st.just(None)]
    if suffix.endswith("?"):
        defaults.append(st.just("None"))
    if base in _ATOMS and suffix in ("", "?", "[2]", "[3]?"):
        defaults.append(_ATOMS[base])
    if base in _ATOMS and suffix in ("[]", "[]?"):
        defaults.append(st.lists(_ATOMS[base], max_size=3).map(lambda v: f"[{','.join(v)}]"))
    default = draw(st.one_of(defaults))
    return f"{base}{alias}{suffix} {name}" + (f"={default}" if default else "")


@st.composite
def schemas(draw):
    name = draw(st.sampled_from(["", "acme::"])) + draw(names)
    name += draw(st.just("") | names.map(".{}".format))
    items = [draw(_argument(n)) for n in draw(st.lists(names, unique=True, max_size=6))]
    if items and draw(st.booleans()):
        items.insert(draw(st.integers(0, len(items) - 1)), "*")
    returns = [
        "".join(draw(_types())) + draw(st.sampled_from(["", f" {n}"]))
        for n in draw(st.lists(names, unique=True, max_size=3))
    ]
    result = returns[0] if len(returns) == 1 else f"({', '.join(returns)})"
    return f"{name}({', '.join(items)}) -> {result}"
