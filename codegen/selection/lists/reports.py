"""Reads what PyTorch prints about a run: a profiler's table, or the nodes of a graph."""

import re
from collections.abc import Iterator

from codegen.diagnostics import Position, fault, listed, quoted
from codegen.selection.lists.name_reader import NameReader
from codegen.selection.requests import Request

_PROFILE_TITLES = re.compile(r"^ *Name {2,}Self CPU", re.MULTILINE)
_PROFILE_ROW = re.compile(r" *(\S+(?: \S+){0,40}) {2,}[0-9]")
_COMMENT = re.compile(r"(?<!\S)# .*")  # A kernel file or a list may show a call in a comment.
# A call in `print(graph)`, in `graph.print_tabular()`, and in a graph's code.
_GRAPH_NODE = re.compile(
    r"= call_(?:function|method|module)\[target=([^\]\n]{1,300})\]"
    r"|^[| ]{0,9}call_(?:function|method|module)[| ]+\w+[| ]+(<[^>\n]{1,300}>|[^\s|]+)"
    r"| = ((?:torch\.ops\.|executorch_exir_dialects_)[\w.]{1,300})\(",
    re.MULTILINE,
)


def is_profile(text: str) -> bool:
    return bool(_PROFILE_TITLES.search(text))


def read_profile(text: str, path: str, names: NameReader) -> Iterator[Request]:
    """Yields a profiler table's operators. Other rows, like autograd nodes, are only reported."""
    labels: dict[str, Position] = {}
    for number, line in enumerate(text.split("\n"), 1):
        row = _PROFILE_ROW.match(line)
        position = Position(path, number, row.start(1) + 1 if row else 0)
        if row is None:
            if "::" in line:
                names.unread.append((position, line))
        elif row[1].endswith("...") and re.fullmatch(r"\w+::[\w.]*", row[1]):
            hint = "print the table with max_name_column_width=200"
            raise fault(f"the profiler has cut off {quoted(row[1])}", position, hint)
        elif "::" in row[1] and names.is_name(row[1]):
            yield from names.request(row[1], position)
        else:
            labels.setdefault(row[1], position)
    _report_others(labels, "rows", names)


def is_graph(text: str) -> bool:
    return bool(_GRAPH_NODE.search(_COMMENT.sub("", text)))


def read_graph(text: str, path: str, names: NameReader) -> Iterator[Request]:
    others: dict[str, Position] = {}
    for number, line in enumerate(_COMMENT.sub("", text).split("\n"), 1):
        if (node := _GRAPH_NODE.search(line)) is None:
            if "::" in line:
                names.unread.append((Position(path, number), line))
            continue
        target = node[node.lastindex or 0]
        position = Position(path, number, node.start(node.lastindex or 0) + 1)
        is_dotted_name = target.count(".") == 2 and "torch." not in target
        if is_dotted_name or names.is_qualified(target.strip()):
            yield from names.request(target.strip(), position)
        elif "getitem" not in target:
            others.setdefault(target, position)
    _report_others(others, "calls", names)


def _report_others(others: dict[str, Position], what: str, names: NameReader) -> None:
    if others:
        message = f"skipped {what} that are not operators: {listed(map(quoted, others), 4)}"
        names.report.add("note", message, next(iter(others.values())))
