"""The kernel dialect, and the faults that ExecuTorch's own generator has."""
# ruff: noqa: E501

import re

import pytest

from tests.support.commands import command, registrations, write
from tests.support.environment import SAMPLE

RELU = "- op: relu.out\n  kernels: [{arg_meta: null, kernel_name: a::relu}]\n"
ALIASED = "- op: add.out\n  type_alias: {F: [Float], T: [Half, UInt64]}\n  dim_order_alias: {D: [1, 0], S: []}\n  kernels:\n"


def kernel(name, meta="self: [F, D], other: [F, D], out: [F, D]"):
    return f"    - {{kernel_name: {name}, arg_meta: {{{meta}}}}}\n"


@pytest.fixture
def run_on(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run_on(*libraries, flags=()):
        paths = [write(tmp_path / f"k{n}", text).name for n, text in enumerate(libraries)]
        words = ["-s", SAMPLE, "-d", "out", "--target", "executorch", "--kernels", *paths]
        status, _, err = command("generate", *words, *flags)
        return (registrations(tmp_path / "out") if status == 0 else None), err

    return run_on


def test_the_first_library_wins_and_namespaces_keep_operators_apart(run_on):
    own = (
        "- func: my::relu.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)\n  dispatch: {CPU: f}\n"
    )
    assert run_on(own + RELU, RELU.replace("a::", "b::c::")) == (
        [("aten::relu.out", "", "a::native::relu"), ("my::relu.out", "", "at::native::f")],
        "",
    )


def test_keys_follow_the_schema_and_cover_the_return_slot(run_on):
    rows, _ = run_on(
        ALIASED + kernel("f") + kernel("g", "out: [T, D], other: [F, S], self: [T, D]")
    )
    assert [row[1:] for row in rows] == [
        ("v1/6;1,0|6;1,0|6;1,0|6;1,0", "at::native::f"),
        ("v1/5;1,0|6;|5;1,0|5;1,0", "at::native::g"),
        ("v1/29;1,0|6;|29;1,0|29;1,0", "at::native::g"),
    ]


def selector(*keys):
    return f"operators: {{aten::add.out: }}\net_kernel_metadata: {{aten::add.out: {list(keys)}}}"


@pytest.mark.parametrize(
    ("text", "kernels"),
    [
        (selector("v1/6;1,0|6;1,0|6;1,0|6;1,0"), ["f"]),
        (selector("v1/6;1,0|6;1,0|6;1,0"), ["f"]),
        (selector("v1/3;0|3;0|3;0|3;0"), ["any"]),
        (selector("default"), ["f", "any"]),
        ("operators: {aten::add.out: }", ["f", "any"]),
        ("add", ["f", "any"]),
    ],
)
def test_a_selection_picks_its_kernels(run_on, tmp_path, text, kernels):
    library = RELU + ALIASED + kernel("f") + "    - kernel_name: any\n"
    rows, err = run_on(library, flags=["--select", write(tmp_path / "s", text)])
    assert ([row[2] for row in rows], err) == ([f"at::native::{name}" for name in kernels], "")


@pytest.mark.parametrize(
    ("library", "select", "messages"),
    [
        (RELU, "aten::rellu.out", ["no kernel for 'aten::rellu.out'", "did you mean 'aten::relu'", "searched k0"]),
        (RELU, "aten::relu.default", ["the overloads of aten::relu are aten::relu.out"]),
        ("- op: relu.out", "relu", ["k0:1:3: error: 'aten::relu.out' cannot be generated: its entry names no kernel"]),
        (RELU.replace("relu.out", "relu.outt"), "relu", ["k0:1:7: error: 'op' names the unknown", "aten::relu.out"]),
        ("- func: f(Tensor(a!) x) -> ()\n  dispatch: {CPU: f}", "f", ["needs a return value"]),
        ("- func: f(Generator? g) -> Tensor\n  dispatch: {CPU: f}", "f", ["cannot take 'Generator?'"]),
        (ALIASED + kernel("f"), selector("v1/3;0|3;0|3;0|3;0"), ["serves a call with the key v1/3;0|", "k0:5:21: note: this kernel's key is v1/6"]),
    ],
)  # fmt: skip
def test_no_operator_is_dropped_silently(run_on, tmp_path, library, select, messages):
    flags = ["--select", write(tmp_path / "s", select)]
    rows, err = run_on(library, flags=[*flags, "--strict"])
    assert rows is None and [message for message in messages if message not in err] == []
    assert run_on(library, flags=[*flags, "--no-strict"]) == ([], err.replace("error:", "warning:"))


@pytest.mark.parametrize(
    ("library", "messages"),
    [
        (RELU + RELU.replace("a::", "b::"), ["k0:4:43: error: 'relu.out' has two fallback", "k0:2:43: note"]),
        (ALIASED + kernel("f") + kernel("g"), ["k0:6:21: error", "for the key v1/6;1,0|", "k0:5:21: note"]),
        (ALIASED.replace("Half", "Hlaf") + kernel("f"), ["unknown dtype 'Hlaf'", "did you mean 'Half'?"]),
        (ALIASED.replace("[1, 0]", "[1, 2]") + kernel("f"), ["k0:3:24: error: a dim order"]),
        (ALIASED + kernel("f", "self: [F, D], out: [F, D]"), ["lacks the tensor 'other'"]),
        (ALIASED + kernel("f", "slef: [F, D]"), ["unknown key 'slef'", "did you mean 'self'?"]),
        (ALIASED + kernel("f", "out: [T, D], other: [F, D], slef: [F, D]"), ["did you mean 'self'?"]),
        (ALIASED + kernel("f", "self: [F, X], other: [F, D], out: [F, D]"), ["'X' is not defined"]),
        (RELU.replace("kernels", "kernel"), ["did you mean 'kernels'?"]),
        (RELU.replace("a::relu", "a::new"), ["has a C++ keyword"]),
        ("- kernels: []", ["needs either 'op' or 'func'"]),
    ],
)  # fmt: skip
def test_refusals(run_on, library, messages):
    rows, err = run_on(library)
    assert rows is None and [message for message in messages if message not in err] == [], err


def test_an_exact_repeat_is_a_warning(run_on):
    rows, err = run_on(RELU + RELU)
    assert len(rows) == 1 and "warning: this kernel of 'relu.out' is listed twice" in err


def test_a_missing_library_is_an_error(tmp_path):
    outcome = command("generate", "--functions-yaml-path", tmp_path / "absent.yaml", "--dry-run")
    assert outcome.status == 1 and "absent.yaml: error: cannot read" in outcome.err


def test_prim_ops_need_no_kernel(run_on, tmp_path):
    names = ["executorch_prim::et_view.default", "aten::_local_scalar_dense"]
    assert run_on(RELU, flags=["--strict", "--select", *names])[0] == []
    assert re.findall(r"#define (\w+)", (tmp_path / "out" / "selected_prim_ops.h").read_text()) == [
        "INCLUDE_ATEN_LOCAL_SCALAR_DENSE",
        "INCLUDE_EXECUTORCH_PRIM_ET_VIEW_DEFAULT",
    ]
