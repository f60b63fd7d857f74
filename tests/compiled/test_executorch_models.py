"""Real .pte programs, in a process where only our wrappers are registered."""

import pytest
import torch
from torch import nn

from tests.support import exported, lite
from tests.support.commands import generate, write
from tests.support.toolchain import CPP
from tests.support.wheels import TORCH_SCHEMAS

LIBRARY = torch.library.Library("lab", "DEF")
KERNELS = """
- func: lab::scale.out(Tensor x, float k, *, Tensor(a!) out) -> Tensor(a!)
  type_alias: {F: [Float], D: [Double]}
  dim_order_alias: {Rows: [0, 1]}
  kernels:
    - {arg_meta: {out: [F, Rows], x: [F, Rows]}, kernel_name: lab::scale_float}
    - {arg_meta: {x: [D, Rows], out: [D, Rows]}, kernel_name: lab::scale_double}
- func: lab::signs.out(Tensor x, *, Tensor(a!) p, Tensor(b!) m) -> (Tensor(a!), Tensor(b!))
  type_alias: {F: [Float]}
  dim_order_alias: {Rows: [0, 1]}
  kernels:
    - {arg_meta: {x: [F, Rows], p: [F, Rows], m: [F, Rows]}, kernel_name: lab::signs_float}
- func: lab::relu.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dispatch: {CPU: lab::not_really_relu}
"""
for line in KERNELS.splitlines():
    if line.startswith("- func: "):
        LIBRARY.define(line.partition("::")[2])
for schema, function in {
    "scale(Tensor x, float k) -> Tensor": lambda x, k: x * k,
    "signs(Tensor x) -> (Tensor, Tensor)": lambda x: (x.clone(), -x),
    "relu(Tensor self) -> Tensor": lambda x: x * 7,
}.items():
    LIBRARY.impl(LIBRARY.define(schema), function, "CompositeExplicitAutograd")


class Lists(nn.Module):
    def forward(self, x):
        first, second = x.split([1, 3], dim=1)
        values, indices = torch.cat([second, first, x], 1).max(1)
        return values, indices, x[:, indices % 4], x.topk(2)[0].clamp(max=0.5)


class Custom(nn.Module):
    def forward(self, x, y):
        lab = torch.ops.lab
        return lab.scale(x, 2.0), lab.scale(y, 3.0), *lab.signs(x), lab.relu(x), x.relu()


def example(name):
    torch.manual_seed(0)
    return {
        "conv net": lambda: lite.example("conv net"),
        "transformer": lambda: (
            nn.TransformerEncoderLayer(8, 2, 16, activation="gelu").eval(),
            [torch.randn(5, 2, 8)],
        ),
        "lists": lambda: (Lists(), [torch.randn(3, 4)]),
        "custom": lambda: (Custom(), [torch.randn(2, 3), torch.randn(2, 3).double()]),
    }[name]()


NAMES = ["conv net", "transformer", "lists", "custom"]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    return {name: exported.pte(*example(name), folder / f"{name}.pte") for name in NAMES}


def program_for(tmp_path, *selection):
    kernels = ["--kernels", *exported.WHEEL_KERNELS]
    own = ["--custom-ops", write(tmp_path / "own.yaml", KERNELS)]
    flags = ["-s", TORCH_SCHEMAS, "--target", "executorch", "--strict", *kernels, *own]
    folder = generate(tmp_path / "out", *flags, *(["--select", *selection] if selection else []))
    return exported.runner(folder, CPP / "specialised_kernels.cpp")


@pytest.mark.parametrize("name", NAMES)
def test_model_matches_eager(models, name, tmp_path):
    program = program_for(tmp_path, *models.values())
    exported.assert_runs_as_eager(program, models[name], *example(name))


def test_all_portable_operators_link_and_run(models, tmp_path):
    exported.assert_runs_as_eager(program_for(tmp_path), models["lists"], *example("lists"))


def test_the_load_fails_without_a_needed_operator(models, tmp_path):
    names = set(exported.operators_of(models["conv net"])) - {"aten::addmm.out"}
    program = program_for(tmp_path, *names, models["custom"])
    process = exported.start(program, models["conv net"], example("conv net")[1])
    assert process.returncode == 1 and "load failed: 0x14" in process.stderr
