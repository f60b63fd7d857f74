"""A damaged model gives a result or a clean error."""

import io
import zipfile

import pytest
import torch

from tests.support import exported, lite
from tests.support.mutation import check_all, mutated


def with_a_mutated_record(rng, data):
    """Returns a valid archive with one damaged record, so the zip checksums do not catch it."""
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
