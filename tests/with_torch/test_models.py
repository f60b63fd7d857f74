"""Operators are read from each model format, and a wrong or damaged file gets a clear error."""

import os
import pickle
import tracemalloc
import zipfile

import pytest
import torch
from executorch.exir import schema
from torch.jit.mobile import _backport_for_mobile, _export_operator_list, _load_for_lite_interpreter

from tests.support import exported, lite
from tests.support.assembled import Assembler
from tests.support.commands import command, generate, wrapped, write
from tests.support.environment import SAMPLE
from tests.support.wheels import PORTABLE_KERNELS, TORCH_SCHEMAS


def operators(path):
    status, out, err = command("ops", path)
    assert status == 0, err
    return out.split()


def refusal(path):
    status, _, err = command("ops", path)
    assert status == 1 and err.startswith(f"{path}: error: ")
    return err


def archive(path, **records):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in records.items():
            file.writestr(f"m/{name.replace('_pkl', '.pkl')}", content)
    return path


def bytecode(*operators, constants=(), version=8):
    table = (("operators", operators), ("constants", constants))
    return pickle.dumps((version, ("__torch__.M.forward", table)), 2)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    module, inputs = lite.example("conv net")
    lite.export(module, folder / "zip")
    lite.export(module, folder / "flatbuffer", _use_flatbuffer=True)
    torch.export.save(torch.export.export(module, tuple(inputs)), folder / "m.pt2")
    (folder / "m.pt2").rename(folder / "pt2")
    exported.pte(module, inputs, folder / "pte")
    return folder


def test_lite_models_of_every_version_and_format(files, tmp_path):
    def as_torch_lists_them(path):
        return sorted(_export_operator_list(_load_for_lite_interpreter(str(path))))

    expected = as_torch_lists_them(files / "zip")
    assert operators(files / "zip") == operators(files / "flatbuffer") == expected
    for version in (4, 5, 6, 7):
        assert _backport_for_mobile(files / "zip", tmp_path / "old", version)
        assert operators(tmp_path / "old") == as_torch_lists_them(tmp_path / "old")


def test_pte(files):
    assert operators(files / "pte") == exported.operators_of(files / "pte")


def test_selecting_does_not_decode_what_only_the_direct_target_needs(tmp_path):
    p = Assembler()
    p.call("aten::relu.out", p.tensor(2, data_buffer_idx=7), p.tensor(2))
    p.jump_unless(False, 9)
    p.slot(schema.IntList([99]))
    model = p.save(tmp_path / "m.pte")
    assert operators(model) == ["aten::relu.out"]
    flags = ["generate", "--dry-run", "-s", TORCH_SCHEMAS, "--kernels", PORTABLE_KERNELS]
    assert command(*flags, "--select", model) == (0, "", "")
    assert "truncated or damaged" in command(*flags, "--target", "direct", "--select", model).err


def test_pt2_with_control_flow_and_symbolic_sizes(tmp_path):
    class Branching(torch.nn.Module):
        def forward(self, x):
            return torch.cond(x.sum() > 0, torch.relu, torch.sin, (x,)).view(x.shape[0] * 2, -1)

    shapes = ({0: torch.export.Dim.AUTO},)
    program = torch.export.export(Branching(), (torch.ones(4, 4),), dynamic_shapes=shapes)
    torch.export.save(program, tmp_path / "m.pt2")
    names = ["gt.Scalar", "relu", "sin", "sum", "sym_size.int", "view"]
    assert operators(tmp_path / "m.pt2") == [f"aten::{name}" for name in names]


def test_a_name_in_a_model_is_one_overload(tmp_path):
    model = archive(tmp_path / "m", bytecode_pkl=bytecode(("aten::sum", "", 1)), version="10")
    assert wrapped(generate(tmp_path / "out", "-s", SAMPLE, "--select", model)) == ["aten::sum"]


@pytest.mark.parametrize(
    ("version", "extra"), [("3", ["aten::div.Tensor_mode", "aten::is_floating_point"]), ("4", [])]
)
def test_an_old_model_needs_what_its_upgraders_call(version, extra, tmp_path):
    model = archive(tmp_path / "m", bytecode_pkl=bytecode(("aten::div", "Tensor")), version=version)
    assert operators(model) == ["aten::div.Tensor", *extra]


def test_a_string_constant_need_not_be_utf_8(tmp_path):
    code = bytecode(("aten::t", ""), constants=("AB",)).replace(b"AB", b"\xff\xfe")
    assert operators(archive(tmp_path / "m", bytecode_pkl=code, version="10")) == ["aten::t"]


def test_programs_that_torch_packs_into_a_pt2(files, tmp_path):
    from torch.export.pt2_archive._package import package_pt2

    programs = {"m.pte": (files / "pte").read_bytes()}
    package_pt2(str(tmp_path / "m.pt2"), extra_files={"a": "b"}, executorch_files=programs)
    assert operators(tmp_path / "m.pt2") == operators(files / "pte")


def test_a_model_cannot_run_code(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    code = bytecode(("aten::t", ""), constants=(MakesFolder(),))
    assert operators(archive(tmp_path / "m", bytecode_pkl=code, version="10")) == ["aten::t"]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("form", ["zip", "flatbuffer", "pte"])
def test_weights_are_not_read(form, tmp_path):
    module, path = torch.nn.Linear(2048, 2048), tmp_path / "m"
    if form == "pte":
        exported.pte(module, [torch.ones(1, 2048)], path)
    else:
        lite.export(module, path, _use_flatbuffer=form == "flatbuffer")
    operators(path)  # Imports the readers.
    tracemalloc.start()
    assert operators(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < path.stat().st_size / 10


def test_a_wholly_delegated_model_selects_nothing_and_says_why(tmp_path):
    path = exported.pte(torch.nn.Linear(4, 4), [torch.ones(1, 4)], tmp_path / "m", delegate=True)
    status, out, err = command("ops", path)
    assert (status, out) == (0, "")
    assert "selects no operators: XnnpackBackend runs all of it" in err


@pytest.mark.parametrize("form", ["zip", "flatbuffer", "pt2", "pte"])
@pytest.mark.parametrize("fraction", [0.02, 0.5, 0.95])
def test_a_truncated_model_is_named(files, form, fraction, tmp_path):
    data = (files / form).read_bytes()
    (tmp_path / "m").write_bytes(data[: int(len(data) * fraction)])
    assert "truncated or damaged" in refusal(tmp_path / "m")


def test_a_file_that_is_no_usable_model_gets_its_cause_and_a_hint(tmp_path):
    torch.jit.script(torch.nn.ReLU()).save(tmp_path / "script.pt")
    assert "_save_for_lite_interpreter" in refusal(tmp_path / "script.pt")
    torch.save({"w": torch.ones(1)}, tmp_path / "weights.pt")
    assert "checkpoint" in refusal(tmp_path / "weights.pt")
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"
    assert "git lfs pull" in refusal(write(tmp_path / "lfs.ptl", pointer))
    assert "truncated" in refusal(write(tmp_path / "empty.pte", ""))
    assert "older than version 4" in refusal(
        archive(tmp_path / "v3", bytecode_pkl=bytecode(version=3))
    )
    assert "limit of 16 MiB" in refusal(archive(tmp_path / "big", bytecode_pkl=bytes(17 << 20)))
