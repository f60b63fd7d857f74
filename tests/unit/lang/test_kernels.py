import json
import sys

import pytest

from codegen.lang.kernel_loader import kernels_in
from tests.support.commands import command, generate, run, write
from tests.support.environment import ROOT
from tests.support.kernel_text import PRELUDE, kernel, source


def cpp(tmp_path, body):
    flags = ["--target", "executorch", "--custom-ops", source(tmp_path, body)]
    return (generate(tmp_path / "out", *flags) / "PythonKernelBodies.h").read_text()


def assert_refused_at_mark(path, message):
    outcome = command("generate", "--target", "executorch", "--custom-ops", path, "-d", path.parent)
    ((number, line),) = (p for p in enumerate(path.read_text().splitlines(), 1) if "# <" in p[1])
    assert outcome.status == 1 and "Traceback" not in outcome.err
    assert f"{path}:{number}:" in outcome.err and line.strip() in outcome.err
    assert message in outcome.err


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("v = [i for i in range(a)]  # <", "must be a constant int"),
        ("v = [[0.0] * 2] * 2  # <", "every row would be the same list"),
        ("v = [0.0] * 9000  # <", "limit of 8,192"),
        ("v = [0] * 2\nv[0] = x[0]  # <", "start the array with 0.0"),
        ("out[0] = sum(x)  # <", "write a loop"),
        ("v = torch.zeros(4)  # <", "[0.0] * 8"),
        ("out[0] = torch.sigmoid(x[0])  # <", "1 / (1 + math.exp(-v))"),
        ("TABLE[a] = 1  # <", "is constant"),
        ("try:  # <\n    pass\nfinally:\n    pass", "not supported"),
        ("for v in x:  # <\n    pass", "only over range()"),
        ("print(a)  # <", "cannot call 'print'"),
        ("if a:\n    v = 1.0\nout[0] = v  # <", "'v' may be unset"),
        ("for i in range(a):\n    v = 1.0\nout[0] = v  # <", "'v' may be unset"),
        ("v = 1\nv = x[0]  # <", "'v'"),
        ("x[0] = 1.0  # <", "annotate it as a codegen.MutableTensor"),
        ("out[0, 1] = 1.0  # <", "write out[i]"),
        ("out[x[0]] = 1.0  # <", "must be an int"),
        ("return a  # <", "cannot return a value"),
    ],
)
def test_refuses_with_file_line_and_source(tmp_path, body, message):
    # A stand-in for torch, which `make check` lacks. The hints depend only on the module's name.
    before = "import types\ntorch = types.ModuleType('torch')\nTABLE = [1, 2]\n"
    before += "exec('def zeros(n): ...\\ndef sigmoid(v): ...', vars(torch))\n"
    assert_refused_at_mark(source(tmp_path, body, before), message)


@pytest.mark.parametrize(
    ("backward", "parameters", "message"),
    [
        ("lambda grad, y: grad", "x: V, *, out: V", "parameter 'y' matches nothing"),
        ("3", "x: V, *, out: V", "takes a kernel or a Python function"),
        ("lambda g: g", 'x: Annotated[codegen.MutableTensor, "float32[n]"]', "writes in place"),
    ],
)
def test_refuses_derivatives(tmp_path, backward, parameters, message):
    text = f'@codegen.kernel("a::k", backward={backward})\ndef k({parameters}):  # <\n    pass\n'
    assert_refused_at_mark(write(tmp_path / "k.py", PRELUDE + text), message)


@pytest.mark.parametrize("value", ["777", "0.5", "numbers.Number", "[1]"])
def test_refuses_a_name_that_is_a_size_and_a_global(tmp_path, value):
    before = f"import numbers\nn = {value}\n"
    path = source(tmp_path, "out[0] = x[0] / n  # <", before)
    assert_refused_at_mark(path, "'n' is both a size and a name from outside the kernel")
    assert kernel(tmp_path, "out[0] = x[0] / len(x)", before).ir.endswith("(x[0] / float(n))")


