"""Turns methods that only return numbers and strings into C++ constants."""

from collections.abc import Iterable
from typing import NamedTuple

from codegen.cpp.literals import comment
from codegen.diagnostics import quoted
from codegen.graph.nodes import Graph
from codegen.targets.executorch.direct.arguments import literal
from codegen.targets.executorch.model_names import constant_names

_TYPES = {int: "int64_t", float: "double", bool: "bool", bytes: "std::string_view"}


class ConstantRow(NamedTuple):
    method: str
    title: str  # The method's name, for a comment.
    name: str
    type: str
    value: str


def is_constant(graph: Graph) -> bool:
    has_only_outputs = graph.outputs and not (graph.inputs or graph.nodes)
    return bool(has_only_outputs) and all(type(each) in _TYPES for each in graph.outputs)


def constant_rows(graphs: Iterable[Graph]) -> list[ConstantRow]:
    """Several results become a std::array, or a std::tuple if their types differ."""
    graphs, rows = list(graphs), []
    for graph, name in zip(graphs, constant_names(each.name for each in graphs), strict=True):
        results = [each for each in graph.outputs if isinstance(each, int | float | bytes)]
        types = [_TYPES[type(each)] for each in results]
        type_, value = types[0], ", ".join(map(literal, results))
        if len(set(types)) > 1:
            type_, value = f"std::tuple<{', '.join(types)}>", f"{{{value}}}"
        elif len(types) > 1:
            type_, value = f"std::array<{type_}, {len(types)}>", f"{{{{{value}}}}}"
        rows.append(ConstantRow(graph.name, comment(quoted(graph.name)), name, type_, value))
    return rows
