"""`ops --as`, and what the generator says of a file that PyTorch's build would misread."""

import shlex

import pytest
import yaml

from codegen.operators import aten_schemas
from tests.support.commands import command, contents, generate, wrapped, write
from tests.support.environment import SAMPLE

WANTED = ["aten::add", "relu.default", "aten::gt.int", "aten::size.default"]


def ops(tmp_path, form, *items):
    outcome = command("ops", *items, "-s", SAMPLE, "--strict", "--as", form, "-o", tmp_path / form)
    assert outcome.status == 0, outcome.err
    return tmp_path / form


def as_pytorch_calls_it(path, *flags):
    out = path.parent / "ATen"
    return command(
        "generate", "--source-path", SAMPLE, "--install_dir", out, *flags,
        "--TEST_ONLY_op_registration_allowlist_yaml_path", path,
        "--output-dependencies", out / "generated_unboxing_sources.cmake",
    )  # fmt: skip


def test_a_list_has_exact_names_with_the_built_ins(tmp_path):
    names = yaml.safe_load(ops(tmp_path, "list", *WANTED).read_text())
    assert {"aten::add", "aten::add.int", "aten::add.Tensor", "aten::add.out"} < set(names)
    others = [name for name in names if not name.startswith("aten::add")]
    assert others == ["aten::gt.int", "aten::relu", "aten::size"]


def test_both_forms_have_the_same_roots_and_only_one_the_others(tmp_path):
    trace = write(tmp_path / "t.yaml", "root_operators: [view]\ntraced_operators: [t]")
    traced = yaml.safe_load(ops(tmp_path, "traced", *WANTED, trace).read_text())
    roots = [name for name, entry in traced["operators"].items() if entry["is_root_operator"]]
    assert roots == yaml.safe_load(ops(tmp_path, "list", *WANTED, trace).read_text())
    assert traced["operators"].keys() - roots == {"aten::t"}
    assert not any(entry["include_all_overloads"] for entry in traced["operators"].values())


@pytest.mark.parametrize(("more", "keeps_all"), [([], False), (["aten::t"], True)])
def test_a_tracers_dtypes_stay_unless_another_input_has_none(more, keeps_all, tmp_path):
    text = "operators: {aten::relu: }\nkernel_metadata: {relu_cpu: [Float]}\ndebug_info: [mine]"
    traced = yaml.safe_load(ops(tmp_path, "traced", write(tmp_path / "s", text), *more).read_text())
    assert traced["include_all_non_op_selectives"] == keeps_all
    assert traced["kernel_metadata"] == {"relu_cpu": ["Float"]} and "debug_info" not in traced


@pytest.mark.parametrize(("form", "flags"), [("list", []), ("traced", ["--tracing-based"])])
def test_the_file_generates_what_was_selected_without_a_warning(form, flags, tmp_path):
    outcome = as_pytorch_calls_it(ops(tmp_path, form, *WANTED), "--strict", *flags)
    assert outcome.status == 0 and "warning" not in outcome.err
    direct = generate(tmp_path / "direct", "-s", SAMPLE, "--select", *WANTED)
    assert wrapped(tmp_path / "ATen") == wrapped(direct) and "aten::relu.out" not in wrapped(direct)


def test_a_list_survives_another_editor_and_a_name_added_by_hand(tmp_path):
    path = ops(tmp_path, "list", "relu.default")
    path.write_bytes((path.read_text() + "- aten::sum\n").replace("\n", "\r\n").encode("utf-16"))
    edited = generate(tmp_path / "a", "-s", SAMPLE, "--select", path)
    assert contents(edited) == contents(
        generate(tmp_path / "b", "-s", SAMPLE, "--select", "relu.default", "sum")
    )


def test_an_empty_list_selects_nothing(tmp_path):
    assert as_pytorch_calls_it(ops(tmp_path, "list", write(tmp_path / "none", "[]"))).status == 0
    assert wrapped(tmp_path / "ATen") == []


