"""A Python derivative keeps the values that it captured at definition, or is rejected."""

import ast
import runpy
import sys
from textwrap import dedent

import pytest
import torch

from codegen.extension.generating import generate_extension
from codegen.lang.kernel_loader import kernels_in
from tests.support.commands import command, run, write
from tests.support.environment import python_with_torch
from tests.support.stable import TARGET

HEAD = """\
from typing import Annotated
import codegen, functools, math, numpy, torch
def define(backward, name="a::k"):
    @codegen.kernel(name, backward=backward)
    def k(x: Annotated[codegen.Tensor, "float32[n]"], *, out: Annotated[codegen.Tensor, "float32[n]"]):
        out[0] = x[0]
    return k
"""  # noqa: E501
CONFIG = "GAIN = 7.0\nclass Sizes:\n    ROWS = 1\ndef scaled(g):\n    return g * GAIN"


def kernel_file(folder, text):
    write(folder / "settings.py", CONFIG)
    return str(write(folder / "kernels.py", HEAD + dedent(text).strip("\n")))


def loaded(path):
    return generate_extension("a", path, []).derivatives


def factories(text):
    """The copies in a generated module, beside operators that hide Python's own names."""
    nodes = [n for n in ast.parse(text).body if getattr(n, "name", "").startswith("_derivative_")]
    hidden = "import typing\nabs = float = range = complex = set = math = None\n"
    return hidden + "\n".join(map(ast.unparse, nodes)), [node.name for node in nodes]


def packaged(ops):
    text, names = factories(generate_extension("a", ops, [], library="a.so").texts["a.py"])
    assert "codegen" not in text and "import settings" not in text
    exec(text, scope := {})
    return [scope[name]() for name in names]


# Each derivative multiplies by 7.
KEPT = {
    "default": "c = 7\ndef f(g, c=c): return g * c\ndefine(f)\nc = 9",
    "keyword default": "c = 3\ndef f(g, a=4, *, c=c): return g * (c + a)\nc = 9\ndefine(f)",
    "rebound global": "c = 7\ndefine(lambda g: g * c)\nc = 9",
    "deleted global": "c = 7\ndefine(lambda g: abs(g) * c)\ndel c",
    "rebound cell": "def make(c):\n  define(lambda g: sum(g * c for _ in [0]))\n  c = 9\nmake(7)",
    "mutated list": "c = [{'a': 7}]\ndefine(lambda g: g * c[0]['a'])\nc[0]['a'] = 9",
    "mutated tensor": "c = torch.tensor(7.0)\ndefine(lambda g: g * c)\nc += 1",
    "mutated array": "c = numpy.array([7.0])\ndefine(lambda g: g * c[0])\nc += 1",
    "own module": """
        import settings
        define(lambda g: g * settings.GAIN * settings.Sizes.ROWS)
        settings.GAIN = settings.Sizes.ROWS = 9""",
    "own module's function": "import settings\ndefine(lambda g: settings.scaled(g))\n"
    "settings.GAIN = 9",
    "library's constant": """
        numpy.GAIN = 7.0
        define(lambda g: g * numpy.GAIN * numpy.exp(0))
        del numpy.GAIN""",
    "attribute of an object": """
        class Config:
            gain = property(lambda self: self.base + 1)
        c = Config()
        c.base = 6
        define(lambda g: g * c.gain)
        c.base = 9""",
    "later helper": "c = 7\ndefine(lambda g: h(g))\ndef h(g): return g * c * D\nc, D = 9, 1",
    "later helper beside a touchy object": """
        class Touchy:
            args = property(lambda self: 1 / 0)
        other = Touchy()
        define(lambda g: h(g))
        def h(g): return g * 7""",
    "later inner helper": """
        def make(c):
            define(lambda g: h(g))
            def h(g): return g * c
            c = 9
        make(7)""",
    "redefined helper": "def h(g): return g * 7\ndefine(lambda g: h(g))\ndef h(g): return g",
    "one name, two meanings": """
        from settings import scaled
        GAIN = 1.0
        define(lambda g: scaled(g) * GAIN)""",
    "recursion": """
        def even(n): return 0 if n == 0 else 1 + odd(n - 1)
        def odd(n): return 1 + even(n - 1)
        def count(n): return n and 1 + count(n - 1)
        define(lambda g: g * (even(4) + count(3)))""",
    "wrapper": """
        def times(k):
            def decorate(function):
                @functools.wraps(function)
                def wrapper(*args): return function(*args) * k
                return wrapper
            return decorate
        @times(3.5)
        def f(g): return g * 2
        define(f)""",
    "disguised as torch's": """
        @functools.wraps(torch.relu)
        def relu(g): return g * 7
        define(lambda g: relu(g))""",
    "partial": "h = functools.partial(torch.mul, other=7)\ndefine(lambda g: h(g))",
    "function attribute": "def f(g): return g * f.gain\nf.gain = 7\ndefine(f)\nf.gain = 9",
    "string over lines": '''
        if True:
            def f(g):
                return g * len("""
              """)
            define(f)''',
    "submodule": """
        import xml.sax.saxutils
        define(lambda g: g * (2 + len(xml.sax.saxutils.escape("&"))))""",
    "import inside": "def f(g):\n  from math import sqrt\n  return g * sqrt(49)\ndefine(f)",
    "one list, two names": """
        a = b = []
        def f(g):
            a.append(7)
            return g * b.pop()
        define(f)""",
    "inner variable": """
        def f(g):
            c = 1
            def bump():
                nonlocal c
                c += 6
            bump()
            return g * c
        define(f)""",
}


