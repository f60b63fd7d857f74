"""Runs `measure`, and saves the files that it reads."""

import json

import numpy as np
import pytest
import torch
from executorch.devtools.bundled_program.schema import bundled_program_schema as schema
from executorch.devtools.bundled_program.serialize import (
    serialize_from_bundled_program_to_flatbuffer,
)
from executorch.exir.tensor import scalar_type_enum

from codegen.measure import references
from tests.support.c_models import as_bytes
from tests.support.commands import command
from tests.support.environment import need_program


def need_board():
    need_program("arm-none-eabi-gcc")
    need_program("qemu-system-arm")


@pytest.fixture
def quick_references(monkeypatch):
    """Asks the references in this process, which has imported torch already."""

    def ask(self, package, function, *arguments):
        return references._call(function, *self._model, *arguments)

    monkeypatch.setattr(references.References, "_ask", ask)
    monkeypatch.setattr("codegen.measure.programs._NANOSECONDS", 0)


def measured(*words, status=0):
    """Returns the JSON, and the messages."""
    outcome = command("measure", *words, "--json")
    assert outcome.status == status and outcome.out, outcome.err
    return json.loads(outcome.out), outcome.err


def saved_arrays(folder, stem, values):
    """Saves each tensor among the values as a .npy, and returns the paths."""
    values = values if isinstance(values, tuple | list) else [values]
    tensors = [each.detach().numpy() for each in values if isinstance(each, torch.Tensor)]
    paths = [folder / f"{stem}{index}.npy" for index in range(len(tensors))]
    for path, array in zip(paths, tensors, strict=True):
        np.save(path, array)
    return paths


def bundled(path, cases, method="forward"):
    """Saves a .bpte beside a program. A case is its inputs and its outputs."""

    def value(x):
        if not isinstance(x, torch.Tensor):
            return schema.Value(schema.Int(x))
        order = list(x.dim_order())
        return schema.Value(
            schema.Tensor(scalar_type_enum(x.dtype), [*x.shape], as_bytes(x), order)
        )

    tests = [schema.BundledMethodTestCase(*(list(map(value, xs)) for xs in c)) for c in cases]
    bundle = schema.BundledProgram(
        2, [schema.BundledMethodTestSuite(method, tests)], path.read_bytes()
    )

    class Bundle:
        def serialize_to_schema(self):
            return bundle

    result = path.with_suffix(".bpte")
    result.write_bytes(serialize_from_bundled_program_to_flatbuffer(Bundle()))
    return result
