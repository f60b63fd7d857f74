"""Names that look like files; folders and patterns of models; programs inside other files."""

import shutil
import struct
import zipfile

import pytest

from tests.support.commands import command, schema_folder, write
from tests.support.environment import ROOT, SAMPLE

CASE = ROOT / "tests" / "golden" / "direct"
PROGRAM = (CASE / "tiny.pte").read_bytes()
OPERATORS = "aten::sym_size.int\nexecutorch_prim::et_view.default\nlab::add.out\n"
GRAPH = '{"nodes": [{"target": "torch.ops.aten.t.default", "x": "\\"target\\": \\"a\\""}]}'


def bundled(program):
    vtable = struct.pack("<5H2x", 10, 8, 0, 0, 4)
    return (
        struct.pack("<I4s", 20, b"BP08")
        + vtable
        + struct.pack("<iII", 12, 4, len(program))
        + program
    )


def as_array(program, item="0x{:02x}"):
    rows = (program[start : start + 12] for start in range(0, len(program), 12))
    return ",\n".join(", ".join(map(item.format, row)) for row in rows)


def archive(path, records, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as result:
        for name, data in records.items():
            result.writestr(name, data)
    return path


@pytest.fixture
def models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "models" / "notes.txt", "aten::relu")
    write(tmp_path / "models" / "weights.ptd", "\0\0\0\0FT01")
    write(tmp_path / "models" / ".cache" / "half.pte", "broken")
    archive(tmp_path / "models" / "data.npz", {"a.npy": "x"})
    (tmp_path / "models" / "v2").mkdir()
    shutil.copy(CASE / "tiny.pte", tmp_path / "models" / "v2" / "a.pte")
    return tmp_path / "models"


@pytest.mark.parametrize("flag", ["--select", "--op_registration_allowlist"])
def test_an_overload_called_list_is_no_file(flag, tmp_path):
    entry = "- func: _foreach_add.List(Tensor x) -> ()\n- func: f.bin(Tensor x) -> ()"
    flags = ["-s", schema_folder(tmp_path, entry), "--strict"]
    outcome = command("explain", *flags, flag, "_foreach_add.List", "f.bin")
    assert outcome.status == 0 and outcome.out.startswith("2 operators")


@pytest.mark.parametrize("item", ["models", "models/", "models/*/*.pte", "**/*.pte", "models/**"])
def test_a_folder_or_pattern_gives_its_models_and_nothing_else(models, item):
    assert command("ops", "-s", SAMPLE, item) == (0, OPERATORS, "")
    flags = ["-s", SAMPLE, "--kernels", CASE / "kernels.yaml", "--depfile", "../d", "--dry-run"]
    assert command("generate", *flags, "--select", item).status == 0
    rule = (models.parent.parent / "d").read_text().split()
    assert {"models/v2/a.pte", "models/v2"} <= set(rule)
    assert not [word for word in rule if word.endswith((".ptd", ".npz", "notes.txt", "half.pte"))]


def test_what_a_folder_lacks_or_has_broken_is_reported(models):
    assert command("ops", "-s", SAMPLE, "models/*.txt").out == "aten::relu\n"
    assert "matches no model" in command("ops", "models/*.ptl").err
    assert (
        command("ops", "models/*.csv").err == "models/*.csv: error: this pattern matches no file\n"
    )
    archive(models / "best.pt", {"best/data.pkl": "x"})
    assert command("ops", "models").err.startswith("models/best.pt: note: skipped: this is a check")
    write(models / "b.pte", "Entry not found")
    assert "models/b.pte: error: this is not a model" in command("ops", "models").err
    (models / "empty").mkdir()
    assert "this folder holds no model" in command("ops", "models/empty").err


def test_a_folder_gives_arrays_and_models_beside_our_output(models):
    flags = ["-s", SAMPLE, "--select", "aten::t"]
    assert command("generate", *flags, "-d", models / "v2").status == 0
    assert command("ops", "-s", SAMPLE, "models") == (0, OPERATORS, "")
    write(models / "v2" / "CMakeCache.txt", "")
    assert "holds no model" in command("ops", "models").err
    write(models / "a.h", f"char m[] = {{{as_array(PROGRAM)}}};")
    assert command("ops", "-s", SAMPLE, "models") == (0, OPERATORS, "")


def test_a_folder_does_not_hide_the_operator_of_its_name(models):
    models.rename("relu")
    assert command("ops", "-s", SAMPLE, "relu").out == "aten::relu\n"
    assert command("ops", "-s", SAMPLE, "./relu").out == OPERATORS


@pytest.mark.parametrize(
    "content",
    [
        bundled(PROGRAM),
        f"// xxd\r\nunsigned char m[] = {{\r\n{as_array(PROGRAM)}\r\n}};\r\nint n = 3;".encode(),
        b"t[] = {1,2,3,4,5,6,7,8,9};\nm[] = { /* a */ %s, };" % as_array(PROGRAM, "{}").encode(),
        as_array(bundled(PROGRAM)).encode("utf-16"),
    ],
    ids=["bundled", "header", "decimal", "included items"],
)
def test_the_program_inside(content, tmp_path):
    (tmp_path / "tiny").write_bytes(content)
    assert command("ops", "-s", SAMPLE, tmp_path / "tiny") == (0, OPERATORS, "")
    flags = ["-s", SAMPLE, "--target", "direct", "--kernels", CASE / "kernels.yaml"]
    flags += ["--temp-bytes", 0]
    assert command("generate", *flags, "--select", tmp_path / "tiny", "-d", tmp_path).status == 0
    assert (tmp_path / "tiny.cpp").read_text() == (CASE / "expected" / "tiny.cpp").read_text()


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
@pytest.mark.parametrize("top", ["", "m/"])
def test_programs_in_a_pt2(top, compression, tmp_path):
    records = {f"{top}archive_format": "pt2", f"{top}data/executorch/a.pte": PROGRAM}
    records[f"{top}data/executorch/a.ptd"] = b"\0\0\0\0FT01"
    assert command("ops", archive(tmp_path / "m", records, compression)) == (0, OPERATORS, "")
    records[f"{top}models/model.json"] = GRAPH
    out = command("ops", archive(tmp_path / "m", records, compression)).out
    assert out.split() == sorted([*OPERATORS.split(), "aten::t"])


@pytest.mark.parametrize("top", ["", "m/"])
def test_a_compiled_pt2_is_named(top, tmp_path):
    records = {f"{top}archive_format": "pt2", f"{top}data/aotinductor/model/m.so": "x"}
    status, _, err = command("ops", archive(tmp_path / "m.pt2", records))
    assert status == 1 and "AOTInductor compiled" in err and "torch.export.save" in err