@pytest.mark.parametrize("case", KEPT)
def test_both_copies_have_the_values_of_the_definition(case, tmp_path):
    path = kernel_file(tmp_path, KEPT[case])
    assert [f(torch.ones(1)).item() for f in [*loaded(path), *packaged(path)]] == [7, 7]


def test_each_kernel_of_a_loop_has_its_own_value(tmp_path):
    text = "def f(g): return g * c\nfor c in (2, 5):\n    define(f, f'a::times_{c}')"
    path = kernel_file(tmp_path, text)
    assert [f(1) for f in [*loaded(path), *packaged(path)]] == [2, 5, 2, 5]


VALUES = """[
    None, ..., True, 2**70, -0.0, math.inf, -math.inf, math.nan, complex(-0.0, math.inf), "a'\\n",
    b"\\0", range(1, 9, 2), slice(None, 2), (1,), (), {2}, frozenset(), {(1, "a"): [0.1]},
    torch.float64, torch.strided, torch.channels_last, torch.device("cuda:1"), torch.Size([2]),
    torch.tensor([0.1, math.nan], dtype=torch.bfloat16), torch.arange(6).view(2, 3).t(),
    torch.tensor(1j).conj(), torch.empty(0, 3), torch.tensor(True), torch.arange(9)[2::3],
    torch.exp, torch.special.erfcx, torch.nn.functional.gelu, torch.Tensor.exp, torch.Tensor,
    torch.ops.aten.mul.Tensor, torch.ops.aten, torch.nn.functional, math.erf, len,
    numpy.float32(0.1), numpy.float64(2), numpy.int8(3), numpy.bool_(True), numpy.eye(2, 3).T,
    numpy.float16, numpy.exp,
]"""


def test_each_kind_of_value_keeps_its_type_and_content(tmp_path):
    def described(value):
        is_tensor = isinstance(value, torch.Tensor)
        return type(value), repr(value), is_tensor and value.is_contiguous() | (value.dim() < 2)

    path = kernel_file(tmp_path, f"VALUES = {VALUES}\ndefine(lambda g: VALUES)")
    expected = list(map(described, runpy.run_path(path)["VALUES"]))
    for derivative in [*loaded(path), *packaged(path)]:
        assert list(map(described, derivative(0))) == expected


@pytest.mark.parametrize("release", ["installed", "2.10"])
def test_the_stable_module_needs_only_torch_of_any_release(release, tmp_path):
    text = """
        import settings, xml.sax.saxutils
        from torch.special import exp2
        WIDE, ONE = torch.float64, torch.ones(())
        define(lambda g: exp2(ONE.to(WIDE)) * settings.GAIN * len(xml.sax.saxutils.escape("a")))"""
    path = kernel_file(tmp_path / "source", text)
    assert command("generate", "-d", tmp_path, *TARGET, "--custom-ops", path).status == 0
    text, _ = factories((tmp_path / "stable_ops.py").read_text())
    script = f"{text}\nprint(_derivative_0()(0))"
    printed = run(python_with_torch(release), "-c", script, cwd=tmp_path).stdout
    assert printed == "tensor(14., dtype=torch.float64)\n"


def assert_refused_at_mark(generate, path, message):
    with open(path) as file:
        line = next(number for number, text in enumerate(file, 1) if "# <" in text)
    with pytest.raises(ValueError, match=f"(?s)kernels.py:{line}: error: .*{message}.*note: "):
        generate(path)


@pytest.mark.parametrize("generate", [loaded, packaged])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("def f(g):\n  global c\n  c = 1  # <\ndefine(f)", "assigns to 'c'"),
        ("def m(c):\n def f(g):\n  nonlocal c\n  c += 1  # <\n define(f)\nm(1)", "assigns to 'c'"),
        ("def f(g):\n  import settings  # <\ndefine(f)", "imports 'settings'"),
        ("def f(g):\n  from .torch import c  # <\ndefine(f)", "imports '.torch'"),
        ("define(lambda g: globals()['c'])  # <", "uses 'globals'"),
        ("define(lambda g: round(g))  # <\ndef round(g): ...", "a later function has that name"),
        ("c = [1]\ndefine(lambda g: h())\ndef h(): return c  # <\nc[0] = 2", "'c', which has chan"),
    ],
)
def test_refused_everywhere(generate, text, message, tmp_path):
    assert_refused_at_mark(generate, kernel_file(tmp_path, text), message)


