from tests.support.commands import command, write
from tests.support.environment import SAMPLE


def test_all_unknown_names_are_reported_with_their_places(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "a.txt", "aten::t\n  aten::rellu, aten::vieww\n")
    write(tmp_path / "b.yaml", "- aten::rellu\n- aten::t!\n")
    flags = ["generate", "-s", SAMPLE, "-d", "out", "--select", "a.txt", "b.yaml"]
    status, _, err = command(*flags, "--strict")
    assert status == 1 and not (tmp_path / "out").exists()
    assert [line for line in err.splitlines() if not line.startswith(" ")] == [
        "b.yaml:2:3: error: 'aten::t!' is not an operator name",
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
        "aten-codegen: note: the runtime provides 4 selected operators itself\n"
        "  note: the runtime must be built with XNNPACK for prepacked::linear_clamp_run\n",
    )


def test_a_root_that_another_selector_overrules_is_warned_of(tmp_path):
    bare = write(tmp_path / "bare.yaml", "operators: {aten::add: }")
    traced = write(tmp_path / "traced.yaml", "traced_operators: [aten::add.Tensor]")
    err = command("ops", bare, traced).err
    assert "'aten::add.Tensor' gets no wrapper: this file marks it as not a root" in err
    assert f"overrides the selection of all its overloads in {bare}" in err
