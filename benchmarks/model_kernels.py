"""Compares the kernels of fast_kernels.py with eager ATen and numba, and on two threads."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable, Sequence
from functools import partial
from statistics import geometric_mean, median
from timeit import timeit
from typing import Any, NamedTuple

import codegen
from benchmarks import fast_kernels, numba_kernels
from benchmarks.measuring import WORK, in_turn, print_table, progress
from codegen.lang.kernels import PythonKernel
from codegen.torch_access import import_torch

ROWS, LARGE_ROWS, COLUMNS, HEADS = 512, 2048, 1024, 8
CALLS = 20
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # Option numbers of glibc's mallopt.

Call = Callable[[], Any]
Pairs = dict[str, tuple[Call, Call]]  # A rival's call and ours, by name.


class Case(NamedTuple):
    inputs: tuple[Any, ...]
    eager: Call


def _cases(torch: Any, rows: int) -> dict[str, Case]:
    functional = torch.nn.functional
    x, weight, bias = torch.randn(rows, COLUMNS), torch.randn(COLUMNS), torch.randn(COLUMNS)
    heads, angles = x.view(rows, HEADS, -1), torch.randn(rows, COLUMNS // HEADS // 2)
    cos, sin = angles.cos(), angles.sin()
    matrix = torch.randint(-128, 128, (4 * rows, 2048), dtype=torch.int8)
    scales, vector = torch.rand(4 * rows) / 100, torch.randn(2048)

    def rotary() -> Any:
        (a, b), c, s = heads.chunk(2, -1), cos[:, None], sin[:, None]
        return torch.cat([a * c - b * s, b * c + a * s], -1)

    gate, value = x.chunk(2, -1)
    return {
        "softmax": Case((x,), lambda: x.softmax(-1)),
        "layer_norm": Case(
            (x, weight, bias), lambda: functional.layer_norm(x, [COLUMNS], weight, bias)
        ),
        "silu_and_mul": Case((x,), lambda: functional.silu(gate) * value),
        "rotary": Case((heads, cos, sin), rotary),
        "int8_matvec": Case(
            (matrix, scales, vector), partial(torch.mv, matrix * scales[:, None], vector)
        ),
    }


def _microseconds(torch: Any, calls: Sequence[tuple[int, Call]], rounds: int) -> list[float]:
    """Returns the median time of each (number of threads, call) pair."""

    def timed(threads: int, call: Call) -> float:
        torch.set_num_threads(threads)
        call()
        return timeit(call, number=CALLS)

    runs = {str(index): partial(timed, *each) for index, each in enumerate(calls)}
    return [median(times) / CALLS * 1e6 for times in in_turn(runs, rounds * 5).values()]


def _print_pairs(torch: Any, title: str, rival: str, pairs: Pairs, rounds: int) -> None:
    rows = []
    for name, (theirs, own) in pairs.items():
        torch.testing.assert_close(own(), theirs())
        first, second = _microseconds(torch, [(1, theirs), (1, own)], rounds)
        rows.append((name, first, second))
    print_table(title, rival, rows)


def _optional_bias(torch: Any, ours: Any) -> Pairs:
    x, bias = torch.randn(ROWS, COLUMNS), torch.randn(COLUMNS // 2)
    optional = partial(ours.gate_with_optional_bias, x)
    return {
        "given": (partial(ours.gate_with_bias, x, bias), partial(optional, bias)),
        "None": (partial(ours.gate, x), partial(optional, None)),
    }


def _float16(torch: Any, ours: Any) -> Pairs:
    x, weight = torch.randn(ROWS, COLUMNS), torch.randn(COLUMNS).half()
    halves = x.half()
    norm = partial(torch.nn.functional.rms_norm, halves, [COLUMNS], weight, 1e-5)
    return {
        "from float32": (x.half, partial(ours.to_half, x)),
        "to float32": (halves.float, partial(ours.from_half, halves)),
        "RMS norm": (norm, partial(ours.half_rms_norm, halves, weight)),
    }


def compare(rounds: int) -> None:
    progress("building the kernels of language models")
    torch = import_torch("the benchmark")
    # Make malloc keep freed memory, so that eager mode's temporaries cause no page faults.
    for option in (_TRIM_THRESHOLD, _MMAP_THRESHOLD):
        ctypes.CDLL(None).mallopt(option, 2**25 if option == _MMAP_THRESHOLD else 2**30)
    os.environ["ATEN_CODEGEN_CACHE"] = str(WORK / "kernels")
    kernels = [each for each in vars(fast_kernels).values() if isinstance(each, PythonKernel)]
    ours = codegen.load("fast", ops=kernels)

    times = {}
    for name, (inputs, eager) in _cases(torch, ROWS).items():
        own, out = partial(getattr(ours, name), *inputs), torch.empty_like(eager())
        jitted = partial(getattr(numba_kernels, name), *(t.numpy() for t in (*inputs, out)))
        jitted()
        for result in (own(), out):
            torch.testing.assert_close(result, eager(), rtol=1e-4, atol=1e-3)
        # numba writes into an existing array, so it is compared with our out variant.
        calls: list[Call] = [eager, own, jitted, partial(own, out=out)]
        times[name] = _microseconds(torch, [(1, each) for each in calls], rounds)
    times["geometric mean"] = list(map(geometric_mean, zip(*times.values(), strict=True)))
    print_table("a new result, µs", "ATen", [(n, t[0], t[1]) for n, t in times.items()])
    print_table("into `out`, µs", "numba", [(n, t[2], t[3]) for n, t in times.items()])
    _print_pairs(torch, "an optional bias, µs", "no test", _optional_bias(torch, ours), rounds)
    _print_pairs(torch, "float16, µs", "ATen", _float16(torch, ours), rounds)

    rows = []
    for name, (inputs, _) in _cases(torch, LARGE_ROWS).items():
        own = partial(getattr(ours, name), *inputs)
        one, two = _microseconds(torch, [(1, own), (2, own)], rounds)
        rows.append((name, one, two))
    mean = geometric_mean(row[1] for row in rows), geometric_mean(row[2] for row in rows)
    print_table("two threads, µs", "one thread", [*rows, ("geometric mean", *mean)])
