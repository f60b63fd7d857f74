# ruff: noqa: E501
import re
import sys
from types import ModuleType

import pytest

from codegen.extension.generating import StableAbi, generate_extension
from tests.support.commands import (
    command,
    contents,
    generate,
    registrations,
    schema_folder,
    wrapped,
    write,
)
from tests.support.environment import SAMPLE

SCALE = "- func: acme::scale(Tensor x) -> Tensor\n  dispatch: {CPU: acme::scale_cpu}\n"
OTHER = SCALE.replace("scale", "other")


def test_custom_operators_are_selected_like_any_other(tmp_path):
    flags = ["-s", SAMPLE, "--custom-ops", write(tmp_path / "ops.yaml", SCALE + OTHER), "--strict"]
    one = generate(tmp_path / "a", *flags, "--select", "acme.scale", "aten::t")
    assert wrapped(one) == ["aten::t", "acme::scale"]
    assert "void acme_scale(Stack& stack);" in (one / "UnboxingFunctions.h").read_text()
    header = "CustomOpsNativeFunctions.h"
    assert contents(one)[header] == contents(generate(tmp_path / "b", *flags))[header]


def test_the_dispatcher_reads_executorchs_form(tmp_path):
    entry = "- func: my::f.out(Tensor x, *, Tensor(a!) out) -> Tensor(a!)\n  kernels: [{arg_meta: null, kernel_name: my::f_out}]"
    flags = ["--target", "dispatcher", "-s", SAMPLE, "--custom-ops", write(tmp_path / "k", entry)]
    text = (generate(tmp_path / "out", *flags) / "RegisterCustomOps.cpp").read_text()
    assert (
        'library.def("f.out(Tensor x, *, Tensor(a!) out) -> Tensor(a!)", aten_codegen::with_out_tag({}));'
        in text
    )
    assert "TORCH_LIBRARY_IMPL(my, CPU, library)" in text and "&::my::native::f_out" in text


@pytest.mark.parametrize(
    ("target", "entries", "message"),
    [
        ("lightweight", "- func: t(Tensor x) -> Tensor", "'aten::t' is defined twice"),
        ("lightweight", SCALE.replace("CPU:", "CUDA:"), "it has no CPU or composite kernel"),
        ("lightweight", "- func: a::b_c() -> ()\n- func: a_b::c() -> ()", "same C++ name, 'a_b_c'"),
        ("dispatcher", "- func: a::f(int in) -> ()", "cannot parse the name 'in'"),
        ("dispatcher", "- func: a::f(int x=1, int y) -> ()", "without a default follows"),
        ("lightweight", "- func: a::f(str[] x) -> ()", "cannot take 'str[]'; --target dispatcher can"),
        ("dispatcher", "- func: a::f(DimVector x) -> ()", "cannot take 'DimVector'"),
        ("dispatcher", "- func: a::f(str[] x=[]) -> ()", "not allow a list as the default"),
        ("dispatcher", SCALE.replace("CPU", "cpu"), "k:2:14: error: unknown dispatch key 'cpu'\n  note: did you mean 'CPU'?"),
        ("dispatcher", SCALE.replace("CPU", "AutocastHIP"), "error: unknown dispatch key 'AutocastHIP'"),
        ("lightweight", SCALE.replace("CPU", "CPUU"), "did you mean 'CPU'?"),
        ("dispatcher", SCALE.replace("acme::scale_cpu", "random::f"), "with a C library name"),
        ("dispatcher", "- func: a::f_(Tensor(a!) self) -> Tensor(a!)\n  dispatch: {CPU: f}\n  autogen: f.out", "'autogen' derives only"),
        ("dispatcher", "- func: a::f() -> int\n- func: b::f() -> bool", "different return types"),
    ],
)  # fmt: skip
def test_refusals(tmp_path, target, entries, message):
    flags = ["--target", target, "-s", SAMPLE, "--custom-ops", write(tmp_path / "k", entries)]
    status, _, err = command("validate", *flags, "--strict")
    assert status == 1 and message in err


