"""`codegen.trace`: takes a selection from running Python."""

from __future__ import annotations

import inspect
import os
import textwrap
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from codegen.diagnostics import Position
from codegen.extension import torch_access
from codegen.model.schema import OperatorName
from codegen.output.file_manager import replace_files
from codegen.selection.operator_selector import SelectedOperator
from codegen.selection.requests import TRACE_NOTE, Request, Selection, SelectionInput
from codegen.selection.saving import selector_yaml

_GRAPH_SCOPE = "aten-codegen graph "
_COMPILING_SCOPE = "aten-codegen compiling"


@dataclass
class Graph:
    """One graph that torch.compile made. It runs for the inputs that meet its guards."""

    code: str
    guards: list[str] = field(default_factory=list)
    operators: list[str] = field(default_factory=list)


class Trace:
    """The operators that ran. It covers only the paths that the examples took."""

    def __init__(self, function: Callable[..., object]) -> None:
        self.graphs: list[Graph] = []
        target = function if inspect.isroutine(function) else getattr(function, "forward", function)
        self._label = getattr(function, "__qualname__", type(function).__qualname__)
        self._source = _source_of(target)
        self._direct: dict[str, set[str]] = {}  # From an operator to where it was called.
        self._inner: dict[str, set[str]] = {}

    @property
    def operators(self) -> list[str]:
        """Those that were called directly."""
        return sorted(self._direct)

    @property
    def non_root_operators(self) -> list[str]:
        """Those that were reached only inside other operators."""
        return sorted(self._inner.keys() - self._direct.keys())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a selector for `--select`. `explain` shows where each operator came from."""
        requests = []
        for name, places in {**self._inner, **self._direct}.items():
            provenance = tuple(f"{TRACE_NOTE}{self._label}, {place}" for place in sorted(places))
            entry = SelectedOperator(name in self._direct, True, False, provenance)
            requests.append(Request(OperatorName.split(name), Position(self._label), entry))
        selection = Selection.unite([SelectionInput.of(self._label, "selector", requests)])
        replace_files({Path(path): selector_yaml(selection).encode()})

    def report(self) -> str:
        sections = [("Source", self._source)]
        for number, graph in enumerate(self.graphs, 1):
            sections.append((f"Graph {number} runs when", "\n".join(graph.guards)))
            sections.append((f"Graph {number}", graph.code))
            sections.append((f"Graph {number} calls", "\n".join(graph.operators)))
        in_graphs = {name for graph in self.graphs for name in graph.operators}
        title = "Called only outside graphs" if self.graphs else "Called directly"
        sections.append((title, "\n".join(n for n in self.operators if n not in in_graphs)))
        sections.append(("Reached only inside those", "\n".join(self.non_root_operators)))
        return "\n".join(f"{t}:\n{textwrap.indent(s.strip(), '    ')}\n" for t, s in sections if s)

    def __repr__(self) -> str:
        return f"<Trace of {self._label}: {len(self._direct)} operators, {len(self.graphs)} graphs>"

    def _note(self, calls: Iterable[torch_access.Event], example: int) -> None:
        for name, enclosing in calls:
            if _COMPILING_SCOPE in enclosing or not torch_access.is_operator(name):
                continue  # The compiler runs operators too, on fake tensors.
            if outer := next(filter(torch_access.is_operator, enclosing), None):
                self._inner.setdefault(name, set()).add(f"inside {outer}")
                continue
            scope = next((scope for scope in enclosing if scope.startswith(_GRAPH_SCOPE)), "")
            number = scope.removeprefix(_GRAPH_SCOPE)
            place = f"graph {number}" if scope else f"example {example}"
            self._direct.setdefault(name, set()).add(place)
            if scope:
                graph = self.graphs[int(number) - 1]
                graph.operators = sorted({*graph.operators, name})


def trace(fn: Callable[..., object], *examples: tuple[Any, ...], compile: bool = False) -> Trace:
    """Runs a function or module on each example, a tuple of arguments.

    With `compile`, it runs under torch.compile, and the result has the graphs and their guards.
    """
    torch = torch_access.import_torch("codegen.trace")
    if not examples or not all(isinstance(example, tuple) for example in examples):
        raise TypeError("trace takes one or more examples, each a tuple of arguments, as in (x,)")
    result = Trace(fn)

    def backend(module: Any) -> tuple[Callable[..., object], list[str]]:
        graph = Graph(module.code.strip())
        result.graphs.append(graph)
        scope = f"{_GRAPH_SCOPE}{len(result.graphs)}"

        def run(*arguments: object) -> object:
            with torch.profiler.record_function(scope):
                return module(*arguments)

        return run, graph.guards

    compiling = torch_access.compiled_in_isolation(fn, backend, _COMPILING_SCOPE, len(examples))
    with compiling if compile else nullcontext(fn) as function:
        for number, example in enumerate(examples, 1):
            result._note(torch_access.profiled_calls(function, example), number)
    return result


def _source_of(function: Any) -> str:
    try:
        return textwrap.dedent(inspect.getsource(function))
    except (OSError, TypeError):
        return f"not available for {function!r}"
