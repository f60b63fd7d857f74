"""python -m benchmarks.tiny_networks FOLDER: exports the four networks of MLPerf Tiny.

They have random weights. Each gets a folder with its programs, an input and the expected output.
NAME_int8 has the same for ExecuTorch's Cortex-M backend.
"""

from __future__ import annotations

import sys
from itertools import pairwise
from pathlib import Path

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge_transform_and_lower
from torch import nn

from benchmarks.quantizing import for_cortex_m

Size = int | tuple[int, int]


def _block(first: nn.Module, norm: nn.Module) -> nn.Sequential:
    return nn.Sequential(first, norm, nn.ReLU())


def _convolution(inputs: int, outputs: int, *shape: Size, groups: int = 1) -> nn.Sequential:
    return _block(nn.Conv2d(inputs, outputs, *shape, groups=groups), nn.BatchNorm2d(outputs))


def _separable(inputs: int, outputs: int, stride: int) -> nn.Sequential:
    depthwise = _convolution(inputs, inputs, 3, stride, 1, groups=inputs)
    return nn.Sequential(depthwise, _convolution(inputs, outputs, 1))


def _classifier(body: list[nn.Module], image: Size, features: int, classes: int) -> nn.Sequential:
    head = nn.AvgPool2d(image), nn.Flatten(), nn.Linear(features, classes), nn.Softmax(1)
    return nn.Sequential(*body, *head)


class _Stage(nn.Module):  # type: ignore[misc]
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.first = _convolution(inputs, outputs, 3, stride, 1)
        self.second = _convolution(outputs, outputs, 3, 1, 1)[:2]
        self.shortcut = nn.Identity() if stride == 1 else nn.Conv2d(inputs, outputs, 1, stride)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return (self.second(self.first(x)) + self.shortcut(x)).relu()


def networks() -> dict[str, tuple[nn.Module, tuple[int, ...]]]:
    """Returns each network with the shape of its input."""
    kws = [_convolution(1, 64, (10, 4), 2, (5, 1)), *(_separable(64, 64, 1) for _ in range(4))]
    resnet = [_convolution(3, 16, 3, 1, 1), _Stage(16, 16), _Stage(16, 32), _Stage(32, 64)]
    widths = [8, 16, 32, 32, 64, 64, *[128] * 6, 256, 256]
    vww = [_separable(a, b, 2 if 16 <= a < b else 1) for a, b in pairwise(widths)]
    sizes = [640, *[128] * 4, 8, *[128] * 4]
    encoder = [_block(nn.Linear(a, b), nn.BatchNorm1d(b)) for a, b in pairwise(sizes)]
    return {
        "kws": (_classifier(kws, (25, 5), 64, 12), (1, 1, 49, 10)),
        "resnet8": (_classifier(resnet, 8, 64, 10), (1, 3, 32, 32)),
        "vww": (_classifier([_convolution(3, 8, 3, 2, 1), *vww], 3, 256, 2), (1, 3, 96, 96)),
        "ad": (nn.Sequential(*encoder, nn.Linear(128, 640)), (1, 640)),
    }


def export(network: nn.Module, shape: tuple[int, ...], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for _ in range(30):  # With trained statistics, the output depends on the input.
        network(torch.randn(8, *shape[1:]))
    x = torch.randn(shape)
    graph = torch.export.export(network.eval(), (x,))
    for name, partitioners in (("net", None), ("xnnpack", [XnnpackPartitioner()])):
        program = to_edge_transform_and_lower(graph, partitioner=partitioners).to_executorch()
        (folder / f"{name}.pte").write_bytes(program.buffer)
    torch.onnx.export(network, (x,), folder / "net.onnx", dynamo=False)
    x.numpy().tofile(folder / "input")
    network(x).numpy().tofile(folder / "expected")


def export_int8(network: nn.Module, shape: tuple[int, ...], folder: Path) -> None:
    """Only `vww` takes and returns int8, as from a camera. Its float input would fill the RAM."""
    folder.mkdir(exist_ok=True)
    is_an_image, has_int8_ports = len(shape) == 4, folder.name.startswith("vww")
    x = torch.randn(shape)
    x = x.to(memory_format=torch.channels_last) if is_an_image else x
    edge = for_cortex_m(network, x, has_int8_ports=has_int8_ports)
    x = torch.randint_like(x, -128, 128, dtype=torch.int8) if has_int8_ports else x
    edge.exported_program().module()(x).numpy().tofile(folder / "expected")
    (x.permute(0, 2, 3, 1) if is_an_image else x).numpy().tofile(folder / "input")
    (folder / "net.pte").write_bytes(edge.to_executorch().buffer)


if __name__ == "__main__":
    torch.manual_seed(0)
    with torch.no_grad():
        found = networks()
        for name, (network, shape) in found.items():
            export(network, shape, Path(sys.argv[1]) / name)
        for name, (network, shape) in found.items():
            export_int8(network, shape, Path(sys.argv[1]) / f"{name}_int8")
