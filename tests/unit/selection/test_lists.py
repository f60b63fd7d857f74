"""However a selection is written or saved, it gives the same bytes."""

import os
import sys

import pytest

from tests.support.commands import command, contents, generate, run, wrapped, write
from tests.support.environment import SAMPLE

SHAPES = {
    "yaml": "- aten::add.Tensor\n- aten::cat\n",
    "yaml document": "# made by hand\n---\n- 'aten::cat'  # why\n-\n- aten::add.Tensor\n...\n",
    "json": '[\n\t"aten::add.Tensor",\n\t"aten::cat"\n]',
    "pasted json": '```json\n// two\n["aten::add.Tensor", "aten::cat"]\n```\n',
    "python list": "['aten::add.Tensor', 'aten::cat']\n",
    "python set": "{'aten::add.Tensor', 'aten::cat'}\n",
    "python tuple": "('aten::add.Tensor', 'aten::cat')\n",
    "frozenset": "frozenset({'aten::add.Tensor', 'aten::cat'})\n",
    "overload objects": "[<OpOverload(op='aten.add', overload='Tensor')>,"
    " <OpOverloadPacket(op='aten.cat')>]",
    "lines": "# note: two names\naten::add.Tensor  # why\n\n\xa0aten::cat\naten::cat",
    "commas": "aten::add.Tensor, aten::cat,\n",
    "semicolons": '"aten::add.Tensor";"aten::cat";;\n',
    "counts": "aten::add.Tensor: 3\naten::cat: 0\naten::cat: 2\n",
    "json counts": '{"aten::add.Tensor":3,"aten::cat":1}',
    "tracer": "root_operators: {aten::add.Tensor: 1, aten::cat: 2}\n"
    "traced_operators: [aten::mul.Tensor, aten::cat.out]\n",
    "selector": "operators:\n  aten::add.Tensor:\n  aten::cat: {debug_info: [a]}\n",
    "dotted": "aten.add.Tensor\naten.cat\n",
    "python path": "torch.ops.aten.add.Tensor\ntorch.ops.aten.cat\n",
    "no namespace": "add.Tensor\ncat\n",
    "joined files": "aten::add.Tensor\n\ufeffaten::cat\n",
}


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    folder = tmp_path_factory.mktemp("expected")
    generate(folder, "-s", SAMPLE, "--select", "aten::add.Tensor", "aten::cat")
    assert wrapped(folder) == ["aten::add.Tensor", "aten::cat", "aten::cat.out"]
    return contents(folder)


def output_for(tmp_path, *items):
    flags = ["-s", SAMPLE, "-d", tmp_path / "out", "--strict", "--select", *items]
    assert command("generate", *flags) == (0, "", "")
    return contents(tmp_path / "out")


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape(shape, expected, tmp_path):
    assert output_for(tmp_path, write(tmp_path / "ops", SHAPES[shape])) == expected


@pytest.mark.parametrize("shape", ["yaml", "lines", "selector"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_every_encoding(shape, encoding, expected, tmp_path):
    text = "# café\n" + SHAPES[shape].replace("\xa0", "")
    (tmp_path / "ops").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert output_for(tmp_path, tmp_path / "ops") == expected


@pytest.mark.parametrize(
    "items",
    [
        ["aten::add.Tensor,aten::cat"],
        ["aten::add.Tensor;aten::cat"],
        ["['aten::add.Tensor', 'aten::cat']"],
        ["cat", "--select", "add.Tensor", "cat"],
    ],
)
def test_names_as_arguments(items, expected, tmp_path):
    assert output_for(tmp_path, *items) == expected


def test_any_locale(expected, tmp_path):
    write(tmp_path / "ops.txt", "# Größe\n" + SHAPES["lines"])
    environment = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    flags = ["-s", SAMPLE, "-d", tmp_path / "out", "--select", tmp_path / "ops.txt"]
    run(sys.executable, "-m", "codegen.gen_unboxing", *flags, env=environment)
    assert contents(tmp_path / "out") == expected


def test_default_names_one_overload(tmp_path):
    folder = generate(tmp_path, "-s", SAMPLE, "--select", "torch.ops.aten.cat.default")
    assert wrapped(folder) == ["aten::cat"]


@pytest.mark.parametrize("text", ["", "# nothing\n", "[]", "{}", "set()", "---\n"])
def test_an_empty_list_selects_nothing(text, tmp_path):
    items = write(tmp_path / "ops.txt", text)
    assert wrapped(generate(tmp_path / "out", "-s", SAMPLE, "--strict", "--select", items)) == []


def test_a_missing_file_is_not_taken_for_a_name():
    outcome = command("ops", "ops.yaml")
    assert outcome == (1, "", "ops.yaml: error: cannot read this file: No such file or directory\n")
