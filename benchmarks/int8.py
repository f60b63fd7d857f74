"""Measures the int8 networks of MLPerf Tiny on emulated Cortex-M cores, layer by layer."""

from __future__ import annotations

import re
import sys
from pathlib import Path

from benchmarks.boards import M0, M4, M55, Board, Footprint, footprint, has_tools
from benchmarks.c_target import NETWORKS, export_networks
from benchmarks.cycles import Work, work_by_layer
from benchmarks.measuring import GENERATOR, measure, progress


def measure_all() -> None:
    if not has_tools():
        return
    export_networks()
    totals = {each.name: _measure(each.with_name(f"{each.name}_int8")) for each in NETWORKS}
    print(f"\n| int8 | {' | '.join(totals)} |\n|---|{'--:|' * len(totals)}")
    for title in next(iter(totals.values())):
        print(f"| {title} | {' | '.join(each[title] for each in totals.values())} |")


def _run(network: Path, board: Board, level: str) -> tuple[Footprint, list[Work]]:
    """Exits unless the output has the bits of the program's run in Python."""
    progress(f"running {network.name} on the {board.name} at {level}")
    program = board.build(network / "c", level)
    (network / "output").unlink(missing_ok=True)
    layers = work_by_layer(board, program, network)
    if (network / "output").read_bytes() != (network / "expected").read_bytes():
        sys.exit(f"{network.name}: the output on the {board.name} is wrong")
    return footprint(program, network), layers


def _measure(network: Path) -> dict[str, str]:
    measure(*GENERATOR, "--target", "c", "--select", network / "net.pte", "-d", network / "c")
    (fast, layers), (small, small_layers) = (_run(network, M4, each) for each in ("-O2", "-Os"))
    titles = re.findall(r"^  // (\d+: .*)", (network / "c" / "net.c").read_text(), re.MULTILINE)
    print(f"\n| {network.name}, Cortex-M4, -O2 | instructions | estimated cycles |\n|---|--:|--:|")
    for title, work in zip(["calling the layers", *titles], layers, strict=True):
        print(f"| {title} | {work.instructions:,} | {work.cycles:,} |", flush=True)

    def instructions(works: list[Work]) -> str:
        return f"{sum(each.instructions for each in works) / 1e6:.3f}"

    return {
        "Cortex-M4, million instructions at -O2": instructions(layers),
        "Cortex-M4, million instructions at -Os": instructions(small_layers),
        "Cortex-M4, million estimated cycles at -O2": f"{sum(w.cycles for w in layers) / 1e6:.3f}",
        "Cortex-M4, flash at -Os, bytes": f"{small.flash:,}",
        "Cortex-M4, RAM without the stack, bytes": f"{small.ram:,}",
        "Cortex-M4, stack, bytes": f"{max(fast.stack, small.stack):,}",
        **{
            f"{board.name}, million instructions at -O2": instructions(
                _run(network, board, "-O2")[1]
            )
            for board in (M55, M0)
        },
    }
