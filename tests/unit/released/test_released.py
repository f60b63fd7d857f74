"""Files that an earlier release wrote can still be read. Each release has a folder of samples."""

import json
import shutil
from pathlib import Path

from codegen import FunctionSchema, SelectiveBuilder
from tests.support.commands import command, contents, generate, wrapped
from tests.support.environment import ROOT, SAMPLE

OLD = Path(__file__).with_name("0.1.0")


def test_a_manifest_still_tells_which_files_are_ours(tmp_path):
    old = shutil.copytree(OLD / "output", tmp_path / "old")
    flags = ["-s", SAMPLE, "--select", "aten::relu"]
    assert command("generate", *flags, "-d", old) == (0, "", "")
    assert contents(old) == contents(generate(tmp_path / "new", *flags))


def test_a_saved_selector():
    selector = SelectiveBuilder.from_yaml_path(OLD / "selector.yaml")
    assert sorted(selector.operators) == ["aten::relu.out", "aten::t"]
    assert selector.et_kernel_metadata["aten::relu.out"] == ("v1/6;0,1|6;0,1|6;0,1",)


def test_a_saved_trace(tmp_path):
    folder = generate(tmp_path, "-s", SAMPLE, "--select", OLD / "trace.yaml")
    assert wrapped(folder) == ["aten::relu", "aten::t"]


def has_all_of(new, old):
    if isinstance(old, dict):
        return all(key in new and has_all_of(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(has_all_of, new, old))
    return type(new) is type(old)


def test_explain_has_only_gained_keys(monkeypatch):
    monkeypatch.chdir(ROOT)
    flags = ["-s", "yaml", "--select", "aten::t", "aten::add.int", "aten::typo"]
    new = json.loads(command("explain", "--json", *flags).out)
    old = json.loads((OLD / "explain.json").read_text())
    assert new["format"] == 1 and has_all_of(new, old)
    assert [o["reason"] for o in new["operators"]] == [o["reason"] for o in old["operators"]]


def test_base_types_are_still_text():
    types = FunctionSchema.parse("f(int[] a, __torch__.torch.classes.a.B b) -> ()").arguments
    bases = [argument.type.base for argument in types]
    assert json.dumps(bases) == '["int", "__torch__.torch.classes.a.B"]'
    assert f"{bases[0]}" == str(bases[0]) == "int" and bases[0] in {"int"}
