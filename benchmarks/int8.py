"""Measures the int8 networks of MLPerf Tiny on emulated Cortex-M cores, layer by layer."""

from __future__ import annotations

from pathlib import Path

from benchmarks.c_target import NETWORKS, export_networks, has_board_tools, measured
from codegen.measure.cpus import M0, M4, M55

_EXACT = "--rtol", "0", "--atol", "0"


def measure_all() -> None:
    if not has_board_tools():
        return
    export_networks()
    totals = {each.name: _measure(each.with_name(f"{each.name}_int8")) for each in NETWORKS}
    print(f"\n| int8 | {' | '.join(totals)} |\n|---|{'--:|' * len(totals)}")
    for title in next(iter(totals.values())):
        print(f"| {title} | {' | '.join(each[title] for each in totals.values())} |")


def _measure(network: Path) -> dict[str, str]:
    fast, small = measured(network, M4, "--cycles", *_EXACT), measured(network, M4, "-Os", *_EXACT)
    print(f"\n| {network.name}, Cortex-M4, -O2 | instructions | estimated cycles |\n|---|--:|--:|")
    for each in fast["layers"]:
        print(
            f"| {each['number']}: {each['name']} | {each['instructions']:,} | {each['cycles']:,} |"
        )

    def millions(count: int | None) -> str:
        assert count is not None
        return f"{count / 1e6:.3f}"

    others = {cpu.name: measured(network, cpu, *_EXACT)["instructions"] for cpu in (M55, M0)}
    return {
        "cortex-m4, million instructions at -O2": millions(fast["instructions"]),
        "cortex-m4, million instructions at -Os": millions(small["instructions"]),
        "cortex-m4, million estimated cycles at -O2": millions(fast["cycles"]),
        "cortex-m4, flash at -Os, bytes": f"{small['flash']:,}",
        "cortex-m4, RAM without the stack, bytes": f"{small['ram'] - small['stack']:,}",
        "cortex-m4, stack, bytes": f"{max(fast['stack'], small['stack']):,}",
        **{f"{name}, million instructions at -O2": millions(n) for name, n in others.items()},
    }