def test_a_foreign_namespace_never_passes_as_aten(tmp_path):
    status, _, err = command("validate", "-s", schema_folder(tmp_path, SCALE))
    assert status == 1 and "'acme::scale' is not an ATen operator" in err and "--custom-ops" in err


KERNEL = """
from typing import Annotated
import codegen
from constants import GAIN
V = Annotated[codegen.Tensor, "float32[n]"]
@codegen.kernel("{}")
def scale(x: V, *, out: V):
    out[0] = x[0] * GAIN
"""


def kernel_file(folder, name, gain=1.5):
    write(folder / "constants.py", f"GAIN = {gain}")
    return write(folder / "kernels.py", KERNEL.format(name))


def test_each_kernel_file_gets_the_modules_beside_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "constants", theirs := ModuleType("constants"))
    theirs.__file__, theirs.GAIN = str(write(tmp_path / "constants.py", "")), 9.0
    files = [kernel_file(tmp_path / n, f"{n}::scale", g) for n, g in (("a", 2.0), ("b", 3.0))]
    flags = ["--target", "executorch", "--custom-ops", *files, "--depfile", tmp_path / "d"]
    bodies = (generate(tmp_path / "out", *flags) / "PythonKernelBodies.h").read_text()
    assert re.findall(r"\) \* ([0-9.]+)", bodies) == ["2.0", "3.0"]
    assert {f"{tmp_path}/{n}/constants.py" for n in "ab"} <= set(
        (tmp_path / "d").read_text().split()
    )
    assert sys.modules["constants"] is theirs


def test_python_kernels_with_one_cpp_name(tmp_path):
    files = [kernel_file(tmp_path / n, f"a::{n}") for n in ("scale.rows", "scale_rows")]
    status, _, err = command(
        "validate", "-s", SAMPLE, "--target", "dispatcher", "--custom-ops", *files
    )
    assert status == 1 and "kernels.py:6:1: error: 'a::scale_rows' and 'a::scale.rows' have" in err


def test_the_first_file_that_defines_an_operator_wins_in_yaml_or_python(tmp_path):
    entry = (
        "- func: a::f.out(Tensor x, *, Tensor(a!) out) -> Tensor(a!)\n  dispatch: {CPU: a::mine}"
    )
    files = [write(tmp_path / "y.yaml", entry), kernel_file(tmp_path, "a::f")]
    for order, kernel in ((files, "a::native::mine"), (files[::-1], "a::native::f_out_cpu")):
        folder = generate(tmp_path / "out", "--target", "executorch", "--custom-ops", *order)
        assert registrations(folder) == [("a::f.out", "", kernel)]


def test_validate_recognises_the_kind_of_a_file(tmp_path):
    kernels = write(tmp_path / "k.yaml", "- op: add.out\n  kernels: [{kernel_name: f}]")
    files = {write(tmp_path / "o.yaml", SCALE): 1, kernel_file(tmp_path, "a::f"): 2, kernels: 1}
    for path, count in files.items():
        outcome = command("validate", path, "-s", SAMPLE)
        assert outcome.out.startswith(f"no errors; {count} operator") and not outcome.err


@pytest.mark.parametrize("name", ["a::name", "a::f.overloads"])
def test_a_name_that_torch_ops_hides(name, tmp_path):
    with pytest.raises(ValueError, match=r"k:1:9: error: torch\.ops reserves the name"):
        generate_extension("a", write(tmp_path / "k", f"- func: {name}(Tensor x) -> ()"), [])


@pytest.mark.parametrize(
    ("entry", "status"), [("", 1), ("- func: refine_names(Tensor x) -> ()", 0)]
)
def test_dimname_needs_a_release_with_named_tensors(entry, status, tmp_path):
    schemas = schema_folder(tmp_path, f"- func: mH(Tensor x) -> Tensor\n{entry}")
    path = write(tmp_path / "k.yaml", "- func: a::f(Dimname d) -> ()")
    outcome = command("validate", path, "-s", schemas)
    assert outcome.status == status and ("no 'Dimname'" in outcome.err) == status


