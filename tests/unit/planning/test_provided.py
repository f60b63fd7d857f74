"""What other code registers, and what each runtime has itself."""

import fnmatch
import json
import re

import pytest

from codegen.runtimes import pytorch_operators
from tests.support.commands import command, registrations, schema_folder, wrapped, write
from tests.support.environment import SAMPLE

OURS = "- {op: relu.out, dispatch: {CPU: f}}\n- {op: add.out, dispatch: {CPU: g}}\n"
THEIRS = """
# Kernels of another library.
- type_alias: {T: [Float, Int]}
  dim_order_alias: {D: [0]}
  func: llama::cache.out(Tensor x, *, Tensor(a!) out) -> Tensor(a!)
  kernels: [{arg_meta: {x: [T, D], out: [T, D]}, kernel_name: f}]
- {op: add.out, dispatch: {CPU: h}}
"""


@pytest.fixture
def run_with(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "ours.yaml", OURS)
    write(tmp_path / "theirs.yaml", THEIRS)
    write(tmp_path / "names.txt", "llama::cache.out\naten::add.out\nllama::unused.out")
    flags = ["-s", SAMPLE, "--strict", "--kernels", "ours.yaml"]
    selection = ["--select", "relu.out", "add.out", "llama::cache.out"]
    return lambda *words: command(*words, *flags, *selection)


@pytest.mark.parametrize(
    ("items", "slots"),
    [
        (["llama::cache.out", "add.out"], None),
        (["llama::cache,aten::add"], None),
        (["llama::*", "add.out"], None),
        (["names.txt"], None),
        (["theirs.yaml"], 4),
        (["theirs.yaml", "add.out", "llama::*"], None),
    ],
)
def test_provided_operators_get_no_wrapper_and_only_files_count(run_with, tmp_path, items, slots):
    flags = ["--select", "aten::sym_numel", "--provided", *items]
    status, _, err = run_with("generate", "-d", "out", "--depfile", "d", *flags)
    assert status == 0 and ("the registry keeps its default size" in err) == (slots is None)
    assert [row[0] for row in registrations(tmp_path / "out")] == ["aten::relu.out"]
    header = (tmp_path / "out/selected_max_kernel_num.h").read_text()
    sizes = list(map(int, re.findall(r"KERNEL_NUM (\d+)", header)))
    assert sizes == ([slots + 1, slots + 28] if slots else [])
    assert all(item in (tmp_path / "d").read_text() for item in items if (tmp_path / item).exists())
    facts = json.loads(run_with("explain", "--json", "--provided", *items).out)
    assert facts["summary"]["provided_by_other_code"] == ["aten::add.out", "llama::cache.out"]
    assert [each["reason"] for each in facts["operators"]] == ["provided", "selected", "provided"]


def test_a_missing_operator_mentions_the_flag(run_with):
    status, _, err = run_with("generate", "--provided", "llama::cache.other", "vision::*")
    assert status == 1 and "no kernel for 'llama::cache.out'" in err and "pass --provided" in err
    assert (
        "absent.yaml: error: cannot read" in run_with("generate", "--provided", "absent.yaml").err
    )


def test_provided_for_the_lite_interpreter(tmp_path):
    flags = [
        "-s",
        SAMPLE,
        "--strict",
        "-d",
        tmp_path,
        "--select",
        "t",
        "view",
        "vision::nms",
        "save",
    ]
    assert command("generate", *flags, "--provided", "vision::*", "view", "aten::save") == (
        0,
        "",
        "",
    )
    assert wrapped(tmp_path) == ["aten::t"]


def strict(schemas, *names):
    return command("generate", "--dry-run", "--strict", "-s", schemas, "--select", *names)


@pytest.mark.parametrize(
    "name",
    [
        "aten::grad",
        "aten::save",
        "prim::MKLDNNClamp",
        "c10d::barrier",
        "prim::rpc_sync",
        "static_runtime::dict_unpack",
    ],
)
def test_a_mobile_runtime_lacks_what_only_libtorch_has(name):
    status, _, err = strict(SAMPLE, name)
    assert status == 1 and f"the runtime lacks '{name}'" in err and "a mobile build" in err
    assert name in pytorch_operators().bare_names


def test_built_ins_are_those_of_the_schemas_release(tmp_path):
    def release(marker):
        return schema_folder(tmp_path / marker, f"- func: mH() -> ()\n- func: {marker}() -> ()")

    torch_2_1, torch_2_4 = release("_int_mm"), release("_foreach_max")
    assert strict(torch_2_1, "aten::numel", "aten::is_contiguous.memory_format").status == 0
    assert "it was added in torch 2.4" in strict(torch_2_1, "aten::get_autocast_dtype").err
    assert strict(torch_2_4, "aten::get_autocast_dtype", "aten::dim").status == 0
    assert strict(torch_2_4, "prim::is_ort").status == 1


def test_every_pattern_of_the_mobile_rules_matches_a_name():
    names = pytorch_operators().overloads
    lines = (SAMPLE / "runtime/mobile.txt").read_text().splitlines()
    for rule, _, *patterns in (line.split() for line in lines if line and line[0] != "#"):
        for pattern in patterns:
            assert bool(fnmatch.filter(names, pattern)) == (rule != "before"), pattern
