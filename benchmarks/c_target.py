"""Compares the C target with emx-onnx-cgen on a Cortex-M4, and with ExecuTorch on the host."""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median
from typing import cast

import numpy as np

from benchmarks.executorch import FLAGS, ROOT
from benchmarks.measuring import (
    HERE,
    WORK,
    in_turn,
    measure,
    print_table,
    printed_medians,
    progress,
)
from codegen.diagnostics import InputError
from codegen.measure.cpus import HOST, M4, Cpu
from codegen.measure.facts import Measurement
from codegen.measure.harness import Entry, Harness, Port
from codegen.measure.sizes import sizes_of
from codegen.measure.tools import require_tools

NETWORKS = [WORK / "tiny" / name for name in ("kws", "resnet8", "vww", "ad")]
_WHEEL_LIBRARIES = [
    *(f"-L{ROOT}/lib", f"-Wl,-rpath,{ROOT}/lib", "-Wl,--no-as-needed", "-lexecutorch"),
    *(f"-lexecutorch_{each}" for each in ("kernels_optimized", "backend_xnnpack", "threadpool")),
]


def export_networks() -> None:
    if not (WORK / "tiny" / "ad_int8" / "net.pte").exists():
        progress("exporting the tiny networks")
        measure(sys.executable, "-m", "benchmarks.tiny_networks", WORK / "tiny")


def has_board_tools() -> bool:
    try:
        require_tools(M4)
    except InputError as error:
        progress(f"skipping the Cortex-M boards: {error}")
        return False
    return True


def measured(network: Path, cpu: Cpu, *flags: str) -> Measurement:
    """Runs `aten-codegen measure`, and exits unless the output is the expected one."""
    progress(f"measuring {network.name} on the {cpu.name} {' '.join(flags)}")
    words = [sys.executable, "-m", "codegen", "measure", "net.pte", "--cpu", cpu.name, "--json"]
    words += ["--input", "input", "--expected", "expected", *flags]
    process = subprocess.run(words, cwd=network, capture_output=True, text=True)
    if process.returncode:
        sys.exit(f"{network.name}: {process.stderr}")
    return cast(Measurement, json.loads(process.stdout))


def compare(rounds: int) -> None:
    export_networks()
    if has_board_tools():
        _compare_on_the_m4()
    _compare_on_the_host(rounds)


def _require_expected(network: Path, rival: object, output: bytes) -> None:
    expected = np.fromfile(network / "expected", "float32")
    if not np.allclose(np.frombuffer(output, "float32"), expected, rtol=1e-3, atol=1e-5):
        sys.exit(f"{network.name}: the output of {rival} is wrong")


def _with_emx(network: Path) -> tuple[int, int, int]:
    """Returns its instructions, flash and RAM, in the programs that `measure` would build."""
    folder = network / "emx"
    folder.mkdir(exist_ok=True)
    shutil.copy(HERE / "cpp" / "emx_as_net.h", folder / "net.h")
    in_one_file = ("--large-temp-threshold", 0, "--large-weight-threshold", 0)
    tool = Path(sys.executable).with_name("emx-onnx-cgen")
    measure(
        tool, "compile", network / "net.onnx", folder / "emx.c", "--model-name=emx", *in_one_file
    )
    given, size = (network / "input").read_bytes(), (network / "expected").stat().st_size
    ports = Port("input_0", True, len(given)), Port("output_0", False, size)
    entry = Entry("net.h", "net_init", "net_forward", len(given) + size, ports)
    flags = "-O3", f"-DINPUT_BYTES={len(given)}", "-DWATCHED_STACK_BYTES=0x300000"
    harness = Harness(M4, flags, folder, entry)
    objects = harness.objects([folder / "emx.c"])
    app, timed = harness.link("app", objects), harness.link("timed", objects)
    (run,), (flash, statics) = harness.run(app, [given]), sizes_of(M4, [app])
    _require_expected(network, tool.name, *run.outputs)
    return harness.run(timed, [given])[0].times[0], flash, statics + run.stack


def _compare_on_the_m4() -> None:
    rows: list[tuple[str, float | None, float]] = []
    for network in NETWORKS:
        (instructions, flash, ram), name = _with_emx(network), network.name
        fast, small = (measured(network, M4, level) for level in ("-O2", "-Os"))
        for level, ours in (("-O2", fast["instructions"]), ("-Os", small["instructions"])):
            assert ours is not None
            rows.append(
                (f"{name}, million instructions at {level}", instructions / 1e6, ours / 1e6)
            )
        rows.append((f"{name}, flash at -Os, bytes", flash, small["flash"]))
        rows.append((f"{name}, RAM with the stack, bytes", ram, max(fast["ram"], small["ram"])))
    print_table("Cortex-M4", "emx-onnx-cgen at -O3", rows)


def _our_time(network: Path) -> float:
    time = measured(network, HOST, "-O3", "--cflags=-march=native")["microseconds"]
    assert time is not None
    return time


def _their_time(network: Path, runner: Path, program: str) -> float:
    (network / "output").unlink(missing_ok=True)
    cost = measure(runner, program, "input", "output", folder=network)
    _require_expected(network, program, (network / "output").read_bytes())
    return printed_medians([cost])["time"]


def _compare_on_the_host(rounds: int) -> None:
    runner, times = WORK / "tiny" / "pte_on_host", {}
    measure("g++", *FLAGS, "-O2", HERE / "cpp" / "pte_on_host.cpp", *_WHEEL_LIBRARIES, "-o", runner)
    for network in NETWORKS:
        runs = {
            "ours": partial(_our_time, network),
            "wheel": partial(_their_time, network, runner, "net.pte"),
            "XNNPACK": partial(_their_time, network, runner, "xnnpack.pte"),
        }
        times[network.name] = {name: median(each) for name, each in in_turn(runs, rounds).items()}
    for rival, title in (("wheel", "the wheel's kernels"), ("XNNPACK", "XNNPACK")):
        rows = [(name, each[rival], each["ours"]) for name, each in times.items()]
        theirs, own = (
            geometric_mean(each[who] for each in times.values()) for who in (rival, "ours")
        )
        print_table("one thread, microseconds", title, [*rows, ("geometric mean", theirs, own)])
