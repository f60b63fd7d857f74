"""Compares the C target with emx-onnx-cgen on a Cortex-M4, and with ExecuTorch on the host."""

from __future__ import annotations

import shutil
import sys
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from benchmarks.boards import M4, Footprint, footprint, has_tools
from benchmarks.executorch import FLAGS, ROOT
from benchmarks.measuring import (
    GENERATOR,
    HERE,
    WORK,
    Cost,
    in_turn,
    measure,
    print_table,
    printed_medians,
    progress,
)

NETWORKS = [WORK / "tiny" / name for name in ("kws", "resnet8", "vww", "ad")]
_WHEEL_LIBRARIES = [
    *(f"-L{ROOT}/lib", f"-Wl,-rpath,{ROOT}/lib", "-Wl,--no-as-needed", "-lexecutorch"),
    *(f"-lexecutorch_{each}" for each in ("kernels_optimized", "backend_xnnpack", "threadpool")),
]


def export_networks() -> None:
    if not (WORK / "tiny" / "ad_int8" / "net.pte").exists():
        progress("exporting the tiny networks")
        measure(sys.executable, "-m", "benchmarks.tiny_networks", WORK / "tiny")


def compare(rounds: int) -> None:
    export_networks()
    for network in NETWORKS:
        measure(*GENERATOR, "--target", "c", "--select", network / "net.pte", "-d", network / "c")
    if has_tools():
        _compare_on_the_m4()
    _compare_on_the_host(rounds)


def _checked(network: Path, *words: object) -> Cost:
    """Runs a program in the network's folder, and exits unless it writes the expected output."""
    (network / "output").unlink(missing_ok=True)
    cost = measure(*words, folder=network)
    output, expected = (np.fromfile(network / name, "float32") for name in ("output", "expected"))
    if not np.allclose(output, expected, rtol=1e-3, atol=1e-5):
        sys.exit(f"{network.name}: the output of {words[0]} is wrong")
    return cost


def _on_the_m4(network: Path, folder: Path, *flags: str) -> Footprint:
    program = M4.build(folder, *flags, "-DWATCHED_STACK_BYTES=0x300000")
    _checked(network, *M4.qemu(program))
    return footprint(program, network)


def _with_emx(network: Path) -> Footprint:
    folder = network / "emx"
    folder.mkdir(exist_ok=True)
    shutil.copy(HERE / "cpp" / "emx_as_net.h", folder / "net.h")
    in_one_file = ("--large-temp-threshold", 0, "--large-weight-threshold", 0)
    tool = Path(sys.executable).with_name("emx-onnx-cgen")
    measure(
        tool, "compile", network / "net.onnx", folder / "emx.c", "--model-name=emx", *in_one_file
    )
    files = {"INPUT": network / "input", "OUTPUT": network / "expected"}
    counts = (f"-DNET_FORWARD_{n}_0_COUNT={path.stat().st_size // 4}" for n, path in files.items())
    return _on_the_m4(network, folder, "-O3", *counts)


def _compare_on_the_m4() -> None:
    rows: list[tuple[str, float | None, float]] = []
    for network in NETWORKS:
        progress(f"running {network.name} on the Cortex-M4")
        theirs, name = _with_emx(network), network.name
        fast, small = (_on_the_m4(network, network / "c", level) for level in ("-O2", "-Os"))
        rows += [
            (f"{name}, million instructions at -O2", theirs.instructions, fast.instructions),
            (f"{name}, million instructions at -Os", theirs.instructions, small.instructions),
            (f"{name}, flash at -Os, bytes", theirs.flash, small.flash),
            (
                f"{name}, RAM with the stack, bytes",
                theirs.all_ram,
                max(fast.all_ram, small.all_ram),
            ),
        ]
    print_table("Cortex-M4", "emx-onnx-cgen at -O3", rows)


def _compare_on_the_host(rounds: int) -> None:
    runner, times = WORK / "tiny" / "pte_on_host", {}
    measure("g++", *FLAGS, "-O2", HERE / "cpp" / "pte_on_host.cpp", *_WHEEL_LIBRARIES, "-o", runner)
    for network in NETWORKS:
        progress(f"timing {network.name} on the host")
        sources, ours = [HERE / "cpp" / "c_on_host.c", *network.glob("c/*.c")], network / "host"
        measure("gcc", "-O3", "-march=native", f"-I{network}/c", *sources, "-lm", "-o", ours)
        commands: dict[str, list[object]] = {
            "ours": [ours],
            "wheel": [runner, "net.pte"],
            "XNNPACK": [runner, "xnnpack.pte"],
        }
        runs = {n: partial(_checked, network, *c, "input", "output") for n, c in commands.items()}
        costs = in_turn(runs, rounds)
        times[network.name] = {name: printed_medians(each)["time"] for name, each in costs.items()}
    for rival, title in (("wheel", "the wheel's kernels"), ("XNNPACK", "XNNPACK")):
        rows = [(name, each[rival], each["ours"]) for name, each in times.items()]
        theirs, own = (
            geometric_mean(each[who] for each in times.values()) for who in (rival, "ours")
        )
        print_table("one thread, microseconds", title, [*rows, ("geometric mean", theirs, own)])
