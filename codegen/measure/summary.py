"""Prints a measurement as text, and compares it with the budgets."""

from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import Literal, cast

from codegen.diagnostics import Diagnostic, counted
from codegen.explain.facts import CostFacts
from codegen.explain.layer_table import TEXT_COLUMNS, layer_table, peak_notes
from codegen.explain.layout import aligned
from codegen.explain.terminal import Terminal
from codegen.measure.facts import Measurement
from codegen.model.costs import MethodCosts
from codegen.targets.executorch.checking.budgets import Part, arena_parts, excess
from codegen.targets.executorch.model_flags import MAX_FLASH, MAX_RAM

_SPEEDS: tuple[Literal["instructions", "microseconds", "cycles"], ...]
_SPEEDS = "instructions", "microseconds", "cycles"


def print_measurement(facts: Measurement, terminal: Terminal) -> None:
    layers, check = facts["layers"], facts["check"]
    columns: dict[str, Sequence[float]] = {"code": [each["code_bytes"] for each in layers]}
    speeds = {key: value for key in _SPEEDS if (value := facts[key]) is not None}
    columns |= {key: [cast(float, each[key]) for each in layers] for key in speeds}
    terminal.heading(f"{PurePath(facts['model']).name}: {facts['method']}, on the {facts['cpu']}")
    if layers:
        table, times = layer_table(cast(CostFacts, facts), columns), columns[next(iter(speeds))]
        total = sum(times) or 1
        shares = ["share", *(f"{each / total:.1%}" for each in times), ""]
        terminal.table(
            [[*row, share] for row, share in zip(table, shares, strict=True)], TEXT_COLUMNS
        )
        terminal.notes(peak_notes(cast(CostFacts, facts)))

    def parts(found: Sequence[Part]) -> str:
        return "bytes: " + ", ".join(f"{size:,} {name}" for name, size in found if size)

    remarks = {"microseconds": "the best of several runs", "cycles": "an estimate"}
    rows = [
        ["flash", f"{facts['flash']:,}", parts(_flash_parts(facts))],
        ["RAM", f"{facts['ram']:,}", parts(_ram_parts(facts))],
        *(
            [key, f"{value:,.{1 if key == 'microseconds' else 0}f}", remarks.get(key, "")]
            for key, value in speeds.items()
        ),
    ]
    lines = zip(aligned([row[:2] for row in rows]), rows, strict=True)
    terminal.lines("", *(f"{line}  {row[2]}".rstrip() for line, row in lines))
    cases = f", in {counted(check['cases'], 'test case')}" if check["cases"] > 1 else ""
    terminal.lines(f"output: {check['text']}{cases * (check['result'] != 'different')}")


def _flash_parts(facts: Measurement) -> list[Part]:
    weights, code = facts["weight_bytes"], sum(each["code_bytes"] for each in facts["layers"])
    return [
        ("weights", weights),
        ("layers' code", code),
        ("other code", facts["flash"] - weights - code),
    ]


def _ram_parts(facts: Measurement) -> list[Part]:
    arena, stack = facts["arena_bytes"], facts["stack"]
    return [("arena", arena), ("stack", stack), ("statics", facts["ram"] - arena - stack)]


def over_budget(
    facts: Measurement, costs: MethodCosts, max_flash: int | None, max_ram: int | None
) -> Iterator[Diagnostic]:
    layers, (*_, other_code) = facts["layers"], _flash_parts(facts)
    flash = [
        (f"the weights of layer {r['number']} ({r['name']})", r["weight_bytes"]) for r in layers
    ]
    flash += [(f"the code of layer {r['number']} ({r['name']})", r["code_bytes"]) for r in layers]
    flash.append(("other weights", facts["weight_bytes"] - sum(r["weight_bytes"] for r in layers)))
    yield from excess(MAX_FLASH, max_flash, "flash is", facts["flash"], [*flash, other_code])
    ram = [*arena_parts(facts["method"], costs), *_ram_parts(facts)[1:]]
    yield from excess(MAX_RAM, max_ram, "RAM is", facts["ram"], ram)
