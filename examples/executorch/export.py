"""Saves a small model for ExecuTorch, and prints its output in eager PyTorch."""

import sys
from pathlib import Path

import torch
from executorch.exir import to_edge
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(nn.Conv2d(1, 2, 3), nn.GELU(), nn.Flatten(), nn.Linear(8, 3)).eval()
image = torch.ones(1, 1, 4, 4)
Path(sys.argv[1]).write_bytes(to_edge(torch.export.export(model, (image,))).to_executorch().buffer)
print("eager:", *(f"{value:.4f}" for value in model(image)[0].tolist()))
