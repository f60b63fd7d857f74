"""One small network, quantized and exported as users do it. The files are cached."""

import inspect
import sys
from importlib.metadata import version

import executorch.kernels.quantized  # noqa: F401 (It defines the out variants.)
import torch
from executorch.backends.xnnpack.quantizer import xnnpack_quantizer
from executorch.exir import EdgeCompileConfig, to_edge
from torch import nn

from benchmarks import quantizing
from tests.support.toolchain import cached


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 8, 3, 2, 1), nn.BatchNorm2d(8), nn.ReLU6())
        self.block = nn.Sequential(
            nn.Conv2d(8, 8, 3, 1, 1, groups=8), nn.ReLU(), nn.Conv2d(8, 8, 1)
        )
        self.head = nn.Sequential(
            *(nn.MaxPool2d(2), nn.Conv2d(8, 6, 2), nn.ReLU(), nn.AdaptiveAvgPool2d(1)),
            *(nn.Flatten(), nn.Linear(6, 5)),
        )

    def forward(self, x):
        x = self.stem(x)
        return self.head(x + self.block(x))


def with_pairs(x, is_per_channel):
    quantizer = xnnpack_quantizer.XNNPACKQuantizer()
    quantizer.set_global(xnnpack_quantizer.get_symmetric_quantization_config(is_per_channel))
    program = quantizing.with_pairs(Network().eval(), x, quantizer)
    return to_edge(program, compile_config=EdgeCompileConfig(_check_ir_validity=False))


def for_cortex_m(x, core, is_nhwc):
    x = x if is_nhwc else x.contiguous(memory_format=torch.channels_last)
    return quantizing.for_cortex_m(Network().eval(), x, core, is_nhwc=is_nhwc)


def saved(export, *arguments):
    """Returns the program's path and an input."""
    torch.manual_seed(0)
    x = torch.randn(1, 3, 18, 14)
    sources = [inspect.getsource(each) for each in (sys.modules[__name__], quantizing)]
    key = sources, export.__name__, arguments, version("executorch")
    path = cached(key, ".pte", lambda path: export(x, *arguments).to_executorch().save(str(path)))
    is_last = export is for_cortex_m and not arguments[-1]
    return path, x.contiguous(memory_format=torch.channels_last) if is_last else x
