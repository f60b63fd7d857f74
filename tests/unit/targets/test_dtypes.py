"""Which dtypes an operator keeps, and why. compiled/test_dtype_headers.py checks the headers."""

import json

import pytest

from codegen.kernel_sources.lexing import fingerprint
from codegen.runtimes import data_rows
from codegen.targets.executorch import known_kernels
from tests.support.commands import command, generate, write
from tests.support.dtype_records import records, user_of
from tests.support.environment import ROOT, SAMPLE

OPTIMIZED_DIV = "torch::executor::opt_div_scalar_out"
KERNELS = ROOT / "examples" / "small_binary" / "kernels"


def kept_names(*call):
    return {each.dtype.name for each in user_of(*call).dtypes}


def test_each_swept_kernel_has_a_record():
    swept = {(row[0], kernel) for row in data_rows("swept_kernels") for kernel in row[1:]}
    assert {(record.operator, record.kernel) for record in records()} == swept


@pytest.mark.parametrize(
    ("name", "slots", "kept"),
    [
        ("add.out", "Float Float scalar:int out:Float", "Float"),
        ("mul.Scalar_out", "Float scalar:double out:Float", "Float"),
        ("lt.Scalar_out", "Long scalar:int out:Bool", "Long Bool"),
        ("lt.Scalar_out", "Long scalar:double out:Bool", "Long Bool Float"),
        ("lt.Scalar_out", "Long scalar:computed out:Bool", "Long Bool Float"),
        ("eq.Scalar_out", "Float scalar:int out:Bool", "Float Bool"),
        ("my::f.out", "Float scalar:computed out:Float", "Float Bool Long Double"),
    ],
)
def test_scalars(name, slots, kept):
    assert kept_names(name, slots) == set(kept.split())


def test_the_optimized_division_switches_on_its_scalar():
    kept = kept_names("div.Scalar_out", "Float scalar:double out:Float", OPTIMIZED_DIV)
    assert kept == {"Float", "Double"}


def test_another_librarys_kernel_may_switch_on_a_scalar():
    kept = kept_names("add.out", "Float scalar:int out:Float", "fast::add")
    assert kept == {"Float", "Long"}


@pytest.fixture
def explain(tmp_path):
    keys = "et_kernel_metadata: {aten::relu.out: ['v1/5;0|5;0|5;0']}"
    selector = write(tmp_path / "s.yaml", "operators: {aten::relu.out: }\n" + keys)
    flags = ["-s", SAMPLE, "--kernels", KERNELS / "kernels.yaml", "--kernel-sources", KERNELS]
    flags += ["--narrow-dtypes", "*"]
    return lambda *more: command("explain", "relu.out", *flags, "--select", selector, *more)


def test_explain_gives_dtypes_with_reasons_and_the_source(explain):
    printed = explain("--keep-dtypes", "relu=torch.uint8, Int").out
    assert "Half   a call has a tensor of this dtype" in printed
    assert "Float  the kernel may compute Half in this dtype" in printed
    assert "Byte   --keep-dtypes asks for it" in printed and "op_relu.cpp" in printed
    (facts,) = json.loads(explain("--json", "--keep-dtypes", "*=all").out)["operators"]
    assert facts["dtypes"] == [{"dtype": "all", "reason": "--keep-dtypes asks for it"}]


@pytest.mark.parametrize(
    ("item", "message"),
    [
        ("relu", "'relu' is not of the form OPERATOR=DTYPE"),
        ("relu=Flaot", "did you mean 'float'?"),
        ("aten::rleu.out=Int", "did you mean 'aten::relu.out'?"),
    ],
)
def test_a_bad_request_is_an_error(explain, item, message):
    status, _, err = explain("--strict", "--keep-dtypes", item)
    assert status == 1 and "--keep-dtypes: error" in err and message in err


