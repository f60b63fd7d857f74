"""`compare` on PyTorch's builds, and capabilities.json as people keep or damage it."""

import json
from pathlib import Path

import pytest

from tests.support.commands import command, generate, write
from tests.support.environment import SAMPLE

VERSION_1 = Path(__file__).with_name("version_1.json")


@pytest.fixture
def folder(tmp_path):
    return generate(
        tmp_path / "out",
        "-s",
        SAMPLE,
        "--select",
        "aten::relu",
        "aten::add.Tensor",
        "aten::add.int",
    )


def test_a_lite_interpreter_build(folder):
    assert command("compare", folder, "aten::relu,aten::add.Tensor,aten::add.int").status == 0
    status, out, _ = command("compare", folder, "aten::add.out,aten::mul.int")
    assert status == 1
    assert out.endswith("adds operators:\n  aten::add.out\nadds prim ops:\n  aten::mul.int\n")


def test_a_file_of_version_1(tmp_path):
    assert command("compare", VERSION_1, VERSION_1).status == 0
    for dtype, status in (("Float", 0), ("Half", 1)):
        wanted = write(tmp_path / "ops.yaml", f"aten::relu.out: [{dtype}]")
        assert command("compare", VERSION_1, wanted).status == status


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_copy_under_any_name_in_any_encoding(encoding, tmp_path):
    text = json.dumps(json.loads(VERSION_1.read_text()), indent=4, sort_keys=True)
    (tmp_path / "1.4.2").write_text(text, encoding=encoding, newline="\r\n")
    assert command("compare", tmp_path / "1.4.2", VERSION_1).status == 0


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('capabilities": 1', 'capabilities": 2', "a newer aten-codegen wrote this file"),
        ('"target"', "<<<<<<< HEAD", "kept.json:3:2: error: this file is damaged"),
        ('"Float"', '"Flaot"', "a wrong value"),
        ('"prim_ops": []', '"prim_ops": "a"', "a wrong value"),
        ('"limits"', '"limit"', "a key is missing"),
        ("(Tensor self", "(Tensor", "a wrong value"),
    ],
)
def test_a_damaged_or_newer_file(old, new, message, tmp_path):
    path = write(tmp_path / "kept.json", VERSION_1.read_text().replace(old, new))
    status, out, err = command("compare", path, "aten::relu.out")
    assert (status, out) == (1, "") and message in err


def test_a_side_that_cannot_be_read(folder, tmp_path):
    assert "no such file or folder" in command("compare", tmp_path / "typo", folder).err
    assert "no such file or folder" in command("compare", folder, "release").err
    assert "names no operator" in command("compare", folder, write(tmp_path / "m.txt", "")).err
    (folder / "capabilities.json").unlink()
    assert "generate again" in command("compare", folder, "aten::relu").err
