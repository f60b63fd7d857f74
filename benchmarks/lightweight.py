"""Compares the lightweight target with PyTorch's gen_unboxing.py."""

from __future__ import annotations

import shutil
import sys
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median
from typing import NamedTuple

from benchmarks.measuring import (
    GENERATOR,
    HERE,
    WORK,
    Cost,
    compile_all,
    in_turn,
    measure,
    print_table,
    printed_medians,
    progress,
    wheel,
)

TORCH = wheel("torch")
SCHEMAS = wheel("torchgen") / "packaged" / "ATen"
FLAGS = ["-std=c++20", "-O2", "-fPIC", "-isystem", TORCH / "include"]
LIBRARIES = [f"-L{TORCH}/lib", f"-Wl,-rpath,{TORCH}/lib", "-ltorch_cpu", "-lc10"]
Row = tuple[str, float | None, float]


class Library(NamedTuple):
    path: Path
    cpu: float
    megabytes: float


def folder_of(contender: str) -> Path:
    return WORK / contender / "ATen"


def generate(command: list[str], contender: str, selection: Path | None) -> Cost:
    shutil.rmtree(folder_of(contender), ignore_errors=True)
    listed = ["--TEST_ONLY_op_registration_allowlist_yaml_path", selection] if selection else []
    return measure(*command, "-s", SCHEMAS, "--install_dir", folder_of(contender), *listed)


def generation(reference: Path | None, selection: Path | None, rounds: int) -> list[Row]:
    progress(f"generating {selection.name if selection else 'all operators'}")
    commands = {"ours": GENERATOR}
    if reference:
        commands["reference"] = [sys.executable, str(reference)]
    runs = {name: partial(generate, command, name, selection) for name, command in commands.items()}
    costs = in_turn(runs, rounds)
    times = {name: median(cost.wall for cost in each) for name, each in costs.items()}
    memory = {name: each[0].megabytes for name, each in costs.items()}
    return [
        ("generation, s", times.get("reference"), times["ours"]),
        ("generator's peak memory, MB", memory.get("reference"), memory["ours"]),
    ]


def build(contender: str, jobs: int) -> Library:
    """Builds a contender's library. Only the reference's slow build is cached."""
    folder = folder_of(contender)
    sources = [path for path in sorted(folder.glob("*.cpp")) if "Everything" not in path.name]
    built = compile_all(sources, [*FLAGS, f"-I{folder.parent}"], jobs, contender == "reference")
    path = folder.parent / "ops.so"
    measure("g++", "-shared", "-s", *(file for file, _ in built), *LIBRARIES, "-o", path)
    return Library(path, sum(c.cpu for _, c in built), max(c.megabytes for _, c in built))


def build_rows(theirs: Library | None, ours: Library) -> list[Row]:
    return [
        ("compile, CPU s", theirs.cpu if theirs else None, ours.cpu),
        ("compiler's peak memory, MB", theirs.megabytes if theirs else None, ours.megabytes),
        (
            "stripped library, KB",
            theirs.path.stat().st_size / 1e3 if theirs else None,
            ours.path.stat().st_size / 1e3,
        ),
    ]


def compare(reference: Path | None, selection: Path, rounds: int, jobs: int) -> None:
    rows = generation(reference, selection, rounds)
    if reference is None:
        print_table(selection.name, "reference", rows + build_rows(None, build("ours", jobs)))
        return
    theirs, ours = build("reference", jobs), build("ours", jobs)
    ((driver, _),) = compile_all([HERE / "cpp" / "lite_costs.cpp"], FLAGS, 1)
    program = WORK / "lite_costs"
    measure("g++", driver, *LIBRARIES, "-ldl", "-o", program)
    progress("loading and calling")
    loads = {str(lib.path): partial(measure, program, "load", lib.path) for lib in (theirs, ours)}
    their_load, our_load = (printed_medians(c)["load"] for c in in_turn(loads, 3 * rounds).values())
    rows += [*build_rows(theirs, ours), ("load and register, ms", their_load, our_load)]
    print_table(selection.name, "reference", rows)
    times = printed_medians(
        measure(program, "calls", theirs.path, ours.path) for _ in range(rounds)
    )
    # Contender 2 is our library, which has times only for the selected operators.
    names = [key[2:] for key in times if key.startswith("2 ")]
    for rival, number in (("reference", 1), ("libtorch's boxed path", 0)):
        pairs = [(name, times[f"{number} {name}"], times[f"2 {name}"]) for name in names]
        if pairs:
            _, rivals, own = zip(*pairs, strict=True)
            mean = ("geometric mean", geometric_mean(rivals), geometric_mean(own))
            print_table("a call to an idle kernel, ns", rival, [*pairs, mean])


def all_operators(reference: Path | None, rounds: int, jobs: int) -> None:
    rows = generation(reference, None, rounds)
    print_table("all operators", "reference", rows + build_rows(None, build("ours", jobs)))