def kept_for(tmp_path, kernel, *flags):
    """Returns the dtypes that relu keeps for float calls, and whether any dtype is pruned."""
    entries = "".join(
        f"- {{op: {name}.out, kernels: [{{kernel_name: '{path}'}}]}}\n"
        for name, path in (("relu", kernel), ("add", "torch::executor::add_out"))
    )
    flags = ["-s", SAMPLE, "--kernels", write(tmp_path / "k.yaml", entries), *flags]
    calls = '{"aten::relu.out": ["Float"], "aten::add.out": ["Float"]}'
    flags += ["--select", write(tmp_path / "calls.json", calls)]
    (facts,) = json.loads(command("explain", "relu.out", "--json", *flags).out)["operators"]
    header = generate(tmp_path / "out", *flags) / "selected_op_variants.h"
    return facts["dtypes"], "PRUNES_DTYPES" in header.read_text()


def test_only_a_swept_kernel_is_narrowed(tmp_path):
    (kept,), prunes = kept_for(tmp_path, "torch::executor::relu_out")
    assert kept["dtype"] == "Float" and prunes
    for kernel in ("torch::executor::opt_relu_out", "torch::executor::abs_out", "my::relu_out"):
        (kept,), prunes = kept_for(tmp_path, kernel)
        reason = f"aten-codegen does not know which dtypes the kernel {kernel} uses"
        assert kept == {"dtype": "all", "reason": reason}
        assert not prunes  # Its code cannot be read, so it may call the kernel of add too.
    for item in ("relu", "aten::*", "*"):
        (kept,), prunes = kept_for(tmp_path, "my::relu_out", "--narrow-dtypes", item)
        assert kept["dtype"] == "Float" and prunes


def test_a_provided_kernel_may_call_ours_with_any_dtype(tmp_path):
    flags = ["torch::executor::relu_out", "--provided", "add.out"]
    assert not kept_for(tmp_path, *flags)[1]
    assert kept_for(tmp_path, *flags, "--narrow-dtypes", "add.out")[1]


def test_the_name_of_a_swept_kernel_is_not_enough_where_its_source_differs(tmp_path, monkeypatch):
    relu = "namespace torch::executor::native { Tensor& relu_out(C&, const Tensor&, Tensor&) {} }"
    add = relu.replace("relu_out(C&,", "add_out(C&, A, B,")
    write(tmp_path / "k/add.cpp", add)
    swept = {fingerprint(add), fingerprint(relu)}
    monkeypatch.setattr(known_kernels, "_swept_sources", lambda: swept)

    def dtype_with(text):
        write(tmp_path / "k/relu.cpp", text)
        flags = ["torch::executor::relu_out", "--kernel-sources", tmp_path / "k"]
        return kept_for(tmp_path, *flags)[0][0]["dtype"]

    assert dtype_with("// Laid out anew.\n" + relu.replace(" ", "\n")) == "Float"
    assert dtype_with(relu.replace("{}", "{ other(); }")) == "all"
    write(tmp_path / "k/util.h", "ScalarType compute_type(ScalarType);")
    swept.add(fingerprint(including := '#include "util.h"\n' + relu))
    assert dtype_with(including) == "all"


@pytest.mark.parametrize(("body", "prunes"), [("c.fail(1);", True), ("vendor_relu(c, x);", False)])
def test_a_kernel_that_hands_its_context_to_unknown_code(body, prunes, tmp_path):
    add = "namespace torch::executor::native { Tensor& add_out(C&, A, B, D, Tensor&) {} }"
    relu = f"namespace my::native {{ Tensor& relu(C& c, const Tensor& x, Tensor&) {{ {body} }} }}"
    write(tmp_path / "k/add.cpp", add)
    write(tmp_path / "k/relu.cpp", relu)
    flags = ["--kernel-sources", tmp_path / "k", "--narrow-dtypes", "add"]
    assert kept_for(tmp_path, "my::relu", *flags)[1] == prunes
