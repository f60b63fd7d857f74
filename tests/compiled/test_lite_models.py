"""Real models on the lite interpreter, with the wheel's own operator entries removed."""

import pytest
import torch
from torch.jit.mobile import _export_operator_list, _load_for_lite_interpreter

from tests.support import lite
from tests.support.commands import generate
from tests.support.toolchain import torch_library
from tests.support.wheels import TORCH_SCHEMAS


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    return {
        name: lite.export(lite.example(name)[0], folder / f"{name}.ptl") for name in lite.MODELS
    }


def library_for(models, folder, without=None):
    loaded = [_load_for_lite_interpreter(str(path)) for path in models.values()]
    names = set().union(*map(_export_operator_list, loaded)) - {without}
    return torch_library(generate(folder, "-s", TORCH_SCHEMAS, "--shards", 2, "--select", *names))


@pytest.mark.parametrize("name", lite.MODELS)
def test_model_matches_eager(models, name, tmp_path):
    module, inputs = lite.example(name)
    result = lite.run_model(library_for(models, tmp_path), models[name], inputs)
    torch.testing.assert_close(result, module(*inputs))


def test_model_fails_without_a_needed_operator(models, tmp_path):
    library = library_for(models, tmp_path, without="aten::linear")
    process = lite.run_model(library, models["conv net"], lite.example("conv net")[1], check=False)
    assert process.returncode == 1
    assert "no wrapper for aten::linear" in process.stderr
