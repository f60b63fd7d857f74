"""Exported models are checked against the build's schemas, backends and target."""
# ruff: noqa: E501

import json

import pytest
import torch

import codegen
from tests.support import exported, lite
from tests.support.commands import command, schema_folder, write
from tests.support.environment import SAMPLE
from tests.support.wheels import PORTABLE_KERNELS, TORCH_SCHEMAS

PORTABLE = ["-s", TORCH_SCHEMAS, "--kernels", PORTABLE_KERNELS]
SOFTMAX = (
    "- func: _softmax.out(Tensor self, {}, *, Tensor(a!) out) -> Tensor(a!)\n  dispatch: {{CPU: f}}"
)


def strict(*flags):
    return command("generate", "--dry-run", "--strict", *flags)


class Twice(torch.nn.Module):
    def forward(self, x):
        return x.softmax(0).softmax(1)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return exported.pte(Twice(), [torch.ones(2, 2)], tmp_path_factory.mktemp("pte") / "m.pte")


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ("int dim, bool half, bool more", "the call has 5 stack slots, but the schema needs 6"),
        ("bool half", "needs 4; the first argument that differs is 'half'"),
        ("float dim, bool half", "'dim' is an int in the model, but 'float' in the schema"),
    ],
)
@pytest.mark.parametrize("how", ["--kernels", "--provided"])
@pytest.mark.parametrize("also", [[], ["aten::_softmax.out"]])
def test_a_call_that_does_not_fit(program, tmp_path, arguments, problem, how, also):
    kernels = write(tmp_path / "k.yaml", SOFTMAX.format(arguments))
    flags = ["--target", "executorch", "-s", SAMPLE, how, kernels, "--select", program, *also]
    status, _, err = strict(*flags)
    assert status == 1 and err.count("error") == 1
    assert err.startswith(f"{program}: error: 'forward' calls 'aten::_softmax.out'")
    assert problem in err and f"{kernels}:1:9: note" in err and "different versions" in err
    assert command("generate", "--dry-run", *flags) == (1, "", err)
    lenient = command("generate", "--dry-run", "--no-strict", *flags)
    assert lenient == (0, "", err.replace("error:", "warning:"))


def test_the_keys_of_all_provided_files_must_serve_a_call(program, tmp_path):
    entry = """
        - op: _softmax.out
          type_alias: {T: [%s]}
          dim_order_alias: {D: [0, 1]}
          kernels: [{arg_meta: {self: [T, D], out: [T, D]}, kernel_name: f}]"""
    half, single = (write(tmp_path / f"{t}.yaml", entry % t) for t in ("Half", "Float"))
    status, _, err = strict(*PORTABLE, "--select", program, "--provided", half)
    assert status == 1 and "the call's tensors are Float, Float, Float" in err
    assert strict(*PORTABLE, "--select", program, "--provided", half, single) == (0, "", "")


def test_provided_files_must_agree_on_a_schema(program, tmp_path):
    fitting = write(tmp_path / "a.yaml", SOFTMAX.format("int dim, bool half"))
    other = write(tmp_path / "b.yaml", SOFTMAX.format("int dim"))
    for files in ((fitting, other), (other, fitting)):
        status, _, err = strict(*PORTABLE, "--select", program, "--provided", *files)
        assert status == 1 and "provided with two schemas" in err and "entry's 'op'" not in err


def test_a_program_is_no_input_for_pytorchs_build(program):
    status, _, err = command("ops", program, "--as", "list")
    assert status == 1 and "PyTorch's build cannot run this model" in err


def test_an_int_serves_as_a_scalar_and_as_an_optional(program, tmp_path):
    kernels = write(tmp_path / "k.yaml", SOFTMAX.format("Scalar dim, bool? half"))
    assert strict("--kernels", kernels, "--select", program) == (0, "", "")


class Computed(torch.nn.Module):
    def forward(self, ids, t):
        return ids < ids.shape[0] / 2, ids > t.item()


def test_a_value_that_is_computed_may_be_any_scalar(tmp_path):
    shapes = ({0: torch.export.Dim("n", min=2, max=8)}, None)
    inputs = [torch.arange(4), torch.tensor(0.5)]
    model = exported.pte(Computed(), inputs, tmp_path / "m.pte", dynamic_shapes=shapes)
    names = ["lt.Scalar_out", "gt.Scalar_out"]
    status, out, err = command(
        "explain", *names, "--json", "--strict", *PORTABLE, "--select", model
    )
    assert status == 0, err
    for facts in json.loads(out)["operators"]:
        assert [kept["dtype"] for kept in facts["dtypes"]] == ["Long", "Float", "Bool"]


