"""What `compare` reports for builds, models and lists. tests/compiled runs the models too."""

import json

import pytest
from executorch.exir.scalar_type import ScalarType

from tests.support.assembled import Assembler
from tests.support.commands import command, generate, write
from tests.support.environment import ROOT
from tests.support.wheels import PORTABLE_KERNELS, TORCH_SCHEMAS

NOTHING = {"operators": [], "dtypes": {}, "prim_ops": [], "delegates": []}
LIBRARY = ["-s", TORCH_SCHEMAS, "--kernels", PORTABLE_KERNELS]


def save(path, prim_op="", delegate="", has_old_layout=False, **dtypes):
    p = Assembler()
    for name, dtype in dtypes.items():
        x = p.tensor(2, data=bytes(16), scalar_type=ScalarType[dtype])
        p.call(f"aten::{name}.out", x, p.tensor(2, scalar_type=ScalarType[dtype]))
    if prim_op:
        p.call(prim_op, x, 0)
    if delegate:
        p.delegate(delegate, bytes(16), {}, x)
    return p.save(path, has_old_layout=has_old_layout)


@pytest.fixture
def old(tmp_path):
    return save(tmp_path / "old.pte", delegate="OldBackend", relu="FLOAT", neg="FLOAT")


@pytest.fixture
def new(tmp_path):
    return save(tmp_path / "new.pte", "aten::sym_numel", "NewBackend", relu="INT", abs="FLOAT")


def compared(*words):
    status, out, _ = command("compare", *words, "--json")
    result = json.loads(out)
    assert result["format"] == 1 and status == (0 if result["compatible"] else 1)
    return result


@pytest.mark.parametrize("is_new_built", [False, True])
@pytest.mark.parametrize("is_old_built", [False, True])
def test_adds_and_drops(old, new, is_old_built, is_new_built, tmp_path):
    old = generate(tmp_path / "a", *LIBRARY, "--select", old) if is_old_built else old
    new = generate(tmp_path / "b", *LIBRARY, "--select", new) if is_new_built else new
    assert compared(old, new) == {
        "format": 1,
        "compatible": False,
        "adds": {
            "operators": ["aten::abs.out"],
            "dtypes": {"aten::relu.out": ["Int"]},
            "prim_ops": ["aten::sym_numel"],
            "delegates": ["NewBackend"],
        },
        "drops": {
            "operators": ["aten::neg.out"],
            "dtypes": {"aten::relu.out": ["Float"]},
            "prim_ops": [],
            "delegates": ["OldBackend"],
        },
        "problems": [],
    }
    for side in (old, new):
        result = compared(side, side)
        assert result["compatible"] and result["adds"] == result["drops"] == NOTHING


def test_the_text(old, new):
    status, out, err = command("compare", old, new)
    assert "adds operators:\n  aten::abs.out\nadds dtypes:\n  aten::relu.out: Int\n" in out
    assert (status, err) == (1, f"{new}: error: this needs what {old} lacks\n")
    assert command("compare", old, old) == (0, f"{old} has everything that {old} needs\n", "")


def test_flags_that_make_room_for_later_models(old, new, tmp_path):
    room = ["aten::abs.out", "aten::sym_numel", "--keep-dtypes", "relu=Int"]
    folder = generate(tmp_path / "a", *LIBRARY, "--select", old, *room)
    assert compared(folder, new)["adds"] == NOTHING | {"delegates": ["NewBackend"]}
    assert compared(folder, new, "--backends", "NewBackend")["compatible"]

    whole = ["--unpruned", "dtypes", "prim_ops", "--backends", "OldBackend", "NewBackend"]
    folder = generate(tmp_path / "b", *LIBRARY, "--select", old, *whole)
    assert compared(folder, new)["adds"] == NOTHING | {"operators": ["aten::abs.out"]}
    second = generate(tmp_path / "c", *LIBRARY, "--select", new)
    for other in ("aten::abs.out", "aten::abs", "aten::*", PORTABLE_KERNELS, second):
        assert compared(folder, new, "--provided", other)["compatible"]
    folder = generate(tmp_path / "d", *LIBRARY, "--select", old, *whole, "--provided", "aten::abs")
    assert not compared(folder, new)["compatible"]  # No shipped model shows that it is there.