# Each derivative multiplies by 7 until `change()`.
UNCOPIED = {
    "a Odd": """
        class Odd(float):
            def __rmul__(self, other): return other * self.gain
        c = Odd(7)
        c.gain = 7
        define(lambda g: g * c)  # <
        def change(): c.gain = 9""",
    "a method": """
        import settings
        class Scale(torch.autograd.Function):
            forward = staticmethod(lambda ctx, g: same(g) * settings.GAIN)
        define(lambda g: Scale.apply(g))  # <
        def same(g): return g
        def change(): settings.GAIN = 9""",
    "a function that a library wraps": """
        c = 7
        @torch.no_grad()
        def h(g): return g * c
        define(lambda g: h(g))  # <
        def change(): globals().update(c=9)""",
    "a Parameter": """
        c = torch.nn.Parameter(torch.tensor(7.0))
        define(lambda g: g * c)  # <
        def change(): c.detach().add_(1)""",
    "a Linear": """
        c = torch.nn.Linear(1, 1, bias=False)
        torch.nn.init.constant_(c.weight, 7)
        define(lambda g: c(g))  # <
        def change(): torch.nn.init.zeros_(c.weight)""",
    "a module": """
        import settings
        define(lambda g: g * getattr(settings, "GAIN"))  # <
        def change(): settings.GAIN = 9""",
}


@pytest.mark.parametrize("kind", UNCOPIED)
def test_load_uses_what_cannot_be_copied_until_it_changes(kind, tmp_path):
    path = kernel_file(tmp_path, UNCOPIED[kind])
    assert_refused_at_mark(packaged, path, f"is or holds {kind}")
    (kernel,), _ = kernels_in(path)
    (derivative,) = loaded(kernel)
    assert [derivative(torch.ones(1)).item() for _ in range(2)] == [7, 7]
    kernel.source.function.__globals__["change"]()
    assert_refused_at_mark(lambda _: derivative(torch.ones(1)), path, "has changed since")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("c = torch.ones(70_000)\ndefine(lambda g: c)  # <", "more than 65,536 elements"),
        ("c = torch.ones(1, device='meta')\ndefine(lambda g: c)  # <", "not a dense CPU"),
        ("c = []\nc.append(c)\ndefine(lambda g: c)  # <", "'c' holds itself"),
        ("define(lambda g: codegen.prange(g))  # <", "needs aten-codegen"),
        ("define(lambda g: missing)  # <", "'missing', which is not defined"),
        ("h = eval('lambda: 1')\ndefine(lambda g: h())  # <", "'h' has no source file"),
        ("a, b = lambda: 1, lambda: 2\ndefine(lambda g: b())  # <", "shares its line"),
        ("c = 1\ndef h():\n  global c\n  return c\ndefine(lambda g: h())  # <", "a 'global'"),
    ],
)
def test_refused_in_a_wheel(text, message, tmp_path):
    assert_refused_at_mark(packaged, kernel_file(tmp_path, text), message)


def test_a_file_that_was_edited_since_its_import(tmp_path):
    path = kernel_file(tmp_path, "import settings\ndefine(lambda g: settings.scaled(g))  # <")
    kernels, _ = kernels_in(path)
    write(tmp_path / "settings.py", CONFIG.replace("g * GAIN", "g * GAIN * 2"))
    assert loaded(kernels)[0](1) == 7
    assert_refused_at_mark(lambda _: packaged(kernels), path, "current text of .*settings.py")


def test_under_load_a_name_may_be_bound_after_loading(tmp_path):
    (kernel,), _ = kernels_in(kernel_file(tmp_path, "define(lambda g: ops.maxsize)"))
    (derivative,) = loaded(kernel)
    kernel.source.function.__globals__["ops"] = sys
    assert derivative(0) == sys.maxsize


def test_cells_of_a_notebook():
    """A cell has no file, and each of its statements is compiled alone."""
    script = f"""
import ast, linecache
from codegen.extension.generating import generate_extension
cell = {HEAD!r} + "c = 7\\nk = define(lambda g: math.floor(g) * c)\\nc = 9\\n"
linecache.cache["/cell.py"] = len(cell), None, cell.splitlines(True), "/cell.py"
for statement in ast.parse(cell).body:
    exec(compile(ast.Module([statement], []), "/cell.py", "exec"))
made = generate_extension("a", k, [], library="a.so")
print(made.derivatives[0](1), "c=7" in made.texts["a.py"])"""
    assert run(sys.executable, "-c", script).stdout == "7 True\n"


def test_a_target_without_python_ignores_the_derivative(tmp_path):
    path = kernel_file(tmp_path, "define(lambda g: globals())")
    outcome = command("generate", "-d", tmp_path, "--target", "executorch", "--custom-ops", path)
    assert outcome.status == 0 and "a::k.out" in (tmp_path / "NativeFunctions.h").read_text()
