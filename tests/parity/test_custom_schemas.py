"""Compares our schema parser with the installed torch's, on seeded random schemas."""

import random
import re

import torch

from codegen import FunctionSchema
from codegen.cpp import boxed
from codegen.cpp.signatures import unsupported
from codegen.targets.pytorch.libtorch_schemas import for_libtorch, why_libtorch_refuses

DEFAULTS = {
    **dict.fromkeys(["int", "SymInt"], ("1", "-2", "- 3", "Mean", "long", "007")),
    "float": ["1.", ".5", "-1e-3", "2.0"],
    **dict.fromkeys(["Scalar", "number"], ("1", "2.5", "True", "2j")),
    "complex": ["1j", "-2.5j"],
    "bool": ["True", "False"],
    "str": ['"a, b"', "'c)'", '""'],
    "ScalarType": ["long", "cfloat", "float8_e4m3fn", "uint16", "6"],
    "MemoryFormat": ["contiguous_format"],
    "Layout": ["strided"],
    "Device": ['"cpu"', '"cuda:1"'],
}
BASES = [
    *DEFAULTS,
    *["Tensor"] * 6,
    *("SymBool", "Generator", "Storage", "Stream", "QScheme", "DeviceIndex"),
    *("Any", "NoneType", "Capsule"),
    "__torch__.torch.classes.quantized.LinearPackedParamsBase",
]
ALIASES = [*[""] * 8, "!", "(a)", "(b!)", "(a -> *)", "(c! -> *)", "(*)"]


def random_type(rng, depth=0):
    if depth < 2 and rng.random() < 0.15:
        a, b = (random_type(rng, depth + 1)[0] for _ in "ab")
        base = rng.choice([f"Dict(str, {a})", f"({a}, {b})", f"Future({a})", "Union(int, str)"])
        return base + rng.choice(["", "?", "[]"]), None
    base = rng.choice(BASES)
    suffixes = rng.choices(
        ["?", "[]", "[]", "[](d!)", "[]!", "[2]"], k=rng.choice([0, 0, 1, 1, 2, 3])
    )
    return base + rng.choice(ALIASES) + "".join(suffixes), base


def random_argument(rng, name):
    text, base = random_type(rng)
    shape = re.sub(r"\(.*?\)|!|\w|\.", "", text)
    choices = ["None"] if text.endswith("?") else []
    if base in DEFAULTS and shape in ("", "?"):
        choices += DEFAULTS[base]
    if base in DEFAULTS and shape in ("[]", "[]?"):
        choices.append(f"[{', '.join(rng.choices(DEFAULTS[base], k=2))}]")
    return f"{text} {name}" + (f"={rng.choice(choices)}" if choices and rng.random() < 0.5 else "")


def random_schema(rng):
    items = [random_argument(rng, name) for name in "pqr"[: rng.randrange(4)]]
    items.insert(0, "*")  # So that defaults may come in any order.
    returns = ", ".join(random_type(rng)[0] for _ in range(rng.randrange(3)))
    return f"f({', '.join(items)}) -> ({returns})"


def by_torch(text):
    try:
        return str(torch._C.parse_schema(text))
    except (RuntimeError, ValueError, IndexError):
        return None


def test_what_torch_takes_is_taken_and_means_the_same():
    rng, taken = random.Random(0), 0
    for text in (random_schema(rng) for _ in range(4000)):
        theirs, schema = by_torch(text), FunctionSchema.parse(text)
        assert not unsupported(schema, boxed.parameter_type, boxed.result_type), text
        assert FunctionSchema.parse(str(schema)) == schema
        ours = None if why_libtorch_refuses(schema) else by_torch(for_libtorch(schema)) or "aborts"
        assert ours != "aborts", text
        if theirs and "??" not in text:  # torch prints that as a Union.
            assert ours == theirs.replace("number", "Scalar"), text
        taken += theirs is not None
    assert taken > 2000
