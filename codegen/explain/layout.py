"""Arranges what `explain` shows as labelled lines and tables, for the terminal and Markdown."""

import re
from collections.abc import Sequence

from codegen.diagnostics import counted
from codegen.explain.facts import OperatorFacts, Summary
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
    """Returns the tables of inputs and of files. The first row of a table is its header."""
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
    return [table for table in ([input_header, *inputs], file_table) if len(table) > 1]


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
