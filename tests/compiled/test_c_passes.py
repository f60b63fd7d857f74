"""Each pass of the C target has its effect, and keeps the values."""

import re

import pytest
import torch
from torch import nn

from tests.support import programs
from tests.support.c_models import CModel, assert_outputs
from tests.support.programs import Case
from tests.support.random_networks import Step

IMAGE = (1, 16, 12, 12)
IMAGE_BYTES = 4 * 16 * 12 * 12


def layers():
    def convolution(size=3, **options):
        return nn.Conv2d(16, 16, size, padding=size // 2, **options)

    def norm(variance=0.7):
        layer = nn.BatchNorm2d(16)
        layer.running_var[3], layer.running_mean[5] = variance, 2
        return layer

    methods = {
        "folded": nn.Sequential(convolution(), norm(), nn.ReLU6()),
        "scale_of_nan": nn.Sequential(convolution(), norm(-1.0)),
        "norm_after_relu": nn.Sequential(convolution(), nn.ReLU(), norm()),
        "two_norms": nn.Sequential(convolution(), norm(), norm(3.0)),
        "widened": Step(lambda x, f: f(x).double(), convolution(1)),
        "with_itself": Step(lambda x: (mask := x > 0) ^ mask),
        "residual": Step(lambda x, f, g: (g(f(x)) + x).relu(), convolution(), convolution(1)),
        "swish": Step(lambda x, f: (y := f(x)) * y.sigmoid(), convolution(1)),
        "used_twice": Step(lambda x, f: ((y := f(x)).relu(), y.sum()), convolution(1)),
        "chain": Step(lambda x: ((x * 2 - 1).abs().sqrt() > 1).transpose(1, 3).contiguous()),
        "pooled": nn.Sequential(nn.MaxPool2d(2), nn.Tanh()),
    }
    return Case(methods, [(name, [torch.randn(IMAGE)]) for name in methods])


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("layers")
    path, case = programs.saved(layers, folder)
    return CModel(path, folder / "out"), case


def calls_of(model, method):
    """Returns the title, the function and the arguments of each layer of a method."""
    body = model.code.partition(f"int layers_{method}(")[2].partition("\n}")[0]
    return re.findall(r"// \d+: (.*?):.*\n  (\w+)\((.*)\);", body)


def test_the_values_agree(compiled):
    model, case = compiled
    for (name, inputs), result in zip(case.runs, model.run(case.runs), strict=True):
        expected = case.methods[name].eval()(*inputs)
        assert_outputs(result, expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("method", "titles"),
    [
        ("folded", ["convolution + batch_norm + hardtanh"]),
        ("residual", ["convolution", "convolution + add + relu"]),
        ("swish", ["convolution + sigmoid + mul"]),
        ("used_twice", ["convolution", "relu", "sum"]),
        ("chain", ["mul + sub + abs + sqrt + gt + permute"]),
        ("widened", ["convolution", "to_dim_order"]),
        ("pooled", ["max_pool2d + tanh"]),
    ],
)
def test_fusion(method, titles, compiled):
    assert [title for title, _, _ in calls_of(compiled[0], method)] == titles


@pytest.mark.parametrize(
    ("method", "arrays"), [("folded", 2), ("scale_of_nan", 4), ("norm_after_relu", 4)]
)
def test_a_batch_norm_goes_into_the_weights_only_if_that_is_exact(method, arrays, compiled):
    ((_, _, arguments),) = calls_of(compiled[0], method)
    assert arguments.count("layers_weight_") == arrays


def stack():
    first = nn.Conv2d(1, 16, 3, padding=1)
    pairs = [(nn.Conv2d(16, 16, 3, 1, 1, groups=16), nn.Conv2d(16, 16, 1)) for _ in range(4)]
    network = nn.Sequential(first, *(each for pair in pairs for each in pair), nn.MaxPool2d(12))
    return programs.forward(network, [torch.randn(1, 1, 12, 12)])


def test_layers_share_code_and_write_over_their_input(tmp_path):
    path, case = programs.saved(stack, tmp_path)
    model = CModel(path, tmp_path / "out")
    assert len(model.layers) == 10 and model.code.count("\nPY_LAYER ") == 4
    assert model.arena_bytes < 1.5 * IMAGE_BYTES
    assert_outputs(model.run(case.runs)[0], case.methods["forward"](*case.runs[0][1]))