SELECTOR = "include_all_non_op_selectives: true\noperators:\n  aten::relu: {%s}"


@pytest.mark.parametrize(
    ("text", "flags", "complaint"),
    [
        (SELECTOR % "include_all_overloads: false", [], "must be a YAML list"),
        ("root_operators: [aten::relu]", [], "must be a YAML list"),
        ("aten::relu\naten::gt.int", [], "must be a YAML list"),
        ("aten::relu, aten::t", [], "must be a YAML list"),
        ("- aten::relu\n- aten.gt.int", [], "list 'aten::gt.int' as a separate item"),
        ("- aten::relu.default", [], "list 'aten::relu' as a separate item"),
        ("- aten::relu, aten::t", [], "list 'aten::relu' as a separate item"),
        ("- aten::relu\n-", [], "with one name per item"),
        ("- aten::relu".encode("utf-16"), [], "in UTF-8"),
        ("- aten::relu".encode("utf-16-le"), [], "in UTF-8"),
        ("- aten.relu\n- my::f", ["--provided", "my::*"], "--provided 'my::*' --as list"),
        (
            SELECTOR.replace("relu", "add.Tensor") % "",
            ["--tracing-based"],
            "'aten::add.Tensor' needs",
        ),
        ("- aten::add", [], "'aten::add' does not select"),
        ("- aten::relu", ["--tracing-based"], "must be a selector"),
        (SELECTOR % "", ["--tracing-based"], "needs 'include_all_overloads: false'"),
        (
            "operators: {aten::t: {include_all_overloads: no}}",
            ["--tracing-based"],
            "support no dtype",
        ),
    ],
)
def test_a_misread_file_is_reported_with_a_command_that_mends_it(text, flags, complaint, tmp_path):
    path = tmp_path / "my ops.yaml"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    assert as_pytorch_calls_it(path, *flags, "--dry-run", "--strict").status == 1
    status, _, err = as_pytorch_calls_it(path, *flags)
    assert status == 0 and complaint in err
    words = shlex.split(err.partition("command writes: aten-codegen ")[2].splitlines()[0])
    assert command(*words).status == 0
    assert as_pytorch_calls_it(tmp_path / words[-1], *flags, "--strict").status == 0


@pytest.mark.parametrize("text", ["[aten::relu, aten::add, aten::add.Tensor]", "aten::gt.int: 2"])
def test_a_sound_file_from_elsewhere_passes(text, tmp_path):
    assert as_pytorch_calls_it(write(tmp_path / "ops.yaml", text), "--strict").status == 0


@pytest.mark.parametrize("form", ["selector", "list", "traced"])
def test_ops_reports_typos(form, tmp_path):
    words = ["ops", "aten::rellu", "my::f", "-s", SAMPLE, "--as", form, "--provided", "my::*"]
    status, out, err = command(*words)
    assert (status, out) == (0, "aten::rellu\nmy::f\n")
    assert "warning: unknown operator 'aten::rellu'" in err and "aten::relu" in err
    assert "my::f" not in err
    assert command(*words, "--strict", "-o", tmp_path / "out").status == 1
    assert not (tmp_path / "out").exists()


def test_without_schemas_exact_names_will_do_and_bare_ones_will_not(monkeypatch):
    monkeypatch.setattr(aten_schemas, "installed_package", lambda _: None)
    assert command("ops", "aten::rellu") == (0, "aten::rellu\n", "")
    assert command("ops", "add.Tensor", "--as", "list").out == "aten::add.Tensor\n"
    assert "not known without schemas" in command("ops", "add", "--as", "list").err
    assert command("ops", "add", "--strict").status == 1


def test_every_operator_is_no_list(tmp_path):
    everything = write(tmp_path / "all.yaml", "include_all_operators: true")
    assert "leave SELECTED_OP_LIST unset" in command("ops", everything, "--as", "list").err