def test_refuses_recursion(tmp_path):
    before = "@codegen.macro\ndef f(v):\n    return f(v - 1)  # <\n"
    assert_refused_at_mark(source(tmp_path, "out[0] = f(a)", before), "recursion")


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ("x, *, out: V", "no annotation"),
        ("x: V", "a tensor to write"),
        ("x: V, name: str, *, out: V", "'name'"),
        ('x: Annotated[codegen.Tensor, "float8[n]"], *, out: V', "the dtypes are"),
        ('x: Annotated[codegen.Tensor, "half[n]"], *, out: V', "write 'float16'"),
        ('x: Annotated[codegen.Tensor, "float32[n, ...]"], *, out: V', "must come first"),
        ('x: Annotated[codegen.Tensor, "float32[n/2]"], *, out: V', "//"),
        ('x: Annotated[codegen.Tensor, "float32[min(n, 2)]"], *, out: V', "'min(n, 2)' cannot"),
        ('x: V, *, out: Annotated[codegen.Tensor, "float32[..., n]"]', "leading dimensions"),
        ('x: V, *, out: Annotated[codegen.MutableTensor, "float32[n]"]', "before the '*'"),
        ('x: V, *, out: Annotated[codegen.Tensor, "int64[<=n]"]', "returning the length"),
        ("x: V, a: int | None, *, out: V", "only a tensor can be optional"),
        ('x: V, *, out: Annotated[codegen.Tensor, "float32[m]"]', "no input gives the size 'm'"),
    ],
)
def test_refuses_parameters(tmp_path, parameters, message):
    text = f'{PRELUDE}@codegen.kernel("acme::k")\ndef k({parameters}):  # <\n    pass\n'
    assert_refused_at_mark(write(tmp_path / "k.py", text), message)


def test_structures_are_flattened_into_both_schemas():
    (scale,), _ = kernels_in(str(ROOT / "tests" / "golden" / "python_kernel" / "kernels.py"))
    arguments = "Tensor x, float limits_low, float limits_high, float k=2.0"
    assert str(scale.schema) == f"acme::scale_rows({arguments}) -> Tensor"
    out = f"acme::scale_rows.out({arguments}, *, Tensor(a!) out) -> Tensor(a!)"
    assert str(scale.out_schema) == out


def test_constants_fold_and_dead_branches_vanish(tmp_path):
    body = "if FAST:\n    out[0] = GAIN * 3\nelse:\n    out[0] = 777"
    fast = kernel(tmp_path, body, "FAST, GAIN = True, 41\n").ir
    slow = kernel(tmp_path, body, "FAST, GAIN = False, 41\n").ir
    assert "123" in fast and "777" not in fast
    assert "777" in slow and "123" not in slow


@pytest.mark.parametrize(
    ("loop", "index", "is_checked"),
    [
        ("range(len(x))", "i", False),
        ("range(len(x) - 1, -1, -1)", "i", False),
        ("range(1, len(x))", "i - 1", False),
        ("range(len(x))", "i + 1", True),
        ("range(a)", "i", True),
    ],
)
def test_bounds_checks_go_only_where_proved(tmp_path, loop, index, is_checked):
    assert ("is_index" in cpp(tmp_path, f"for i in {loop}:\n    out[i] = x[{index}]")) == is_checked


@pytest.mark.parametrize(
    ("store", "is_filled"),
    [
        ("out[i] = x[i]", False),
        ("out[i] += x[i]", True),
        ("out[i] = x[i]; out[i] *= 2", False),
        ("out[i] = out[i - 1]", True),
        ("if a: out[i] = x[i]", True),
    ],
)
def test_outputs_are_zeroed_unless_overwritten(tmp_path, store, is_filled):
    text = cpp(tmp_path, f"for i in range(len(x)):\n    {store}")
    assert ("fill_with_zeros" in text) == is_filled


def test_refuses_a_namespace_that_cpp_reserves(tmp_path):
    text = f'{PRELUDE}@codegen.kernel("new::k")\ndef k(x: V, *, out: V):  # <\n    pass\n'
    assert_refused_at_mark(write(tmp_path / "k.py", text), "reserved in C++")


def test_a_factory_may_name_its_own_types(tmp_path):
    text = """
def define(function):
    return codegen.kernel("acme::k")(function)
def make():
    Local = V
    @define
    def k(x: "Local", *, out: "Local"):
        pass
make()
"""
    (made,), _ = kernels_in(str(write(tmp_path / "k.py", PRELUDE + text)))
    assert str(made.schema) == "acme::k(Tensor x) -> Tensor"


def test_what_a_file_prints_stays_out_of_json(tmp_path):
    flags = ["--target", "executorch", "--custom-ops", source(tmp_path, "pass", "print('hi')\n")]
    outcome = command("explain", "--json", *flags)
    assert json.loads(outcome.out)["format"] == 1 and "hi" in outcome.err


def test_generating_needs_no_torch(tmp_path):
    flags = ["-s", ROOT / "yaml", "--custom-ops", source(tmp_path, "out[0] = a"), "-d", tmp_path]
    script = "import sys; sys.modules['torch'] = None; from codegen.gen_unboxing import *; main()"
    run(sys.executable, "-c", script, *flags)
    assert "acme::k" in (tmp_path / "PythonKernelBodies.h").read_text()
