"""What a model needs and the build lacks is an error; what only a list names is a warning."""

import pytest

from tests.support.commands import command, write
from tests.support.environment import ROOT, SAMPLE

MODEL = ROOT / "tests" / "golden" / "direct" / "tiny.pte"
ADD = MODEL.with_name("kernels.yaml").read_text()


def statuses(*words):
    """By default, with --no-strict and with --strict."""
    flags = ["generate", "--dry-run", "-s", SAMPLE, *words]
    return [command(*flags, *more).status for more in ([], ["--no-strict"], ["--strict"])]


@pytest.mark.parametrize("entry", ["", ADD.partition("\n")[0]])
def test_a_models_operator_without_a_kernel(entry, tmp_path):
    flags = [
        "--kernels",
        write(tmp_path / "k.yaml", "- {op: relu.out, dispatch: {CPU: f}}\n" + entry),
    ]
    assert statuses(*flags, "--select", MODEL) == [1, 0, 1]
    assert statuses(*flags, "--select", "lab::add.out") == [0, 0, 1]
    command("ops", MODEL, "-o", selector := tmp_path / "selector.yaml")
    assert statuses(*flags, "--select", selector) == [1, 0, 1]
    status, out, _ = command("explain", "-s", SAMPLE, *flags, "--select", MODEL)
    assert status == 0 and "missing (1): lab::add.out" in out


@pytest.mark.parametrize(
    "text",
    [
        "- aten::t\n- aten::from_another_release",
        "operators: {aten::gone.out: }\net_kernel_metadata: {aten::gone.out: ['v1/6;0|6;0']}",
    ],
)
def test_pytorchs_own_call_survives_unknown_names(text, tmp_path):
    names = write(tmp_path / "ops.yaml", text)
    listing = tmp_path / "generated_unboxing_sources.cmake"
    flags = ["--TEST_ONLY_op_registration_allowlist_yaml_path", names, "-o", listing]
    assert statuses(*flags) == [0, 0, 1]


@pytest.mark.parametrize(
    ("file", "text", "is_there"),
    [
        ("version.txt", "1.3.1\n", False),
        ("version.py", '__version__ = "1.0.0+cpu"', False),
        ("version.txt", "1.4.0a0", True),
        ("version.txt", "1.10.0", True),
    ],
)
def test_prim_ops_are_those_of_the_kernels_release(file, text, is_there, tmp_path):
    write(tmp_path / file, text)
    flags = ["-s", SAMPLE, "--kernels", write(tmp_path / "kernels/portable/functions.yaml", ADD)]
    names = ["executorch_prim::sym_not.Scalar", "aten::sym_numel"]
    status, _, err = command("generate", "--dry-run", "--strict", *flags, "--select", *names)
    assert (status == 0) == is_there == ("added in ExecuTorch 1.4" not in err)


@pytest.mark.parametrize(
    ("items", "kept"),
    [([MODEL], 2), (["lab::add", "aten::sym_numel"], 1), ([MODEL, "lab::add"], 28)],
)
def test_prim_ops_go_only_where_the_selection_speaks_of_them(items, kept, tmp_path):
    kernels = write(tmp_path / "k.yaml", ADD)
    command("generate", "-s", SAMPLE, "--kernels", kernels, "--select", *items, "-d", tmp_path)
    header = (tmp_path / "selected_prim_ops.h").read_text()
    assert header.count("#define") == kept


def test_ops_checks_a_models_calls_only_with_strict(tmp_path):
    schema = ADD.partition("\n")[0]
    fitting = ["-s", SAMPLE, "--custom-ops", write(tmp_path / "fits.yaml", schema)]
    assert command("ops", MODEL, "--strict", *fitting).err == ""
    longer = write(tmp_path / "longer.yaml", schema.replace("*,", "int more, *,"))
    other = ["-s", SAMPLE, "--custom-ops", longer]
    assert command("ops", MODEL, *other).err == ""
    status, _, err = command("ops", MODEL, "--strict", *other)
    assert status == 1 and "calls 'lab::add.out' against its schema" in err
