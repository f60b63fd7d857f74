"""Saves a small model for the lite interpreter, and prints its output in eager PyTorch."""

import sys

import torch
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(nn.Conv2d(1, 2, 3), nn.ReLU(), nn.Flatten(), nn.Linear(8, 3)).eval()
torch.jit.script(model)._save_for_lite_interpreter(sys.argv[1])
print("eager:", *(f"{value:.4f}" for value in model(torch.ones(1, 1, 4, 4))[0].tolist()))
