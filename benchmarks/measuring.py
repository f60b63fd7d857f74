"""Runs and times processes, and prints the results."""

from __future__ import annotations

import hashlib
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from tempfile import TemporaryFile
from typing import NamedTuple, TypeVar

from codegen.resources import installed_package

HERE = Path(__file__).resolve().parent
WORK = HERE.parent / "build" / "bench"
GENERATOR = [sys.executable, "-m", "codegen.gen_unboxing"]
_T = TypeVar("_T")


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float
    output: str


def wheel(name: str) -> Path:
    return installed_package(name) or sys.exit(f"the benchmark needs {name}: run `make bench`")


def progress(text: str) -> None:
    print(f"... {text}", file=sys.stderr, flush=True)


def measure(*words: object, folder: Path | None = None) -> Cost:
    with TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, words)), stdout=output, stderr=output, cwd=folder)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = status
        output.seek(0)
        text = output.read()
    if status:
        sys.exit(f"{' '.join(map(str, words))} failed:\n{text[-3000:]}")
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6, text)


def in_turn(runs: Mapping[str, Callable[[], _T]], rounds: int) -> dict[str, list[_T]]:
    """Runs the contenders alternately, so that noise on the machine affects them equally."""
    results: dict[str, list[_T]] = {name: [] for name in runs}
    for _ in range(rounds):
        for name, run in runs.items():
            results[name].append(run())
    return results


def printed_medians(costs: Iterable[Cost]) -> dict[str, float]:
    """Returns the median for each name, from output lines of the form "NAME NUMBER"."""
    samples: dict[str, list[float]] = {}
    for cost in costs:
        for name, value in re.findall(r"^(.*) ([0-9.e+-]+)$", cost.output, re.MULTILINE):
            samples.setdefault(name, []).append(float(value))
    return {name: median(values) for name, values in samples.items()}


def compile_all(
    sources: Sequence[Path], flags: Sequence[object], jobs: int, reuse: bool = True
) -> list[tuple[Path, Cost]]:
    """Returns each object file and its cost. With `reuse`, both may come from the cache."""
    compiler = measure("g++", "--version").output
    (WORK / "objects").mkdir(parents=True, exist_ok=True)

    def one(source: Path) -> tuple[Path, Cost]:
        texts = [path.read_bytes() for path in (source, *sorted(source.parent.glob("*.h")))]
        key = hashlib.sha256(repr((compiler, flags, texts)).encode()).hexdigest()[:24]
        built, record = WORK / "objects" / f"{key}.o", WORK / "objects" / f"{key}.json"
        if not (reuse and record.exists()):
            progress(f"compiling {source.relative_to(HERE.parent)}")
            record.write_text(json.dumps(measure("g++", *flags, "-c", source, "-o", built)))
        return built, Cost(*json.loads(record.read_text()))

    with ThreadPoolExecutor(jobs) as pool:
        return list(pool.map(one, sources))


def print_table(title: str, rival: str, rows: Iterable[tuple[str, float | None, float]]) -> None:
    """Prints a Markdown table. The ratio is the rival's cost divided by ours."""
    print(f"\n| {title} | {rival} | aten-codegen | ratio |\n|---|--:|--:|--:|")
    for name, theirs, ours in rows:
        rest = (_number(theirs), f"{theirs / ours:.2f}x") if theirs else ("", "")
        print(f"| {name} | {rest[0]} | {_number(ours)} | {rest[1]} |", flush=True)


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
