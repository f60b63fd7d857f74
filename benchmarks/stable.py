"""Compares the stable target's build time and call overhead with the normal ABI's."""

from __future__ import annotations

import sys
from functools import partial
from tempfile import TemporaryDirectory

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

_CALLS = ("is_same_size", "view.default", "mul.Tensor", "cat.default", "sum.dim_IntList")
_EXAMPLES = {
    "custom_op": "",
    "stable_op": "stable=True, calls=['aten::contiguous', 'aten::new_empty']",
}
# The clock starts after `import torch`, which a caller of `load` has already paid for.
_LOAD = """
import os, sys, time, timeit, torch, codegen
os.chdir(sys.argv[1])
start, cpu = time.perf_counter(), sum(os.times()[:4])
acme = codegen.load("acme", "ops.yaml", "scale.cpp", build_directory=sys.argv[2], {})
print("build, s", time.perf_counter() - start)
print("build, CPU s", sum(os.times()[:4]) - cpu)
x = torch.ones(4)
assert acme.scale(x).tolist() == [2] * 4
print("a call from Python, µs", min(timeit.repeat(lambda: acme.scale(x), number=10_000)) * 100)
"""


def compare(rounds: int) -> None:
    progress("building both examples")
    builds = in_turn({name: partial(_build, name) for name in _EXAMPLES}, max(rounds // 3, 1))
    usual, stable = map(printed_medians, builds.values())
    print_table("the example", "without `stable`", [(n, usual[n], stable[n]) for n in usual])

    times = _call_times(rounds)
    names = [call.removesuffix(".default") for call in _CALLS]
    for rival in ("boxed by hand", "at::_ops"):
        rows = [(name, times[f"{name} {rival}"], times[f"{name} generated"]) for name in names]
        print_table("a call on 4 elements, ns", rival, rows)


def _build(example: str) -> Cost:
    with TemporaryDirectory() as scratch:
        folder = HERE.parent / "examples" / example
        return measure(sys.executable, "-c", _LOAD.format(_EXAMPLES[example]), folder, scratch)


def _call_times(rounds: int) -> dict[str, float]:
    folder, torch = WORK / "stable", wheel("torch")
    measure(*GENERATOR, "--target", "stable", "-d", folder, "--select", *_CALLS)
    flags = ["-std=c++20", "-O2", "-isystem", torch / "include", f"-I{folder}"]
    sources = [HERE / "cpp" / "stable_costs.cpp", HERE / "cpp" / "unboxed_calls.cpp"]
    built = [path for path, _ in compile_all(sources, flags, 2, reuse=False)]
    libraries = [f"-L{torch}/lib", f"-Wl,-rpath,{torch}/lib", "-ltorch_cpu", "-lc10", "-ldl"]
    measure("g++", *built, *libraries, "-o", folder / "costs")
    return printed_medians(measure(folder / "costs") for _ in range(rounds))
