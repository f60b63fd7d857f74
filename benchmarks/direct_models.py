"""python -m benchmarks.direct_models small|large PATH: exports a stack of residual layers."""

from __future__ import annotations

import sys
from pathlib import Path

import torch
from executorch.exir import to_edge

# Width and depth. A layer is four calls, so the large model has 2,000 calls and 100 MB of weights.
SIZES = {"small": (8, 8), "large": (224, 500)}


class Layers(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, width: int, depth: int) -> None:
        super().__init__()
        self.layers = torch.nn.ModuleList(torch.nn.Linear(width, width) for _ in range(depth))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        for layer in self.layers:
            x = x - layer(x).relu()
        return x


if __name__ == "__main__":
    width, depth = SIZES[sys.argv[1]]
    torch.manual_seed(0)
    graph = torch.export.export(Layers(width, depth), (torch.ones(1, width),))
    Path(sys.argv[2]).write_bytes(to_edge(graph).to_executorch().buffer)
