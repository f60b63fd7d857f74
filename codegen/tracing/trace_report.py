"""Formats the report of a trace, and formats its graphs as Python files."""

import textwrap
import warnings
from collections.abc import Iterator, Sequence

from codegen.diagnostics import counted, printable
from codegen.tracing.graphs import Graph

# Limits on each listing in the report. `write_folder` writes the graphs in full.
_MAX_LINES, _MAX_LINE_LENGTH = 30, 200


def report_of(
    graphs: Sequence[Graph], source: str, operators: Sequence[str], inner: Sequence[str]
) -> str:
    sections = [(f"Graph {n}", _overview(graph)) for n, graph in enumerate(graphs, 1)]
    if not graphs:
        sections.append(("Called directly", _wrapped_list(operators)))
    for number, graph in enumerate(graphs, 1):
        sections.append((f"Graph {number} calls", _wrapped_list(graph.operators)))
    in_graphs = {name for graph in graphs for name in graph.operators}
    outside = [name for name in operators if graphs and name not in in_graphs]
    sections.append(("Called only outside graphs", _wrapped_list(outside)))
    sections.append(("Reached only inside other operators", _wrapped_list(inner)))
    sections.append(("Source", _shortened(source)))
    for number, graph in enumerate(graphs, 1):
        hint = f"; write_folder puts them into graph_{number}.py"
        sections.append((f"Code of graph {number}", _shortened(graph.code, hint)))
    return "\n".join(f"{t}:\n{textwrap.indent(s.strip(), '    ')}\n" for t, s in sections if s)


def _overview(graph: Graph) -> str:
    others = len(graph.guards) - len(graph.input_guards)
    listing = _shortened("\n".join(graph.input_guards))
    listing += f"\n({counted(others, 'guard')} on modules and globals)" if others else ""
    return f"Exists because {graph.reason}.\nRuns when:\n{textwrap.indent(listing.strip(), '    ')}"


def _wrapped_list(names: Sequence[str]) -> str:
    return textwrap.fill(", ".join(names), 96, break_long_words=False)


def _shortened(text: str, hint: str = "") -> str:
    lines = [
        line[:_MAX_LINE_LENGTH] + "..." if len(line) > _MAX_LINE_LENGTH else line
        for line in text.splitlines()
    ]
    if len(lines) > _MAX_LINES:
        shown = _MAX_LINES // 3
        lines[shown:] = [f"... and {counted(len(lines) - shown, 'more line')}{hint}"]
    return "\n".join(lines)


def graph_files(graphs: Sequence[Graph]) -> Iterator[tuple[str, str]]:
    """Yields the name and text of a file for each graph, and for each backward graph."""
    for number, graph in enumerate(graphs, 1):
        others = graph.guards[len(graph.input_guards) :]
        head = [f"Graph {number} exists because {graph.reason}."]
        for title, guards in (("the inputs", graph.input_guards), ("modules and globals", others)):
            head += ["", f"Guards on {title}:", *(f"  {guard}" for guard in guards or ["none"])]
        yield f"graph_{number}.py", _python_file(head, graph.module)
        try:
            backward = graph.backward
        except RuntimeError as error:  # For example, an operator has no derivative.
            backward = None
            warnings.warn(f"graph {number} has no backward graph: {error}", stacklevel=3)
        if backward:
            head = [f"The backward graph of graph {number}, under the guards in graph_{number}.py."]
            yield f"graph_{number}_backward.py", _python_file(head, backward)


def _python_file(head: Sequence[str], code: str) -> str:
    comments = "".join(f"# {printable(line)}".rstrip() + "\n" for line in head)
    return f"{comments}import torch\nfrom torch import device, inf, nan\n\n\n{code.strip()}\n"
