"""What each input asks for, and the union of all inputs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

from codegen.diagnostics import Position
from codegen.model.kernels import Call
from codegen.model.schema import OperatorName
from codegen.selection.selector import SelectedOperator, SelectiveBuilder

SourceKind = Literal["list", "selector", "model"]


class Request(NamedTuple):
    """One mention of an operator."""

    name: OperatorName
    position: Position
    entry: SelectedOperator
    calls: tuple[Call, ...] | None = None  # None if any call may come.

    @property
    def covers_all_overloads(self) -> bool:
        return self.entry.include_all_overloads and not self.name.overload

    def covers(self, name: OperatorName) -> bool:
        return name == self.name or (self.covers_all_overloads and name[:2] == self.name[:2])


class Source(NamedTuple):
    """A file, or the names given to a flag."""

    label: str
    kind: SourceKind
    requests: tuple[Request, ...]
    selector: SelectiveBuilder

    @staticmethod
    def of(
        label: str, kind: SourceKind, requests: Iterable[Request], rest: SelectiveBuilder
    ) -> Source:
        """`rest` has the selector's fields other than `operators`."""
        requests = tuple(requests)
        operators: dict[str, SelectedOperator] = {}
        for name, _, entry, _ in requests:
            key = name.qualified
            operators[key] = operators[key].merged(entry) if key in operators else entry
        return Source(label, kind, requests, rest._replace(operators=operators))


# A list or a model says nothing of dtypes, classes or features, so it must not prune them.
NAMES_ONLY = SelectiveBuilder(include_all_non_op_selectives=True)


class Selection(NamedTuple):
    sources: tuple[Source, ...]
    selector: SelectiveBuilder

    @staticmethod
    def unite(sources: Sequence[Source]) -> Selection:
        merged = SelectiveBuilder().merged(*(source.selector for source in sources))
        # In a selector, a non-root overload overrules its bare name. It must not take
        # away what a list asks for.
        listed = {
            request.name.bare
            for source in sources
            for request in source.requests
            if source.kind == "list" and request.covers_all_overloads
        }
        operators = {
            name: entry._replace(is_root_operator=True)
            if not entry.is_root_operator and name.partition(".")[0] in listed
            else entry
            for name, entry in merged.operators.items()
        }
        return Selection(tuple(sources), merged._replace(operators=operators))

    @property
    def requests(self) -> list[Request]:
        return [request for source in self.sources for request in source.requests]

    def calls(self) -> Callable[[OperatorName], list[Call] | None]:
        """A lookup of all calls to an operator. It gives None if any call may come."""
        by_bare_name: dict[str, list[Request]] = {}
        for request in self.requests:
            if request.entry.is_root_operator:
                by_bare_name.setdefault(request.name.bare, []).append(request)

        def lookup(name: OperatorName) -> list[Call] | None:
            known = [r.calls for r in by_bare_name.get(name.bare, ()) if r.covers(name)]
            return [c for calls in known for c in calls or ()] if known and all(known) else None

        return lookup

    def wants(self, name: OperatorName) -> bool:
        return self.selector.is_root_operator(name.qualified)


EVERYTHING = Selection((), SelectiveBuilder.get_nop_selector())
