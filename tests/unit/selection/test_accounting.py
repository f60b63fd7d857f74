import sys

import yaml
from torchgen.selective_build.selector import SelectiveBuilder as TorchgenSelector

from tests.support.commands import command, contents, generate, run, write
from tests.support.environment import ROOT, SAMPLE


def test_all_unknown_names_are_reported_with_their_places(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "a.txt", "aten::t\n  aten::rellu, aten::vieww\n")
    write(tmp_path / "b.yaml", "- aten::rellu\n- aten::t!\n")
    flags = ["generate", "-s", SAMPLE, "-d", "out", "--select", "a.txt", "b.yaml"]
    status, _, err = command(*flags, "--strict")
    assert status == 1 and not (tmp_path / "out").exists()
    assert [line for line in err.splitlines() if not line.startswith(" ")] == [
        "b.yaml:2:3: error: 'aten::t!' is no operator name",
        "a.txt:2:3: error: unknown operator 'aten::rellu'",
        "b.yaml:1:3: note: also asked for here",
        "a.txt:2:16: error: unknown operator 'aten::vieww'",
    ]
    assert f"searched {SAMPLE}/native/native_functions.yaml" in err
    assert command(*flags) == (0, "", err.replace("error:", "warning:"))


def test_runtime_operators_get_one_line(tmp_path):
    names = ["aten::add.int", "prim::Constant", "prepacked::linear_clamp_run", "aten::__getitem__"]
    outcome = command("generate", "-s", SAMPLE, "-d", tmp_path, "--strict", "--select", *names)
    assert outcome == (
        0,
        "",
        "aten-codegen: note: the runtime provides 4 selected operators itself\n",
    )


def test_ops_prints_roots_and_writes_a_selector_for_torchgen(tmp_path):
    traced = write(tmp_path / "t.yaml", "root_operators: [view]\ntraced_operators: [t]")
    items = ["sum.default", "aten::add", traced]
    outcome = command("ops", *items, "-o", tmp_path / "all.yaml")
    assert outcome == (0, "aten::add\naten::sum\naten::view\n", "")
    theirs = TorchgenSelector.from_yaml_dict(yaml.safe_load((tmp_path / "all.yaml").read_text()))
    asked = ["aten::add.out", "aten::sum", "aten::sum.dim_IntList", "aten::t"]
    assert list(map(theirs.is_root_operator, asked)) == [True, True, False, False]
    assert theirs.is_operator_selected("aten::t")
    direct = generate(tmp_path / "a", "-s", SAMPLE, "--select", *items)
    saved = generate(tmp_path / "b", "-s", SAMPLE, "--select", tmp_path / "all.yaml")
    assert contents(direct) == contents(saved)


def test_the_runtime_data_is_what_its_script_makes(tmp_path):
    folder = ROOT / "yaml" / "runtime"
    run(sys.executable, folder / "rebuild.py", tmp_path)
    made = contents(tmp_path)
    assert made and made == {name: (folder / name).read_bytes() for name in made}


def test_a_root_that_another_selector_overrules_is_warned_of(tmp_path):
    bare = write(tmp_path / "bare.yaml", "operators: {aten::add: }")
    traced = write(tmp_path / "traced.yaml", "traced_operators: [aten::add.Tensor]")
    assert f"is no root here, which overrules {bare}" in command("ops", bare, traced).err
