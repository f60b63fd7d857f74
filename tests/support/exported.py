"""Exports ExecuTorch programs, and reads them back with ExecuTorch's own code."""

from functools import cache
from pathlib import Path

import torch
from executorch.exir import EdgeCompileConfig, to_edge_transform_and_lower
from executorch.exir._serialize._program import deserialize_pte_binary
from torch._export import utils as export_utils

from tests.support.commands import run
from tests.support.environment import ROOT
from tests.support.toolchain import (
    CPP,
    EXECUTORCH_FLAGS,
    EXECUTORCH_LIBRARIES,
    STRICT,
    link,
    objects,
    sources_in,
)
from tests.support.wheels import PORTABLE_KERNELS

WHEEL_KERNELS = [ROOT / "examples" / "executorch" / "wheel_kernels.yaml", PORTABLE_KERNELS]

# An export calls this a hundred times, to look up every composite operator. Once is enough here,
# because a model has already looked up the operators that it calls.
export_utils._materialize_cpp_cia_ops = cache(export_utils._materialize_cpp_cia_ops)


def pte(module, inputs, path, delegate=False, **options):
    partitioners = None
    if delegate:
        from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner

        partitioners = [XnnpackPartitioner()]
    program = torch.export.export(module.eval(), tuple(inputs), **options)
    config = EdgeCompileConfig(_check_ir_validity=False)
    edge = to_edge_transform_and_lower(program, partitioner=partitioners, compile_config=config)
    path.write_bytes(edge.to_executorch().buffer)
    return path


def operators_of(path):
    plans = deserialize_pte_binary(path.read_bytes()).program.execution_plan
    return sorted({f"{op.name}.{op.overload}".rstrip(".") for p in plans for op in p.operators})


def runner(folder, *kernel_sources):
    """Builds a program that runs a .pte with only the wrappers in `folder` registered."""
    example = ROOT / "examples" / "executorch"
    sources = [CPP / "run_pte.cpp", example / "only_our_wrappers.cpp", *kernel_sources]
    flags = [*EXECUTORCH_FLAGS, *STRICT, "-Wno-deprecated-declarations"]  # For its module.h.
    built = objects([*sources_in(folder), *sources], flags, [folder])
    return link(built, "-lexecutorch_kernels_optimized", *EXECUTORCH_LIBRARIES, "-ldl")


def start(program, model, inputs):
    for index, tensor in enumerate(inputs):
        Path(f"{model}.in{index}").write_bytes(tensor.contiguous().numpy().tobytes())
    return run(program, model, check=False)


def assert_runs_as_eager(program, model, module, inputs):
    process = start(program, model, inputs)
    assert process.returncode == 0, process.stderr
    expected = module(*inputs)
    for index, tensor in enumerate(expected if isinstance(expected, tuple) else [expected]):
        data = bytearray(Path(f"{model}.out{index}").read_bytes())
        torch.testing.assert_close(torch.frombuffer(data, dtype=tensor.dtype), tensor.flatten())
