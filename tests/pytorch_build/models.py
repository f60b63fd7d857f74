"""The models that the check selects and runs."""

import torch
from torch import nn

from tests.pytorch_build.steps import run


def conv_net():
    layers = [nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2)]
    layers += [nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(32, 5), nn.Softmax(1)]
    return nn.Sequential(*layers).eval()


class ControlFlow(nn.Module):
    """Needs built-ins such as `aten::gt.int`, and takes a branch that depends on the input."""

    def forward(self, x):
        rows = []
        for index in range(x.size(0)):
            if index + 1 > 2 and float(x[index].sum()) > 0:
                rows.append(torch.tanh(x[index]) * index)
            else:
                rows.append(x[index] / x.numel())
        return torch.stack(rows) + len(rows)


class Outside(nn.Module):
    def forward(self, x):
        return torch.cumsum(x, 0)


def save(model, path):
    torch.jit.script(model)._save_for_lite_interpreter(str(path))
    return path


def save_upsampling_without_dead_branches(path):
    model = nn.Upsample(None, (2.0,), "linear", align_corners=False, recompute_scale_factor=True)
    torch.jit.freeze(torch.jit.script(model.eval()))._save_for_lite_interpreter(str(path))


def run_on_device(program, path, example, status=0):
    path.with_suffix(".input").write_bytes(example.numpy().tobytes())
    return run(program, path, path.with_suffix(".input"), *example.shape, status=status)


def difference(program, path, model, example):
    """Returns how far a program's result is from eager PyTorch's."""
    found = torch.tensor(list(map(float, run_on_device(program, path, example).split())))
    expected = model(example).detach()
    return (found.view_as(expected) - expected).abs().max().item()
