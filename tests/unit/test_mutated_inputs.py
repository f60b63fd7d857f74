"""Damaged input gives a result or a clean error. FUZZ_ROUNDS=20000 makes this a long fuzz."""

import io
import os
import random
import re
import zipfile

import pytest
import torch

from tests.support import exported, lite
from tests.support.commands import command, schema_folder
from tests.support.environment import ROOT, SAMPLE

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "150"))
PIECES = [
    *(bytes([byte]) for byte in b"()[]{}<>,:;*&!?=|'\"\\#-.% \t\n\0\xff\x80"),
    *b"-> :: &a *a <<: --- Tensor int[2] None (a!) ~ autogen: out self 9999999999999999999".split(),
    b"\xff\xff\xff\x7f",
    b"\xed\xa0\x80",
    b"\\ud800",
]
LISTS = [
    b"- aten::add\n- torch.ops.aten.relu.default\n",
    b"aten::add.Tensor, t # why\nset(['view'])",
    b"{'aten::add': 3, 'aten::t': 1}",
    b"root_operators: [t]\ntraced_operators: {view: 2}\ncustom_classes: [a]\n",
    b"operators:\n  aten::add: {is_root_operator: true, name: 'aten::add', debug_info: [a]}\n"
    b"et_kernel_metadata: {aten::add.out: ['v1/6;0,1']}\ninclude_all_operators: false\n",
]


def mutated(rng, data, keep_length=False):
    data = bytearray(data)
    for _ in range(rng.randint(1, 4)):
        at, source = rng.randrange(len(data) + 1), rng.randrange(len(data) + 1)
        piece = rng.choice([rng.choice(PIECES), rng.randbytes(1), data[source : source + 12], b""])
        data[at : at + (len(piece) if keep_length else rng.choice([0, 1, 1, 8]))] = piece
    return bytes(data)


def check_all(path, make_variant, *words):
    statuses = set()
    for seed in range(ROUNDS):
        path.write_bytes(make_variant(random.Random(seed)))
        status, _, err = command(*words)
        assert (status == 1) == bool(re.search(r"^\S*: error: ", err, re.MULTILINE)), (seed, err)
        statuses.add(status)
    assert statuses == {0, 1}


def test_schemas(tmp_path):
    entries = (SAMPLE / "native" / "native_functions.yaml").read_bytes().split(b"\n\n")[1:]
    path = schema_folder(tmp_path, "") / "native" / "native_functions.yaml"

    def variant(rng):
        start = rng.randrange(len(entries))
        return mutated(rng, b"\n".join(entries[start : start + 3]))

    check_all(path, variant, "generate", "--dry-run", "-s", tmp_path)


def test_kernel_libraries(tmp_path):
    text, path = (ROOT / "tests/golden/executorch/kernels.yaml").read_bytes(), tmp_path / "k.yaml"
    words = ["generate", "--dry-run", "-s", SAMPLE, "--kernels", path]
    check_all(path, lambda rng: mutated(rng, text), *words)


def test_lists(tmp_path):
    path = tmp_path / "ops"
    words = ["ops", path, "-o", tmp_path / "out.yaml"]
    check_all(path, lambda rng: mutated(rng, rng.choice(LISTS)), *words)


def with_a_mutated_record(rng, data):
    """A sound archive, so that the damage gets past the checksums."""
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(result, "w") as new:
        for name in old.namelist():
            is_read = name.endswith(("bytecode.pkl", "model.json"))
            new.writestr(name, mutated(rng, old.read(name)) if is_read else old.read(name))
    return result.getvalue()


@pytest.mark.parametrize("form", ["zip", "flatbuffer", "pt2", "pte"])
def test_models(form, tmp_path):
    module, inputs, path = torch.nn.Linear(2, 2), (torch.ones(1, 2),), tmp_path / "m.pt2"
    if form == "pt2":
        torch.export.save(torch.export.export(module, inputs), path)
    elif form == "pte":
        exported.pte(module, inputs, path)
    else:
        lite.export(module, path, _use_flatbuffer=form == "flatbuffer")
    data = path.read_bytes()

    def variant(rng):
        if data.startswith(b"PK") and rng.random() < 0.6:
            return with_a_mutated_record(rng, data)
        return mutated(rng, data, keep_length=rng.random() < 0.9)

    check_all(path, variant, "ops", path, "-o", tmp_path / "out.yaml")
