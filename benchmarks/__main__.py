"""Runs the benchmarks: python -m benchmarks --reference gen_unboxing.py --selections LIST..."""

from __future__ import annotations

from argparse import ArgumentParser
from compileall import compile_dir
from pathlib import Path

from benchmarks import c_target, direct, executorch, int8, lightweight, python_kernels, stable
from benchmarks.measuring import HERE, progress, wheel

PARTS = (
    "selections",
    "all-operators",
    "executorch",
    "direct",
    "c",
    "int8",
    "kernels",
    "model-kernels",
    "stable",
)


def main() -> None:
    parser = ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("--reference", type=Path, help="PyTorch's tools/jit/gen_unboxing.py")
    parser.add_argument("--selections", type=Path, nargs="+", default=[], help="YAML lists")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--rounds", type=int, default=9, help="runs behind each median")
    parser.add_argument("--jobs", type=int, default=2, help="compilers at once")
    arguments = parser.parse_args()
    # Compile the bytecode, as a normal pip install does. The Makefile installs with --no-compile.
    for package in (HERE.parent / "codegen", wheel("yaml")):
        compile_dir(str(package), quiet=1)
    reference, parts = arguments.reference, arguments.only
    if reference and not reference.is_file():
        parser.error(f"--reference must name PyTorch's gen_unboxing.py; {reference} is not a file")
    if not reference and {"selections", "all-operators"} & set(parts):
        progress(
            "measuring the lightweight target alone. To compare it with PyTorch's generator, run "
            "`make bench REFERENCE=path/to/pytorch/tools/jit/gen_unboxing.py`"
        )
    if "selections" in parts:
        for selection in arguments.selections:
            lightweight.compare(reference, selection, arguments.rounds, arguments.jobs)
    if "all-operators" in parts:
        lightweight.all_operators(reference, arguments.rounds, arguments.jobs)
    if "executorch" in parts:
        executorch.compare(arguments.rounds)
    if "direct" in parts:
        direct.compare(arguments.rounds)
    if "c" in parts:
        c_target.compare(arguments.rounds)
    if "int8" in parts:
        int8.measure_all()
    if "kernels" in parts:
        python_kernels.compare(arguments.rounds)
    if "model-kernels" in parts:
        from benchmarks import model_kernels  # It needs numba.

        model_kernels.compare(arguments.rounds)
    if "stable" in parts:
        stable.compare(arguments.rounds)


if __name__ == "__main__":
    main()