def test_a_models_operator_gets_no_spelling_hint(program, tmp_path):
    kernels = write(tmp_path / "k.yaml", SOFTMAX.format("int dim").replace("_softmax", "softmax"))
    err = strict("-s", SAMPLE, "--kernels", kernels, "--select", program).err
    assert "did you mean" not in err
    assert "another file for --kernels" in err and "another version" in err and "--provided" in err


def test_backends(tmp_path):
    model = exported.pte(torch.nn.Linear(4, 4), [torch.ones(1, 4)], tmp_path / "m", delegate=True)
    flags = [*PORTABLE, "--select", model]
    assert strict(*flags).status == 0 and "XnnpackBackend runs all of it" in strict(*flags).err
    assert strict(*flags, "--backends", "Vulkan", "XnnpackBackend") == (0, "", "")
    for linked in ([], ["Vulkan"]):
        status, _, err = strict(*flags, "--backends", *linked)
        assert (
            status == 1 and f"{model}: error: this model needs the delegate 'XnnpackBackend'" in err
        )
    summary = json.loads(command("explain", "--json", *flags).out)["summary"]
    assert summary["backends"] == ["XnnpackBackend"]


def test_an_input_for_another_runtime_names_the_likely_target(program, tmp_path):
    assert f"{program}: warning: this is an ExecuTorch program" in (
        err := strict("-s", TORCH_SCHEMAS, "--select", program).err
    )
    assert "--target executorch" in err
    module, inputs = torch.nn.ReLU(), (torch.ones(2),)
    lite.export(module, tmp_path / "m.ptl")
    torch.export.save(torch.export.export(module, inputs), tmp_path / "m.pt2")
    codegen.trace(module, inputs).save(tmp_path / "m.yaml")
    for path in (tmp_path / name for name in ("m.ptl", "m.pt2", "m.yaml")):
        err = strict(*PORTABLE, "--select", path).err
        assert f"{path}: warning: this is" in err and "--target lightweight" in err
        assert strict("-s", TORCH_SCHEMAS, "--select", path) == (0, "", "")


class Adds(torch.nn.Module):
    def forward(self, x):
        return torch.add(x, x, out=x)


@pytest.mark.parametrize("flatbuffer", [False, True])
@pytest.mark.parametrize(
    ("inputs", "problem"),
    [
        ("Tensor self, Tensor other, *, Scalar alpha=1, int later=0", ""),
        ("Tensor self, Tensor other, *, Scalar alpha", "passes 3 arguments and omits 'alpha', which has no default"),
        ("Tensor self, *", "passes 3 arguments, but the schema has 2"),
    ],
)  # fmt: skip
def test_the_count_of_a_lite_models_arguments(tmp_path, inputs, problem, flatbuffer):
    model = lite.export(Adds(), tmp_path / "m.ptl", _use_flatbuffer=flatbuffer)
    schemas = schema_folder(tmp_path, f"- func: add.out({inputs}, Tensor(a!) out) -> Tensor(a!)")
    status, _, err = strict("-s", schemas, "--select", model)
    assert status == bool(problem) and problem in err
    assert ("Adds.forward' calls 'aten::add.out'" in err) == bool(problem)


def test_no_false_alarm_on_a_broad_set_of_models(tmp_path):
    nn, x = torch.nn, torch.ones(2, 4, 8)
    layers = [
        *(nn.LSTM(8, 4), nn.GRU(8, 4), nn.TransformerEncoderLayer(8, 2, 8), nn.GroupNorm(2, 4)),
        *(nn.ConvTranspose1d(4, 2, 3), nn.Upsample(scale_factor=2.0), nn.ReflectionPad1d(1)),
        *(nn.Hardswish(), nn.PReLU(), nn.ELU(), nn.AdaptiveAvgPool1d(2), nn.InstanceNorm1d(4)),
    ]
    cases = [(layer, [x]) for layer in layers] + [
        lite.example(n) for n in ("conv net", "attention")
    ]
    programs = [exported.pte(*case, tmp_path / f"{n}.pte") for n, case in enumerate(cases)]
    scripted = [m for m, _ in cases] + [lite.example(name)[0] for name in lite.MODELS]
    models = [lite.export(module, tmp_path / f"{n}.ptl") for n, module in enumerate(scripted)]
    for flags in ([*PORTABLE, "--select", *programs], ["-s", TORCH_SCHEMAS, "--select", *models]):
        status, _, err = strict(*flags)
        assert status == 0 and "warning" not in err, err