PRIVATE = "namespace a {{ namespace {{\nTensor kernel(const Tensor& x) {{ return {}(x); }} }} }}"


def private_kernels(folder, table, texts=None):
    """Returns the YAML file and the sources of an operator with one name in each file."""
    texts = texts or {name: PRIVATE.format(name) for name in ("cpu", "meta")}
    entry = f"- func: a::f(Tensor x) -> Tensor\n  dispatch: {{{table}}}"
    sources = [write(folder / name / "f.cpp", text) for name, text in texts.items()]
    return write(folder / "k", entry), sources


@pytest.mark.parametrize("stable", [None, StableAbi([], (2, 10))])
@pytest.mark.parametrize(
    ("table", "message"),
    [
        ('CPU: "::a::kernel"', r"(?s)k:2:14: error: 2 sources define '::a::kernel'.*cpu/f.cpp:2: note: to use this, write CPU: cpu/f.cpp::a::kernel.*write CPU: meta/f.cpp::a"),
        ("CPU: f.cpp::a::kernel", r"more than one source is named 'f.cpp'\n.*one of cpu/f.cpp, meta/f.cpp"),
        ("CPU: pu/f.cpp::a::kernel", "no source is named 'pu/f.cpp'"),
        ("CPU: cpu/f.cpp::kernel", "'cpu/f.cpp' does not define '::kernel'"),
    ],
)  # fmt: skip
def test_a_private_name_is_never_guessed(stable, table, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        generate_extension("a", *private_kernels(tmp_path, table), stable)


@pytest.mark.parametrize("stable", [None, StableAbi([], (2, 10))])
def test_equal_files_need_no_choice_unless_their_headers_differ(stable, tmp_path):
    texts = dict.fromkeys(["cpu", "meta"], '#include "own.h"\n' + PRIVATE.format("own"))
    files = private_kernels(tmp_path, 'CPU: "::a::kernel"', texts)
    assert "&::a::kernel" in generate_extension("a", *files, stable).texts["000_f.cpp"]
    write(tmp_path / "meta" / "own.h", "#define own other")
    with pytest.raises(ValueError, match="2 sources define"):
        generate_extension("a", *files, stable)


def test_a_private_kernel_cannot_be_linked_to(tmp_path):
    ops, sources = private_kernels(tmp_path, "CPU: cpu/f.cpp::a::kernel")
    flags = [
        "generate",
        "-d",
        tmp_path,
        "--target",
        "dispatcher",
        "-s",
        SAMPLE,
        "--custom-ops",
        ops,
    ]
    for more, message in ([], "pass it with --sources"), (["--sources", *sources], "is private to"):
        status, _, err = command(*flags, *more)
        assert status == 1 and message in err


def test_the_key_named_needs_a_release_with_named_tensors(tmp_path):
    schemas = schema_folder(tmp_path, "- func: mH(Tensor x) -> Tensor")
    path = write(tmp_path / "k.yaml", SCALE.replace("CPU", "Named"))
    outcome = command("validate", "--target", "dispatcher", "-s", schemas, "--custom-ops", path)
    assert outcome.status == 1 and "has no dispatch key 'Named'" in outcome.err


@pytest.mark.parametrize(
    ("target", "key"),
    [
        *((target, "autogen: scale.out") for target in ("lightweight", "dispatcher", "stable")),
        ("lightweight", "manual_kernel_registration: True"),
        ("dispatcher", "manual_kernel_registration: True"),
    ],
)
def test_every_target_declares_the_kernel_of_a_dispatch_row_once(target, key, tmp_path):
    ops = write(tmp_path / "k.yaml", f"{SCALE}  {key}")
    folder = generate(tmp_path / "out", "--target", target, "-s", SAMPLE, "--custom-ops", ops)
    header = (folder / "CustomOpsNativeFunctions.h").read_text()
    assert re.findall(r"^ATEN_CODEGEN_KERNEL \S+ (\w+)", header, re.M) == ["scale_cpu"]
