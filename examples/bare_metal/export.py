"""Saves a small keyword-spotting network with random weights, and prints its scores in PyTorch."""

import sys
from pathlib import Path

import torch
from executorch.exir import to_edge
from torch import nn

torch.manual_seed(0)
network = nn.Sequential(
    *(nn.Conv2d(1, 16, (10, 4), stride=2, padding=(5, 1)), nn.BatchNorm2d(16), nn.ReLU()),
    *(nn.Conv2d(16, 16, 3, padding=1, groups=16), nn.Conv2d(16, 24, 1), nn.ReLU()),
    *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(24, 4), nn.Softmax(-1)),
).eval()
frames = [(torch.arange(490) * (n + 1) % 23 * 4.0 * n).reshape(1, 1, 49, 10) for n in range(3)]
program = to_edge(torch.export.export(network, (frames[0],))).to_executorch()
Path(sys.argv[1]).write_bytes(program.buffer)
for n, frame in enumerate(frames):
    print(f"eager {n}:", *(f"{int(score * 9999):04}" for score in network(frame)[0].tolist()))
