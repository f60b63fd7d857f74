"""Exports models for the lite interpreter, and runs them on generated wrappers."""

import torch
from torch import nn

from tests.support.commands import run
from tests.support.toolchain import torch_program


def export(module, path, **options):
    torch.jit.script(module.eval())._save_for_lite_interpreter(str(path), **options)
    return path


def run_model(library, model, inputs, check=True):
    """Returns the model's result, or the finished process if `check` is false."""
    given, result = model.with_suffix(".in"), model.with_suffix(".out")
    torch.save(tuple(inputs), given)
    process = run(torch_program("run_lite_model.cpp"), library, model, given, result, check=check)
    return torch.load(result, weights_only=False) if check else process


class ConvNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(
            nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(inplace=True), nn.MaxPool2d(2)
        )
        self.head = nn.Linear(36, 5)

    def forward(self, x):
        return self.head(self.features(x).flatten(1)).softmax(-1)


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.project = nn.Linear(8, 24)
        self.norm = nn.LayerNorm(8)

    def forward(self, x):
        q, k, v = self.project(x).split(8, dim=-1)
        by_hand = (q @ k.transpose(1, 2) / 3).softmax(-1) @ v
        fused = nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        return self.norm(torch.cat([by_hand, fused], 1))


class OmittedDefaults(nn.Module):
    def forward(self, x, weight):
        y = torch.conv2d(x, weight)
        pooled = torch.max_pool2d(y, [2, 2])
        loss = torch.ops.aten.mse_loss(y, torch.zeros(y.size()))
        return torch._C._nn.gelu(pooled).sum(), loss, y[:, :, 1:][y.argmax().view(1) * 0]


class OutCalls(nn.Module):
    def forward(self, x):
        total, values = torch.zeros(x.size()), torch.zeros([2])
        indices = torch.zeros([2], dtype=torch.long)
        torch.add(x, x, out=total)
        torch.ops.aten.max(total, 1, max=values, max_values=indices)
        return total, values, indices


MODELS = {
    "conv net": (ConvNet, [(2, 3, 8, 8)]),
    "attention": (Attention, [(2, 5, 8)]),
    "omitted defaults": (OmittedDefaults, [(1, 3, 8, 8), (4, 3, 3, 3)]),
    "out calls": (OutCalls, [(2, 3)]),
}


def example(name):
    torch.manual_seed(0)
    make, shapes = MODELS[name]
    return make().eval(), [torch.randn(shape) for shape in shapes]
