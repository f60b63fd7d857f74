"""Schema files that are untidy, wrong, or past a limit."""
# ruff: noqa: E501

import pytest

from codegen import limits
from tests.support.commands import command, contents, generate, schema_folder, wrapped, write

F = "- func: f(Tensor self) -> Tensor\n"
TIDY = F + "  variants: function, method\n  dispatch:\n    CPU: f\n  autogen: f.out\n"


@pytest.fixture
def run_on(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run_on(entries, *flags, verb="generate"):
        schema_folder(tmp_path / "s", entries)
        status, _, err = command(verb, "-s", "s", *flags)
        return status, err.replace("s/native/native_functions.yaml", "F")

    return run_on


@pytest.mark.parametrize(
    "entries",
    [
        "- {autogen: f.out, dispatch: {CPU: f}, variants: 'method,function', func: 'f(Tensor  self)->Tensor'}",
        "- func: >\n    f(Tensor\n    self) -> Tensor\n  dispatch: {'CPU,Abacus': f}\n  autogen: [f.out]",
        "- <<: &shared {dispatch: {CPU: &k f, CUDA: *k}}\n  func: aten::f(Tensor self) -> (Tensor)\n  autogen: f.out",
        "\ufeff---\r\n" + TIDY.replace("\n", "\r\n") + "...\r\n",
    ],
)
def test_untidy_input_gives_the_same_bytes(entries, tmp_path):
    tidy = generate(tmp_path / "a", "-s", schema_folder(tmp_path / "tidy", TIDY))
    untidy = generate(tmp_path / "b", "-s", schema_folder(tmp_path / "untidy", entries))
    assert contents(untidy) == contents(tidy)


def test_utf_16(tmp_path):
    path = schema_folder(tmp_path, "") / "native" / "native_functions.yaml"
    path.write_bytes(TIDY.encode("utf-16"))
    assert wrapped(generate(tmp_path / "out", "-s", tmp_path)) == ["aten::f", "aten::f.out"]


@pytest.mark.parametrize(
    ("entries", "messages"),
    [
        ("- func: f(Tenser x) -> ()\n- func: g(int x=banana) -> ()", ["F:1:11: error", "F:2:17: error"]),
        (F + F, ["F:2:9: error: the operator 'aten::f' is defined twice", "F:1:9: note"]),
        (F + "  dispatch: {CPU: a}\n" + F + "  dispatch: {CUDA: b}", ["F:3:9: error", "F:1:9: note"]),
        ("- func: f.g() -> ()\n- func: f_g() -> ()", ["F:2:9: error", "C++ name, 'f_g'", "F:1:9: note"]),
        ("- func: delete() -> ()", ["F:1:9: error: the C++ name of 'delete' is reserved"]),
        (F + "  variant: method", ["F:2:3: error: unknown key 'variant'", "did you mean 'variants'?"]),
        (F + "  tags: pointwize", ["F:2:9: error: unknown tag", "did you mean 'pointwise'?"]),
        (F + "  tags: core\n  tags: core", ["F:3:3: error: the key 'tags' is given twice", "F:2:3: note"]),
        (F + "\ttags: core", ["F:2:1: error: invalid YAML", "has a tab"]),
        (F + "  dispatch:\xa0\n    CPU: f", ["error: invalid YAML", "no-break space"]),
        ("", ["F:1:1: error: this file has no entries"]),
        ("func: f() -> ()", ["F:1:1: error: a schema file must be a list"]),
        (F + "---\n" + F, ["F:3:1: error: a second YAML document"]),
        ("- func: f(bool[] x) -> ()", ["F:1:9: error: 'f' cannot take 'bool[]'", "'bool[3]'"]),
        ("- func: f(int[][] x) -> ()", ["F:1:9: error: 'f' cannot take 'int[][]'"]),
        ("- func: f(int x, int x) -> ()", ["F:1:18: error: the name 'x' is used twice"]),
        ("- &a [*a]", ["F:1:7: error: the alias 'a' has no earlier anchor"]),
        (F + "# \x07", ["F:2:3: error: this character is not allowed"]),
        ("[" * 500 + "]" * 500, ["nested deeper than the limit of 64"]),
        ("- &a0 [x, x]\n" + "".join(f"- &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)), ["limit of 1,000,000"]),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)  # fmt: skip
def test_refusals(run_on, entries, messages):
    status, err = run_on(entries)
    assert status == 1
    assert [message for message in messages if message not in err] == [], err


@pytest.mark.parametrize(
    ("entries", "operators", "warning"),
    [
        ("- func: f(Tensor self) -> int\n  dispatch: {CPU: f}", ["f"], ""),
        ("- func: f.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)", ["f.out"], ""),
        (TIDY.replace("f.out", "bar.outt"), ["f", "f.out"], "names 'bar.outt', but can derive only f.out"),
        ("- func: f() -> int\n  dispatch: {CPU: f}\n  autogen: f.out", ["f"], "must return tensors"),
        (F + "  colour: red", ["f"], "F:2:3: warning: unknown key 'colour' is ignored"),
    ],
)  # fmt: skip
def test_odd_entries_that_generate(run_on, entries, operators, warning):
    status, err = run_on(entries, "-d", "out")
    assert (status, wrapped("out")) == (0, [f"aten::{name}" for name in operators])
    assert warning in err and bool(err) == bool(warning)


ODD = F + "- func: f.x(Tenser x) -> ()\n  autogen: f.x_out\n- func: g(bool[] x) -> ()\n- 3\n"


def test_an_odd_entry_stops_only_those_who_select_it(run_on):
    assert run_on(ODD, "--strict", "--select", "f.default") == (0, "")
    for name in ("f.x", "f.x_out"):
        status, err = run_on(ODD, "--select", name)
        assert status == 1 and "F:2:13: error" in err


def test_validate_checks_every_entry(run_on, tmp_path):
    status, err = run_on(ODD, "--select", "f.default", verb="validate")
    assert status == 1 and err.count(": error: ") == 3
    path = schema_folder(tmp_path, TIDY) / "native" / "native_functions.yaml"
    assert command("validate", path) == (0, "no errors; 2 operators would be generated\n", "")


def test_each_missing_piece_is_named(tmp_path):
    assert "the source folder does not exist" in command("validate", "-s", tmp_path / "x").err
    assert "native_functions.yaml: error: cannot read" in command("validate", "-s", tmp_path).err
    write(tmp_path / "native" / "native_functions.yaml", F)
    assert "tags.yaml: error: cannot read" in command("validate", "-s", tmp_path).err


def test_a_huge_file_is_refused(tmp_path):
    with open(tmp_path / "ops.txt", "wb") as file:
        file.truncate(limits.TEXT_FILE_BYTES + 100)
    assert "larger than the limit of 32 MiB" in command("ops", tmp_path / "ops.txt").err
