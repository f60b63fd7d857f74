"""A file that is ambiguous, or not a list at all, gets a few lines that name the cause."""

import pytest
import yaml

from codegen import limits
from codegen.readers import yaml_reader
from tests.support.commands import command, registrations, write
from tests.support.environment import SAMPLE

DEEP = "- &a0 [t]\n" + "".join(f"- &a{n + 1} {'[' * 40}*a{n}{']' * 40}\n" for n in range(30))


def select(path, *flags):
    return command("generate", "--dry-run", "-s", SAMPLE, "--select", path, *flags)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("m.pte", "Entry not found", "this is not a model; it starts with 'Entry not found'"),
        ("M.PTL", "<!DOCTYPE html>\n<p>view or select", "not a model; it starts with '<!DOCTYPE"),
        ("f", "<html>view or select", "not a list of operators; it starts with '<html>"),
        ("f", "int f() { return g(1) + 2; }\n" * 900, "not a list of operators"),
        ("f", "aten::add: Tensor", "f:1:12: error: the value of 'aten::add' is not understood"),
        ("f", "aten::t: [Flaot]", "unknown dtype 'Flaot'\n  note: did you mean 'Float'?"),
        ("f", "aten::t,aten::view,1\naten::cat,aten::relu,2", "f:1:1: error: two columns"),
        ("f", "t,view,1\ncat,relu,2", "those with 't' and 'view'"),
        ("f", "operator,n\naten::t,1\n,aten::cat", "f:3: error: 'aten::cat' is not in the table's"),
        ("f", "operator,n\n,1\n,2", "not a list of operators"),
        ("f", "Following ops cannot be found: [aten::t, aten::c", "missing or cut off"),
        ("f", "executorch_exir_dialects_edge__ops_aten_no_such_op", "cannot split"),
        ("f", "\n".join(f"key{n}: {{a: b}}" for n in range(900)), "unknown key 'key0'"),
        ("f", " Name  Self CPU\n aten::convo...  1us\n aten::t...  1us", "max_name_column_width"),
        ("f", "operators:\n  aten::t:\n- aten::cat", "if files of different formats were joined"),
        ("f", "- aten::cat\nroot_operators: [t]", "if files of different formats were joined"),
        ("f", "name: env\nchannels: [a]", "unknown key 'name'"),
        ("f", DEEP, "f:3:47: error: this is nested deeper than the limit of 64"),
        ("m.h", "x[] = {28, 0, 0, 0, 69, 84, 49, 50, 0, 999};", "an item that is not a byte"),
        ("m.h", "x[] = {28, 0, 0, 0, 69, 84, 49, 50, 0, 0, ", "truncated or damaged"),
        ("w.ptd", "\0\0\0\0FT01", "holds only the weights of an ExecuTorch program"),
    ],
    ids=lambda value: value[:20],
)
def test_one_error_even_without_strict(name, text, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, _, err = select(write(tmp_path / name, text).name)
    assert status == 1 and message in err and err.count("error:") == 1 and err.count("\n") <= 3


@pytest.mark.parametrize(
    ("data", "error"),
    [
        (
            "- aten::t\r\n# café\r\n".encode("cp1252"),
            "2:6: error: the byte 0xE9 is not valid UTF-8",
        ),
        ("# é".encode("utf-8-sig") + b"\xff", "1:4: error: the byte 0xFF is not valid UTF-8"),
        ("- t\n- t".encode("utf-16")[:-1], "2:3: error: the byte 0x74 is not valid UTF-16-LE"),
    ],
)
@pytest.mark.parametrize("flag", ["--select", "--custom-ops", "--kernels"])
def test_an_invalid_byte_is_reported_with_its_position(data, error, flag, tmp_path):
    (tmp_path / "f").write_bytes(data)
    status, _, err = command("generate", "--dry-run", "-s", SAMPLE, flag, tmp_path / "f")
    assert status == 1 and err.startswith(f"{tmp_path / 'f'}:{error}\n") and "as UTF-8" in err


def test_a_binary_file_is_not_reported_as_badly_encoded_text(tmp_path):
    (tmp_path / "f").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
    assert "neither an operator list nor a model" in select(tmp_path / "f").err


@pytest.mark.parametrize("name", ["aten::nothing{}", "aten::t,\n!{}", "- op: f{}"])
def test_many_faults_give_a_few_lines(name, tmp_path):
    names = [name.format(n) for n in range(2000)]
    status, _, err = select(write(tmp_path / "f", "\n".join(names)), "--strict")
    assert status == 1 and err.count("\n") <= 12


def test_many_faults_in_a_kernel_file_are_counted(tmp_path):
    path = write(tmp_path / "k.yaml", "".join(f"- f{n}\n" for n in range(2000)))
    err = command("generate", "--dry-run", "--kernels", path).err
    assert err.count("\n") == 6 and err.endswith(f"{path}: error: and 1,995 more errors\n")


@pytest.mark.parametrize(
    "last",
    [
        "build_features:\n- cuda",
        "custom_classes:\n- __torch__.torch.classes.a.B",
        "custom_classes:",
    ],
)
def test_a_list_appended_to_a_tracers_output_is_reported(last, tmp_path):
    traced = f"root_operators:\n- aten::t\ntraced_operators:\n- aten::view\n{last}\n"
    assert select(write(tmp_path / "f", traced), "--strict") == (0, "", "")
    path = write(tmp_path / "f", traced + "- aten::cat\n- aten::relu\n")
    line = traced.count("\n") + 1
    status, _, err = select(path, "--strict")
    assert status == 1 and err.startswith(f"{path}:{line}:3: error: 'aten::cat' is listed under")
    assert err.count("\n") == 2 and select(path).status == 0


def test_a_misspelt_dtype_in_a_tracers_output_is_reported(tmp_path):
    text = (
        "root_operators: [aten::t]\nkernel_metadata: {a: [Float, UInt4, Float8_e8m0fnu], b: [%s]}"
    )
    assert select(write(tmp_path / "f", text % "Half")) == (0, "", "")
    status, _, err = select(write(tmp_path / "f", text % "Flaot"))
    assert status == 0 and "warning: unknown dtype 'Flaot'\n  note: did you mean 'Float'?" in err


def test_an_ambiguous_node_name(tmp_path):
    schemas = write(tmp_path / "k.yaml", "- func: my::a.b_c() -> ()\n- func: my::a_b.c() -> ()")
    status, _, err = select("my_a_b_c", "--custom-ops", schemas)
    assert status == 1 and "it may be 'my::a.b_c' or 'my::a_b.c'" in err


@pytest.mark.parametrize(
    ("text", "layout"),
    [
        ("backend: XLA\nsupported:\n- t\n", "keys such as 'supported'"),
        ("official:\n- func: t(Tensor x) -> Tensor\n", "keys such as 'official'"),
        ("- func: t\n- func: relu\n- func: add.out\n", "each 'func' is only a name"),
    ],
)
@pytest.mark.parametrize("flag", ["--aten-yaml-path", "--custom-ops", "--kernels"])
def test_a_backends_list_is_not_a_schema_file(text, layout, flag, tmp_path):
    status, _, err = command("validate", "-s", SAMPLE, flag, write(tmp_path / "b.yaml", text))
    assert status == 1 and err.count("error:") == 1 and layout in err and "--select" in err


def test_a_backends_custom_operators_need_their_schemas(tmp_path):
    schema = "scale(Tensor x) -> Tensor"
    path = write(tmp_path / "b.yaml", f"official: [t]\ncustom:\n- func: {schema}\ntocpu: [view]")
    status, _, err = select(path, "--strict")
    assert status == 0 and "are left out: scale" in err and "are ignored: tocpu" in err
    own = write(tmp_path / "own.yaml", f"- func: chip::{schema}")
    out = command("explain", "chip::scale", "-s", SAMPLE, "--select", path, "--custom-ops", own).out
    assert out.startswith("chip::scale: selected")


def test_dtypes_of_an_ops_dict_prune_and_leave_the_kernels(tmp_path):
    kernels = """
        - op: add.out
          type_alias: {T: [Half]}
          dim_order_alias: {D: [0]}
          kernels: [{arg_meta: {self: [T, D], other: [T, D], out: [T, D]}, kernel_name: f}]"""
    selection = write(tmp_path / "d.json", '{"aten::add.out": ["Half"]}')
    flags = ["-s", SAMPLE, "--kernels", write(tmp_path / "k.yaml", kernels), "--select", selection]
    assert command("generate", "--strict", *flags, "-d", tmp_path / "out") == (0, "", "")
    assert len(registrations(tmp_path / "out")) == 1
    out = command("explain", "aten::add.out", *flags, "--narrow-dtypes", "add").out
    assert "Half" in out and "Char" not in out and "by name only" not in out


@pytest.mark.parametrize("text", ['- "\\U99999999"', '["t", "view"]', "t: 3 # x", DEEP])
def test_either_yaml_parser_gives_the_same_result(text, tmp_path, monkeypatch):
    path = write(tmp_path / "f", text)
    expected = command("ops", "-s", SAMPLE, path)
    monkeypatch.setattr(yaml_reader, "_Parser", yaml.BaseLoader)
    assert command("ops", "-s", SAMPLE, path) == expected


@pytest.mark.parametrize(
    ("limit", "text"),
    [
        ("LIST_CHARACTERS", "t\n" * 9),
        ("LIST_WORDS", "t t t t t t"),
        ("LIST_WORDS", "t: 1\n" * 9),
        ("LIST_NAMES", "a b c d e f"),
        ("JOINED_FILES", "operators:\n" * 9),
        ("JOINED_FILES", "[]" * 9),
    ],
)
def test_limits(limit, text, tmp_path, monkeypatch):
    path = write(tmp_path / "f", text)
    assert select(path).status == 0
    monkeypatch.setattr(limits, limit, 5)
    status, _, err = select(path)
    assert status == 1 and "the limit of" in err and err.count("\n") == 1


def test_repeated_lines_do_not_count_against_the_limit(tmp_path):
    assert select(write(tmp_path / "f", "aten::t\n" * (limits.LIST_WORDS + 1))) == (0, "", "")


def test_json_with_escaped_emoji(tmp_path):
    text = r'[{"op": "aten::relu", "note": "\ud83d\ude00 \udc00"}, {"op": "t", "in": "c:\\ud83d"}]'
    listing = command("ops", "-s", SAMPLE, write(tmp_path / "a.json", text))
    assert listing == (0, "aten::relu\naten::t\n", "")


@pytest.mark.parametrize("flag", ["--select", "--custom-ops"])
def test_a_backends_sections_are_named(flag, tmp_path):
    text = "aten:\n  - func: relu\nvision:\n  - func: nms\ncustom:\n  - func: f(Tensor a) -> Tensor"
    flags = ["--dry-run", "-s", SAMPLE, flag, write(tmp_path / "a.yaml", text)]
    status, _, err = command("generate", *flags)
    assert status == 1 and err.count("error") == 1
    assert "in sections by library: aten, vision, custom" in err
