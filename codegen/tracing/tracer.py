"""`codegen.trace`: runs a function on examples, and records the operators that it calls."""

import inspect
import os
import textwrap
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from codegen.diagnostics import Position
from codegen.model.schema import OperatorName
from codegen.output.file_manager import FileManager, replace_files
from codegen.selection.operator_selector import SelectedOperator
from codegen.selection.requests import TRACE_NOTE, Request, Selection, SelectionInput
from codegen.selection.saving import selector_yaml
from codegen.torch_access import import_torch
from codegen.tracing import torch_internals
from codegen.tracing.graphs import Graph, add_guards, new_graph
from codegen.tracing.torch_internals import Compilation, Event, is_operator
from codegen.tracing.trace_report import graph_files, report_of

Keywords = Mapping[str, Any]
_GRAPH_SCOPE = "aten-codegen graph "
_COMPILING_SCOPE = "aten-codegen compiling"


class Trace:
    """The result of `trace`: the operators that ran, on the paths that the examples took."""

    def __init__(self, function: Callable[..., object]) -> None:
        self.graphs: list[Graph] = []
        target = function if inspect.isroutine(function) else getattr(function, "forward", function)
        self._label = getattr(function, "__qualname__", type(function).__qualname__)
        self._source = _source_of(target)
        # Each operator's call sites: "example 1" or "graph 1" if direct, "inside OP" if inner.
        self._direct: dict[str, set[str]] = {}
        self._inner: dict[str, set[str]] = {}

    @property
    def operators(self) -> list[str]:
        """The operators that the traced code called directly."""
        return sorted(self._direct)

    @property
    def non_root_operators(self) -> list[str]:
        """The operators that were called only by other operators."""
        return sorted(self._inner.keys() - self._direct.keys())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a selector for `--select`, noting which example or graph called each operator."""
        replace_files({Path(path): self._selector().encode()})

    def report(self) -> str:
        """Returns a report of the operators, the code, and each graph's cause and guards."""
        return report_of(self.graphs, self._source, self.operators, self.non_root_operators)

    def write_folder(self, folder: str | os.PathLike[str]) -> None:
        """Writes the report, the selector, and each graph as a Python file with its guards."""
        files = {"report.txt": self.report(), "operators.yaml": self._selector()}
        manager = FileManager(folder)
        for name, text in (*files.items(), *graph_files(self.graphs)):
            manager.write(name, text)
        manager.commit()
        for message in manager.report:
            warnings.warn(str(message), stacklevel=2)

    def _selector(self) -> str:
        requests = []
        for name, places in {**self._inner, **self._direct}.items():
            provenance = tuple(f"{TRACE_NOTE}{self._label}, {place}" for place in sorted(places))
            entry = SelectedOperator(name in self._direct, True, False, provenance)
            requests.append(Request(OperatorName.split(name), Position(self._label), entry))
        traced = SelectionInput.of(self._label, "selector", requests)
        return selector_yaml(Selection.unite([traced]))

    def __repr__(self) -> str:
        return f"<Trace of {self._label}: {len(self._direct)} operators, {len(self.graphs)} graphs>"

    def _record_calls(self, calls: Iterable[Event], example: int) -> None:
        for name, enclosing in calls:
            if _COMPILING_SCOPE in enclosing or not is_operator(name):
                continue  # Calls made during compilation are on fake tensors, and do not count.
            if outer := next(filter(is_operator, enclosing), None):
                self._inner.setdefault(name, set()).add(f"inside {outer}")
                continue
            scope = next((scope for scope in enclosing if scope.startswith(_GRAPH_SCOPE)), "")
            number = scope.removeprefix(_GRAPH_SCOPE)
            place = f"graph {number}" if scope else f"example {example}"
            self._direct.setdefault(name, set()).add(place)
            if scope:
                graph = self.graphs[int(number) - 1]
                graph.operators = sorted({*graph.operators, name})


def trace(
    fn: Callable[..., object],
    *examples: tuple[Any, ...] | Keywords,
    compile: bool = False,
    kwargs: Keywords | Sequence[Keywords] | None = None,
    **keywords: Any,
) -> Trace:
    """Runs a function or module on each example: a tuple of arguments, or a mapping of keywords.

    `keywords` are passed to every call. So is `kwargs`, which may instead be a list with one
    mapping for each example. With `compile`, `fn` runs under torch.compile, and the result also
    lists the graphs.
    """
    torch = import_torch("codegen.trace")
    calls, result = _example_arguments(examples, kwargs, keywords), Trace(fn)
    compilations: list[Compilation] = []
    number = 0

    def backend(compilation: Compilation) -> Callable[..., object]:
        result.graphs.append(new_graph(compilation, compilations, number, result._label))
        compilations.append(compilation)
        scope = f"{_GRAPH_SCOPE}{len(result.graphs)}"

        def run(*arguments: object) -> object:
            with torch.profiler.record_function(scope):
                return compilation.module(*arguments)

        return run

    compiling = torch_internals.compiled_in_isolation(fn, backend, _COMPILING_SCOPE, len(calls))
    with compiling if compile else nullcontext(fn) as function:
        for number, (positional, named) in enumerate(calls, 1):
            events = torch_internals.profiled_calls(partial(function, *positional, **named))
            result._record_calls(events, number)
    for graph, compilation in zip(result.graphs, compilations, strict=True):
        add_guards(graph, compilation)
    return result


def _example_arguments(
    examples: Sequence[Any], kwargs: Keywords | Sequence[Keywords] | None, common: Keywords
) -> list[tuple[tuple[Any, ...], Keywords]]:
    if kwargs is None or isinstance(kwargs, Mapping):
        if not examples and (kwargs or common):
            examples = [()]
        kwargs = [kwargs or {}] * len(examples)
    examples = examples or [()] * len(kwargs)
    if not examples or not all(isinstance(example, (tuple, Mapping)) for example in examples):
        raise TypeError(
            "trace takes one or more examples, each a tuple of arguments, as in (x,), or a dict"
        )
    if len(kwargs) != len(examples) or not all(isinstance(each, Mapping) for each in kwargs):
        raise TypeError(
            f"kwargs must be a dict, or a list of {len(examples)}: one for each example"
        )
    return [
        ((), {**common, **own, **example})
        if isinstance(example, Mapping)
        else (tuple(example), {**common, **own})
        for example, own in zip(examples, kwargs, strict=True)
    ]


def _source_of(function: Any) -> str:
    try:
        return textwrap.dedent(inspect.getsource(function))
    except (OSError, TypeError):
        return f"not available for {function!r}"
