"""Arranges what `explain` shows as labelled lines and tables, for the terminal and Markdown."""

import re
from collections.abc import Sequence
from itertools import groupby
from pathlib import PurePath
from typing import Literal

from codegen.diagnostics import counted, listed
from codegen.explain.facts import MethodFacts, OperatorFacts, Summary
from codegen.explain.link_parts import LinkFacts, PartFacts
from codegen.targets.protocol import Reason

VERDICTS = {
    Reason.SELECTED: "selected",
    Reason.NOT_REQUESTED: "not selected: no input asks for it",
    Reason.NOT_ROOT: "not selected: only other operators call it (is_root_operator: false)",
    Reason.OTHER_OVERLOAD: "not selected: only another overload is asked for",
    Reason.RUNTIME: "not selected: provided by the runtime",
    Reason.PROVIDED: "not selected: provided by other code",
    Reason.NO_KERNEL: "not selected: no kernel",
    Reason.REFUSED: "not selected: it cannot be generated",
    Reason.UNKNOWN: "not selected: no such operator is defined",
}

Rows = list[list[str]]


def verdict(facts: OperatorFacts) -> str:
    return VERDICTS[facts["reason"]] + (f" ({facts['detail']})" if facts["detail"] else "")


def fields(facts: OperatorFacts) -> Rows:
    """Returns [label, line] rows about an operator. The label is "" on continuation lines."""
    origin = facts["defined_at"]
    if facts["derived_from"]:
        origin = f"by autogen from {facts['derived_from']}, {origin}"
    requests = []
    for request in facts["requested_by"]:
        remarks = [f"as {request['name']}"] if request["name"] != facts["name"] else []
        if not request["is_root"]:
            remarks.append("not a root operator")
        remarks += request["provenance"]
        requests.append(request["position"] + (f" ({'; '.join(remarks)})" if remarks else ""))
    rows = [[str(i), s["name"], s["type"], s["holds"]] for i, s in enumerate(facts["stack"])]
    labelled: dict[str, Sequence[str | None]] = {
        "schema": [facts["schema"]],
        "defined": [origin],
        "asked by": requests,
        "kernels from": [facts["kernel_library"]],
        "overrides": facts["losing_libraries"],
        "source": facts["sources"],
        "helpers": facts["helper_sources"],
        "dtypes": aligned([[kept["dtype"], kept["reason"]] for kept in facts["dtypes"]], left=2),
        "files": facts["files"],
        "calls": facts["calls"],
        "stack": aligned(rows, left=4),
    }
    return [
        [label if index == 0 else "", line]
        for label, lines in labelled.items()
        for index, line in enumerate(filter(None, lines))
    ]


def headline(summary: Summary) -> str:
    everything = " (every operator is selected)" if summary["includes_all"] else ""
    operators = counted(summary["operators"], "operator")
    return f"{operators} for the {summary['target']} target{everything}"


def tables(summary: Summary) -> list[Rows]:
    """Returns the tables of inputs, files and methods. The first row of a table is its header."""
    inputs = [
        [row["input"], f"{row['names']:,}", f"{row['operators']:,}", f"{row['alone']:,}"]
        for row in summary["inputs"]
    ]
    shards: dict[str, list[dict[str, int]]] = {}
    for name, size in summary["files"].items():
        shards.setdefault(re.sub(r"_\d+\.cpp$", "_K.cpp", name), []).append(size)
    files = [
        [name, " ".join(str(s["operators"]) for s in sizes), f"{sum(s['bytes'] for s in sizes):,}"]
        for name, sizes in shards.items()
    ]
    input_header = ["input", "names listed", "operators selected", "selected by no other input"]
    file_table = [["files", "operators per file", "bytes"], *files]
    all_tables = [input_header, *inputs], file_table, _method_table(summary)
    return [table for table in all_tables if len(table) > 1]


def _method_table(summary: Summary) -> Rows:
    rows = [["method", "calls", "after passes", "exported plan", "our plan", "temporary"]]
    for each in filter(_has_code, summary["methods"]):
        numbers = [each["calls"], each["calls_after_passes"], each["exported_bytes"]]
        numbers += [each["optimised_bytes"], each["temp_bytes"]]
        rows.append([method_title(each), *("unknown" if n is None else f"{n:,}" for n in numbers)])
    return rows


def method_notes(summary: Summary) -> list[str]:
    """Returns the sentences that follow the table of methods."""
    methods = list(filter(_has_code, summary["methods"]))
    notes = ["Memory is in bytes. --graph prints each method before and after the passes."]
    if not all(each["runs_passes"] for each in methods):
        notes.append("The interpreter runs the exported calls and plan; --target direct runs ours.")
    if unknown := sorted({name for each in methods for name in each["unknown_temp_users"]}):
        notes.append(f"The temporary memory of {listed(unknown)} is not known.")
    problems = (
        f"{each['model']} has no graph: {each['problem']}" for each in methods if each["problem"]
    )
    return [*notes, *dict.fromkeys(problems)] if methods else []


def graphs(summary: Summary) -> list[tuple[str, str]]:
    """Returns a title and the text of each method's graph, before and after the passes."""
    found = []
    for each in (each for each in summary["methods"] if each["graph"]):
        after = "after the passes" + ("" if each["runs_passes"] else " of --target direct")
        found.append((f"{method_title(each)}, as exported", each["graph"]))
        if _has_code(each):
            found.append((f"{method_title(each)}, {after}", each["graph_after_passes"]))
    return found


def _has_code(method: MethodFacts) -> bool:
    return bool(method["calls"] or method["exported_bytes"] or method["problem"])


def method_title(method: MethodFacts) -> str:
    return f"{PurePath(method['model']).name}: {method['method']}"


def link_table(facts: LinkFacts) -> Rows:
    """Returns the parts of a linked program, with a total after each kind."""
    keys: list[Literal["flash", "ram", "other"]] = ["flash", "ram"]
    keys += ["other"] if facts["other_sections"] else []
    rows = [["kind", "part", *["flash", "RAM", "other"][: len(keys)]]]

    def row(kind: str, name: str, parts: Sequence[PartFacts]) -> list[str]:
        return [kind, name, *(f"{sum(each[key] for each in parts):,}" for key in keys)]

    for kind, group in groupby(facts["parts"], key=lambda part: part["kind"]):
        parts = list(group)
        rows += [row(kind, "(all)", parts)] if parts[1:] else []
        rows += [row("" if parts[1:] else kind, each["name"], [each]) for each in parts]
    return [*rows, row("total", "", facts["parts"])]


def link_notes(facts: LinkFacts) -> list[str]:
    notes = []
    if missing := listed(facts["missing"], 4):
        causes = "inlined, unused, in a shared library, or compiled without -ffunction-sections"
        notes += [
            f"The map has no function of {missing}.",
            f"Unless it is of another build, they are {causes}.",
        ]
    if others := listed(facts["other_sections"]):
        notes.append(f"The map does not show whether these are in flash or RAM: {others}.")
    return notes


def name_lists(summary: Summary) -> list[tuple[str, list[str]]]:
    groups = {
        "missing": summary["missing"],
        "provided by the runtime": summary["provided_by_runtime"],
        "provided by other code": summary["provided_by_other_code"],
        "delegates needed": summary["backends"],
        "kernel sources": summary["kernel_sources"],
    }
    return [(f"{label} ({len(names)})", names) for label, names in groups.items() if names]


def aligned(rows: Rows, left: int = 1) -> list[str]:
    """Returns the lines of a table. The first `left` columns align left, and the others right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.ljust(width) if index < left else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]
