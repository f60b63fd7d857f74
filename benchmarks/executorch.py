"""Compares the ExecuTorch target with ExecuTorch's generator scripts."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks import lightweight
from benchmarks.executorch_oracle import generator_command
from benchmarks.measuring import (
    GENERATOR,
    HERE,
    WORK,
    in_turn,
    measure,
    print_table,
    progress,
    wheel,
)

ROOT = wheel("executorch")
PORTABLE = ROOT / "kernels" / "portable" / "functions.yaml"
FLAGS = [
    *("-std=c++17", "-Os", "-fno-exceptions", "-fno-rtti", "-DC10_USING_CUSTOM_GENERATED_MACROS"),
    *(f"-I{ROOT}/include", f"-I{ROOT}/include/executorch/runtime/core/portable_type/c10"),
]
THEIRS, OURS = WORK / "executorch-theirs", WORK / "executorch-ours"


def their_chain(*selection: str) -> float:
    shutil.rmtree(THEIRS, ignore_errors=True)
    THEIRS.mkdir(parents=True)
    selector = THEIRS / "selected_operators.yaml"
    listing = [sys.executable, "-m", "executorch.codegen.tools.gen_oplist"]
    first = measure(*listing, f"--output_path={selector}", *selection)
    second = measure(*generator_command(THEIRS, lightweight.SCHEMAS, PORTABLE, selector))
    return first.wall + second.wall


def our_command(*selection: object) -> float:
    shutil.rmtree(OURS, ignore_errors=True)
    flags = ["-s", lightweight.SCHEMAS, "--kernels", PORTABLE, "-d", OURS / "out"]
    return measure(*GENERATOR, *flags, *selection).wall


def object_costs(work: Path) -> tuple[int, int]:
    """Returns the wrappers' size in bytes, and how many allocation functions they reference."""
    source, built = work / "out" / "RegisterCodegenUnboxedKernelsEverything.cpp", work / "all.o"
    measure("g++", *FLAGS, "-c", source, "-o", built)
    symbols = measure("nm", "--undefined-only", "--demangle", built).output.splitlines()
    allocators = [line for line in symbols if "operator new" in line or "alloc" in line]
    return int(measure("size", built).output.splitlines()[1].split()[3]), len(allocators)


def compare(rounds: int) -> None:
    progress("exporting a model for ExecuTorch")
    model = WORK / "model.pte"
    WORK.mkdir(parents=True, exist_ok=True)
    measure(sys.executable, HERE.parent / "examples" / "executorch" / "export.py", model)
    runs: dict[str, Callable[[], float]] = {
        "theirs": partial(their_chain, f"--model_file_path={model}"),
        "ours": partial(our_command, "--select", model),
    }
    theirs, ours = map(median, in_turn(runs, rounds).values())
    progress("compiling the wrappers of all portable operators")
    their_chain(f"--ops_schema_yaml_path={PORTABLE}")
    our_command()
    (their_bytes, their_heap), (our_bytes, our_heap) = object_costs(THEIRS), object_costs(OURS)
    rows: list[lightweight.Row] = [
        ("model to sources, s", theirs, ours),
        ("wrappers of all portable operators at -Os, bytes", their_bytes, our_bytes),
        ("heap functions that they refer to", their_heap if our_heap else None, our_heap),
    ]
    print_table("ExecuTorch", "its scripts", rows)