def test_lists_and_folders_of_models(old, new, tmp_path):
    names = write(tmp_path / "ops.txt", "aten::relu aten::neg.out")
    assert compared(names, old)["adds"] == NOTHING | {"delegates": ["OldBackend"]}
    assert compared(old, names)["adds"] == NOTHING | {
        "operators": ["aten::relu.*"],
        "dtypes": {"aten::neg.out": ["all"], "aten::relu.out": ["all"]},
    }
    folder = generate(tmp_path / "out" / "a", *LIBRARY, "--select", names)
    assert compared(folder, names)["compatible"]
    # The build has every overload of its kernel file, which is not every possible one.
    assert compared(folder, "aten::relu.newer")["adds"]["operators"] == ["aten::relu.newer"]
    assert compared(tmp_path, new)["compatible"] and not compared(new, tmp_path)["compatible"]


def test_what_no_operator_would_fix(old, tmp_path):
    direct = generate(
        tmp_path / "a",
        *LIBRARY,
        "--target",
        "direct",
        "--select",
        save(tmp_path / "m.pte", relu="FLOAT"),
    )
    assert "compiled in" in compared(direct, tmp_path / "m.pte")["problems"][0]
    assert compared(direct, direct)["compatible"]
    folder = generate(tmp_path / "b", *LIBRARY, "--select", old)
    inline = save(tmp_path / "inline.pte", has_old_layout=True, relu="FLOAT")
    assert "constant_buffer" in compared(folder, inline)["problems"][0]
    lite = generate(tmp_path / "c", "-s", ROOT / "yaml", "--select", "aten::relu")
    assert compared(lite, old)["problems"] == [
        "it is for ExecuTorch, and the old side is for PyTorch"
    ]


def save_call(path, name, *arguments, result="FLOAT"):
    """Saves one call. An argument that names a dtype is a tensor."""
    p = Assembler()
    stack = [
        p.tensor(2, scalar_type=ScalarType[a]) if isinstance(a, str) else a
        for a in (*arguments, result)
    ]
    p.call(name, *stack)
    return p.save(path)


@pytest.mark.parametrize("is_built", [False, True])
def test_a_model_has_no_more_than_its_build(is_built, tmp_path):
    def side(*call, result="FLOAT"):
        model = save_call(tmp_path / "old.pte", *call, result=result)
        return generate(tmp_path / "out", *LIBRARY, "--select", model) if is_built else model

    longs = save_call(tmp_path / "a.pte", "aten::gt.Scalar_out", "LONG", 1, result="BOOL")
    old = side("aten::gt.Scalar_out", "FLOAT", 1, result="BOOL")
    assert compared(old, longs)["adds"]["dtypes"] == {"aten::gt.Scalar_out": ["Long"]}
    # Only the scalar's type differs, and it makes the kernel compute in Float.
    by_half = save_call(tmp_path / "b.pte", "aten::gt.Scalar_out", "LONG", 0.5, result="BOOL")
    old = side("aten::gt.Scalar_out", "LONG", 1, result="BOOL")
    assert compared(old, longs)["compatible"]
    assert compared(old, by_half)["adds"]["dtypes"] == {"aten::gt.Scalar_out": ["Float"]}
    longer = save_call(tmp_path / "c.pte", "aten::gt.Scalar_out", "LONG", 1, 1, result="BOOL")
    assert "stack slots" in compared(old, longer)["problems"][0]


def test_a_kernel_file_has_only_its_keys(tmp_path):
    entry = "- {op: relu.out, type_alias: {T: [Int]}, dim_order_alias: {D: [0]}, kernels: [%s]}"
    keyed = write(
        tmp_path / "k.yaml", entry % "{arg_meta: {self: [T, D], out: [T, D]}, kernel_name: f}"
    )
    for dtype in ("INT", "FLOAT"):
        model = save(tmp_path / "m.pte", relu=dtype)
        assert compared("aten::neg.out", model, "--provided", keyed)["compatible"] == (
            dtype == "INT"
        )


def test_a_kept_dtype_brings_the_one_that_it_is_computed_in(tmp_path):
    flags = ["--select", save(tmp_path / "a.pte", relu="INT"), "--keep-dtypes", "*=Half"]
    folder = generate(tmp_path / "out", *LIBRARY, *flags)
    assert compared(folder, save(tmp_path / "b.pte", relu="HALF"))["compatible"]
