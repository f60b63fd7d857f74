"""A trace in words, and its graphs as Python files."""

from __future__ import annotations

import textwrap
import warnings
from collections.abc import Iterator, Sequence

from codegen.diagnostics import counted, printable
from codegen.tracing.graphs import Graph

_MOST_LINES, _LONGEST_LINE = 30, 200  # Of a listing in the report. The folder has them whole.


def report_of(
    graphs: Sequence[Graph], source: str, operators: Sequence[str], inner: Sequence[str]
) -> str:
    sections = [(f"Graph {n}", _overview(graph)) for n, graph in enumerate(graphs, 1)]
    sections += [] if graphs else [("Called directly", _filled(operators))]
    for number, graph in enumerate(graphs, 1):
        sections.append((f"Graph {number} calls", _filled(graph.operators)))
    in_graphs = {name for graph in graphs for name in graph.operators}
    outside = [name for name in operators if graphs and name not in in_graphs]
    sections.append(("Called only outside graphs", _filled(outside)))
    sections.append(("Reached only inside those", _filled(inner)))
    sections.append(("Source", _shortened(source, "")))
    for number, graph in enumerate(graphs, 1):
        rest = f"; write_folder puts them into graph_{number}.py"
        sections.append((f"Code of graph {number}", _shortened(graph.code, rest)))
    return "\n".join(f"{t}:\n{textwrap.indent(s.strip(), '    ')}\n" for t, s in sections if s)


def _overview(graph: Graph) -> str:
    others = len(graph.guards) - len(graph.input_guards)
    listing = _shortened("\n".join(graph.input_guards), "")
    listing += f"\n({counted(others, 'guard')} on modules and globals)" if others else ""
    return f"Exists because {graph.reason}.\nRuns when:\n{textwrap.indent(listing.strip(), '    ')}"


def _filled(names: Sequence[str]) -> str:
    return textwrap.fill(", ".join(names), 96, break_long_words=False)


def _shortened(text: str, rest: str) -> str:
    lines = [
        line[:_LONGEST_LINE] + "..." * (len(line) > _LONGEST_LINE) for line in text.splitlines()
    ]
    if len(lines) > _MOST_LINES:
        shown = _MOST_LINES // 3
        lines[shown:] = [f"... and {counted(len(lines) - shown, 'more line')}{rest}"]
    return "\n".join(lines)


def graph_files(graphs: Sequence[Graph]) -> Iterator[tuple[str, str]]:
    """Yields each file's name and text."""
    for number, graph in enumerate(graphs, 1):
        others = graph.guards[len(graph.input_guards) :]
        head = [f"Graph {number} exists because {graph.reason}."]
        for title, guards in (("the inputs", graph.input_guards), ("modules and globals", others)):
            head += ["", f"Guards on {title}:", *(f"  {guard}" for guard in guards or ["none"])]
        yield f"graph_{number}.py", _python_file(head, graph.module)
        try:
            backward = graph.backward
        except RuntimeError as error:  # Such as an operator without a derivative.
            backward = None
            warnings.warn(f"graph {number} has no backward graph: {error}", stacklevel=3)
        if backward:
            head = [f"The backward graph of graph {number}, under the guards in graph_{number}.py."]
            yield f"graph_{number}_backward.py", _python_file(head, backward)


def _python_file(head: Sequence[str], code: str) -> str:
    comments = "".join(f"# {printable(line)}".rstrip() + "\n" for line in head)
    return f"{comments}import torch\nfrom torch import device, inf, nan\n\n\n{code.strip()}\n"
