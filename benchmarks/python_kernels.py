"""Compares kernels written in Python with the same loops in C++, and with eager ATen."""

import os
from collections.abc import Callable
from functools import partial
from statistics import median
from timeit import timeit
from typing import Annotated, Any

import codegen
from benchmarks.measuring import HERE, WORK, in_turn, print_table, progress
from codegen.torch_access import import_torch

Matrix = Annotated[codegen.Tensor, "float32[rows, cols]"]
SHAPE = 512, 1024
CALLS = 20


@codegen.kernel("bench::scale")
def scale(x: Matrix, k: float, *, out: Matrix) -> None:
    for i in range(x.shape[0]):
        for j in range(x.shape[1]):
            out[i, j] = x[i, j] * k + 1.0


@codegen.kernel("bench::row_sums")
def row_sums(x: Matrix, *, out: Annotated[codegen.Tensor, "float32[rows]"]) -> None:
    for i in range(x.shape[0]):
        total = 0.0
        for j in range(x.shape[1]):
            total += x[i, j]
        out[i] = total


@codegen.kernel("bench::chain")
def chain(x: Matrix, y: Matrix, *, out: Matrix) -> None:
    for i in range(x.shape[0]):
        for j in range(x.shape[1]):
            out[i, j] = max(x[i, j] * 2.0 + y[i, j], 0.0) * y[i, j]


def compare(rounds: int) -> None:
    progress("building the kernels")
    torch = import_torch("the benchmark")
    torch.set_num_threads(1)
    os.environ["ATEN_CODEGEN_CACHE"] = str(WORK / "kernels")
    # One library, so that both sides get the same compiler flags.
    by_hand = HERE / "cpp" / "hand_written_kernels.cpp"
    codegen.load("bench", ops=[scale, row_sums, chain], sources=[by_hand])
    x, y, out, sums = (*(torch.randn(SHAPE) for _ in range(3)), torch.empty(SHAPE[0]))
    ours, theirs = torch.ops.bench, torch.ops.by_hand
    pairs: dict[str, list[Callable[[], Any]]] = {
        "elementwise, against C++": [
            partial(op, x, 3.0, out=out) for op in (theirs.scale.default, ours.scale.out)
        ],
        "row reduction, against C++": [
            partial(op, x, out=sums) for op in (theirs.row_sums.default, ours.row_sums.out)
        ],
        "four fused steps, against eager calls": [
            lambda: (x * 2.0 + y).relu() * y,
            partial(ours.chain.default, x, y),
        ],
    }
    rows = []
    for name, (rival, own) in pairs.items():
        torch.testing.assert_close(rival().clone(), own())
        runs = {side: partial(timeit, f, number=CALLS) for side, f in (("a", rival), ("b", own))}
        first, second = (median(t) / CALLS * 1e6 for t in in_turn(runs, rounds * 5).values())
        rows.append((f"{name}, µs", first, second))
    print_table("Kernels written in Python", "rival", rows)
