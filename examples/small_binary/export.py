"""Saves a small model for ExecuTorch, and prints its output in eager PyTorch."""

import sys
from pathlib import Path

import torch
from executorch.exir import to_edge


class Model(torch.nn.Module):
    def forward(self, x):
        return torch.tanh(torch.relu(x) * x + x)


x = torch.tensor([-1.0, 0.5, 1.0])
Path(sys.argv[1]).write_bytes(to_edge(torch.export.export(Model(), (x,))).to_executorch().buffer)
print("eager:", *(f"{value:.4f}" for value in Model()(x).tolist()))
