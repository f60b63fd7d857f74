# ruff: noqa: E501
import pytest

from tests.support.commands import command, contents, generate, schema_folder, wrapped, write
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
        'library.def("f.out(Tensor x, *, Tensor(a!) out) -> Tensor(a!)", {at::Tag::out});' in text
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
        ("dispatcher", "- func: a::f(str[] x) -> ()", "cannot take 'str[]'"),
        ("dispatcher", "- func: a::f_(Tensor(a!) self) -> Tensor(a!)\n  dispatch: {CPU: f}\n  autogen: f.out", "'autogen' serves only"),
        ("dispatcher", "- func: a::f() -> int\n- func: b::f() -> bool", "two return types"),
    ],
)  # fmt: skip
def test_refusals(tmp_path, target, entries, message):
    flags = ["--target", target, "-s", SAMPLE, "--custom-ops", write(tmp_path / "k", entries)]
    status, _, err = command("validate", *flags, "--strict")
    assert status == 1 and message in err


def test_a_foreign_namespace_never_passes_as_aten(tmp_path):
    status, _, err = command("validate", "-s", schema_folder(tmp_path, SCALE))
    assert status == 1 and "'acme::scale' is not an ATen operator" in err and "--custom-ops" in err
