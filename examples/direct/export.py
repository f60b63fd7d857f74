"""Saves a small model with weights, and prints its output in eager PyTorch."""

import sys
from pathlib import Path

import torch
from executorch.exir import to_edge


class Gate(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.tensor([0.5, -1.5, 2.0]))
        self.bias = torch.nn.Parameter(torch.tensor([0.75, 1.0, -0.25]))

    def forward(self, x):
        return torch.tanh(torch.relu(x * self.weight + self.bias))


x = torch.tensor([-1.0, 0.5, 1.0])
Path(sys.argv[1]).write_bytes(to_edge(torch.export.export(Gate(), (x,))).to_executorch().buffer)
print("eager:", *(f"{value:.4f}" for value in Gate()(x).tolist()))
