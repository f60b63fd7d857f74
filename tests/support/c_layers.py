"""Compares what each layer of a generated model writes with the program's run in Python."""

import numpy as np

from codegen.diagnostics import Report
from codegen.kernels.dtypes import dtype_of
from codegen.options import Options
from codegen.targets.executorch.c.compiling import CompiledModel
from codegen.targets.executorch.c.index import CIndex
from codegen.targets.executorch.c.names import GlobalNames
from codegen.targets.executorch.c.preparing import prepare
from tests.support.c_models import as_bytes, assert_outputs
from tests.support.replay import program_in, replayed


def layer_results(path):
    """Yields each layer's number, a window that it writes, and the tensor's offset in the arena."""
    index = CIndex(Options("c"), Report())
    model = CompiledModel(
        "m", "m", prepare(program_in(path), index.schema), index, True, GlobalNames([])
    )
    _, layers, memory = model.lowered[0]
    for number, layer in enumerate(layers.values()):
        # A pad first fills all of its result with a number, and then writes the inside.
        for window in layer.written if layer.read else ():
            buffer, offset = memory.places[window.tensor]
            yield number, window, model.arena.offsets[buffer] + offset


def elements(data, window, offset):
    size = window.tensor.element_size
    strides = [stride * size for stride in window.strides]
    return np.ndarray(window.sizes, dtype_of(window), data, offset + window.offset * size, strides)


def assert_layers_equal(model, path, runs, compilers):
    """Tensors that have lost channels are compared only through the layers after them."""
    written, expected = list(layer_results(path)), [replayed(path, inputs) for inputs in runs]
    for compiler in compilers:
        results = model.run([("forward", inputs) for inputs in runs], compiler, traces=True)
        for index, (result, (outputs, values)) in enumerate(zip(results, expected, strict=True)):
            for number, window, offset in written:
                tensor, whole = window.tensor, values.get(window.tensor.name)
                if whole is not None and whole.shape == tensor.sizes:
                    offset += (index * len(model.layers) + number) * model.arena_bytes
                    np.testing.assert_array_equal(
                        elements(model.arenas, window, offset),
                        elements(as_bytes(whole, tensor.dim_order), window, 0),
                        f"layer {number + 1}, {model.layers[number]}, run {index}, {compiler[:5]}",
                    )
            assert_outputs(result, outputs, rtol=0, atol=0)
