"""Compares the direct target with ExecuTorch's interpreter, and times it on a large model."""

from __future__ import annotations

import shutil
import sys
from pathlib import Path
from statistics import median

from benchmarks import lightweight
from benchmarks.executorch import FLAGS, PORTABLE, ROOT
from benchmarks.measuring import (
    GENERATOR,
    HERE,
    WORK,
    Cost,
    measure,
    print_table,
    printed_medians,
    progress,
)

_WHEEL_KERNELS = HERE.parent / "examples" / "executorch" / "wheel_kernels.yaml"
_LIBRARIES = [
    *(f"-L{ROOT}/lib", f"-Wl,-rpath,{ROOT}/lib"),
    *("-lexecutorch_kernels_optimized", "-lexecutorch"),
]


def _generate(name: str) -> tuple[Path, Cost]:
    model, folder = WORK / f"{name}.pte", WORK / f"direct-{name}"
    if not model.exists():
        progress(f"exporting the {name} model")
        WORK.mkdir(parents=True, exist_ok=True)
        measure(sys.executable, "-m", "benchmarks.direct_models", name, model)
    shutil.rmtree(folder, ignore_errors=True)
    flags = ["--target", "direct", "-s", lightweight.SCHEMAS, "--kernels", _WHEEL_KERNELS, PORTABLE]
    return folder, measure(*GENERATOR, *flags, "--select", model, "-d", folder)


def compare(rounds: int) -> None:
    folder, _ = _generate("small")
    sources, program = [*folder.glob("*.cpp"), HERE / "cpp" / "direct_costs.cpp"], folder / "costs"
    measure("g++", *FLAGS, "-O2", f"-I{folder}", *sources, *_LIBRARIES, "-o", program)
    times = printed_medians(measure(program, WORK / "small.pte") for _ in range(rounds))
    rows = [
        (f"{n}, ns", times[f"theirs: {n}"], times[f"ours: {n}"]) for n in ("ready", "inference")
    ]
    print_table("32 calls on tensors of 8 by 8", "interpreter", rows)

    runs = [_generate("large") for _ in range(3)]
    folder = runs[0][0]
    progress("compiling the large model")
    compiles = [
        measure("g++", *FLAGS, "-O2", f"-I{folder}", "-c", source, "-o", source.with_suffix(".o"))
        for source in folder.glob("*.cpp")
    ]
    costs: list[lightweight.Row] = [
        ("generation, s", None, median(cost.wall for _, cost in runs)),
        ("generator's peak memory, MB", None, max(cost.megabytes for _, cost in runs)),
        ("compile at -O2, CPU s", None, sum(cost.cpu for cost in compiles)),
        ("compiler's peak memory, MB", None, max(cost.megabytes for cost in compiles)),
    ]
    print_table("2,000 calls and 100 MB of weights", "", costs)
