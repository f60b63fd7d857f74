import json
import os
import pty
import subprocess
import sys
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from tests.support.commands import command, generate, schema_folder, write
from tests.support.environment import SAMPLE

OWN = """
- func: my::f.a(Tensor x) -> Tensor
  dispatch: {CPU: my::a}
- func: my::f.b(Tensor x) -> Tensor
  dispatch: {CPU: my::b}
- func: my::inner(Tensor x) -> Tensor
  dispatch: {CPU: my::inner}
- func: my::unused(Tensor x) -> Tensor
  dispatch: {CPU: my::unused}
- func: my::gpu(Tensor x) -> Tensor
  dispatch: {CUDA: my::gpu}
- func: my::odd(DimVector x) -> Tensor
  dispatch: {CPU: my::odd}
"""
SELECTION = """
root_operators: [my::f.a, my::gpu, my::odd, my::tpyo, aten::relu.default, aten::sym_numel]
traced_operators: [my::inner]
"""
COMMON = {
    "my::f.a": "selected",
    "my::f.b": "other_overload",
    "my::inner": "not_root",
    "my::unused": "not_requested",
    "my::odd": "refused",
    "my::tpyo": "unknown",
}
BY_TARGET = {
    "lightweight": {"my::gpu": "no_kernel", "aten::relu": "selected", "aten::add.int": "runtime"},
    "dispatcher": {"my::gpu": "selected", "aten::relu": "runtime"},
    "executorch": {"my::gpu": "no_kernel", "aten::relu": "no_kernel", "aten::sym_numel": "runtime"},
}


@pytest.fixture
def flags(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "own.yaml", OWN)
    write(tmp_path / "s.yaml", SELECTION)
    return ["-s", SAMPLE, "--custom-ops", "own.yaml", "--select", "s.yaml"]


def facts(*words):
    status, out, err = command("explain", "--json", *words)
    assert status == 0, err
    return json.loads(out)


@pytest.mark.parametrize("target", BY_TARGET)
def test_each_reason_and_the_very_code(flags, target, tmp_path):
    expected = {**COMMON, **BY_TARGET[target]}
    words = [name if "." in name else f"{name}.default" for name in expected]
    operators = facts(*words, "--target", target, *flags)["operators"]
    assert {operator["name"]: operator["reason"] for operator in operators} == expected

    folder = generate(tmp_path / "out", "--target", target, *flags)
    printed = command("explain", "my::f", "--target", target, *flags).out
    first = operators[0]
    assert first["defined_at"] == "own.yaml:1:9" and "my::native::a(" in first["calls"][0]
    assert [asker["position"] for asker in first["requested_by"]] == ["s.yaml:1:18"]
    assert first["stack"][0] == {"name": "x", "type": "Tensor", "holds": "Tensor"}
    assert first["files"] == [p.name for p in map(folder.joinpath, first["files"]) if p.exists()]
    assert set(first["files"]) == {
        p.name for p in folder.glob("*.*") if p.suffix != ".json" and "my::f.a(" in p.read_text()
    }
    for snippet in first["code"]:
        assert snippet["text"].count("\n") >= 2
        assert snippet["text"] in (folder / snippet["file"]).read_text()
        assert snippet["text"] in printed
    assert "my::f.b: not selected: only another overload" in printed


def test_autogen_and_the_library_that_won(tmp_path):
    files = [write(tmp_path / n, f"- op: relu.out\n  dispatch: {{CPU: {n}}}") for n in "ab"]
    (relu,) = facts("relu.out", "-s", SAMPLE, "--kernels", *files)["operators"]
    assert (relu["kernel_library"], relu["losing_libraries"]) == (
        f"{files[0]}:1:3",
        [f"{files[1]}:1:3"],
    )
    assert relu["derived_from"] == "aten::relu_" and relu["stack"][-1]["name"] == "(return)"


def test_a_typo_gets_suggestions():
    status, _, err = command("explain", "aten::linaer", "-s", SAMPLE)
    assert status == 1 and "did you mean 'aten::linear'" in err


def test_summary(tmp_path):
    listed = write(tmp_path / "a.txt", "t view cat aten::add.int typo")
    words = ["-s", SAMPLE, "--select", listed, "view", "item"]
    summary = facts(*words)["summary"]
    assert [(row["operators"], row["alone"]) for row in summary["inputs"]] == [(4, 3), (2, 1)]
    assert (summary["provided_by_runtime"], summary["missing"]) == (
        ["aten::add.int"],
        ["aten::typo"],
    )
    assert summary["files"]["UnboxingFunctions_0.cpp"]["operators"] == summary["operators"] == 5
    assert len(command("explain", *words).out.splitlines()) < 24


def test_input_text_stays_text_in_the_report(tmp_path):
    markup = "<img src=x> | **b** `c` [d](e) ``` _f_ &amp;"
    schemas = schema_folder(tmp_path, f"- func: __and__(str s='</details>{markup}') -> ()")
    listed = write(tmp_path / markup, "__and__")
    facts("--report", tmp_path / "r.md", "-s", schemas, "--select", listed)
    tags, texts = [], []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.append(tag)
    parser.handle_data = texts.append
    parser.feed(MarkdownIt().enable("table").render((tmp_path / "r.md").read_text()))
    assert not {"img", "strong", "em", "a"} & set(tags)
    assert tags.count("details") == 1 and tags.count("table") == 2
    assert str(listed) in texts and "aten::__and__" in texts


@pytest.mark.parametrize(("no_color", "is_coloured"), [("", True), ("1", False)])
def test_colour_only_on_a_terminal(no_color, is_coloured):
    ours, theirs = pty.openpty()
    words = [sys.executable, "-m", "codegen", "explain", "aten::t", "-s", SAMPLE]
    environment = {**os.environ, "NO_COLOR": no_color, "TERM": "xterm"}
    subprocess.run(words, stdout=theirs, env=environment, check=True)
    assert (b"\x1b[" in os.read(ours, 4096)) == is_coloured
    assert "\x1b" not in command("explain", "aten::t", "-s", SAMPLE).out
