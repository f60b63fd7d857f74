"""Threads, overlapping arguments and blocks of float16 never change a kernel's result."""

import os
import sys

import pytest
import torch

import codegen
from tests.compiled.custom import memory_checks, memory_kernels
from tests.support import exported
from tests.support.commands import generate, run
from tests.support.environment import QUICK_COMPILER, ROOT, need_program
from tests.support.toolchain import (
    CACHE,
    CPP,
    EXECUTORCH_FLAGS,
    EXECUTORCH_LIBRARIES,
    STRICT,
    link,
    objects,
    sources_in,
)
from tests.support.wheels import TORCH_SCHEMAS


@pytest.mark.parametrize(
    ("target", "compiler", "vectors"),
    [
        # This build has no threads. test_kernel_features.py builds the dispatcher target with them.
        pytest.param("dispatcher", QUICK_COMPILER, None, id="dispatcher"),
        ("stable", "g++", "avx2"),
        ("stable", "clang++", None),
    ],
)
def test_in_pytorch(target, compiler, vectors):
    variables = {"TARGET": target, "CXX": need_program(compiler)}
    variables["ATEN_CODEGEN_CACHE"] = str(CACHE / "load")
    if vectors and torch.backends.cpu.get_cpu_capability() == "AVX512":
        variables["ATEN_CPU_CAPABILITY"] = vectors
    checks = [sys.executable, "-m", "pytest", "-q", memory_checks.__file__]
    run(*checks, cwd=ROOT, env={**os.environ, **variables})


class Axpy(torch.nn.Module):
    def __init__(self, is_shared):
        super().__init__()
        self.is_shared = is_shared

    def forward(self, x):
        y = x + 1
        return torch.ops.memory.axpy(y, y if self.is_shared else x)


def test_overlap_fails_the_call_on_executorch(tmp_path, monkeypatch):
    monkeypatch.setenv("ATEN_CODEGEN_CACHE", str(CACHE / "load"))
    codegen.load("memory", ops=[memory_kernels.axpy], stable=True)
    inputs = [torch.arange(5.0)]
    apart, shared = (exported.pte(Axpy(s), inputs, tmp_path / f"{s}.pte") for s in (False, True))
    flags = ["-s", TORCH_SCHEMAS, "--kernels", *exported.WHEEL_KERNELS]
    flags += ["--custom-ops", memory_kernels.__file__]

    folder = generate(tmp_path / "out", "--target", "executorch", *flags, "--select", apart, shared)
    program = exported.runner(folder)
    exported.assert_runs_as_eager(program, apart, Axpy(False), inputs)
    assert exported.start(program, shared, inputs).returncode > 0

    model = shared.rename(tmp_path / "model.pte")
    folder = generate(tmp_path / "direct", "--target", "direct", *flags, "--select", model)
    sources = [*sources_in(folder), CPP / "run_direct.cpp"]
    built = objects(sources, [*EXECUTORCH_FLAGS, *STRICT], [folder])
    program = link(built, "-lexecutorch_kernels_optimized", *EXECUTORCH_LIBRARIES)
    failed = exported.start(program, model, inputs)
    assert failed.returncode > 0 and "'y' shares memory" in failed.stderr
