"""Accounts for the requests that no source answers: the runtime has them, or they are missing."""

from __future__ import annotations

from codegen.diagnostics import MOST_LISTED, Note, Report, Severity, counted, listed, quoted
from codegen.model.schema import OperatorName
from codegen.operators.index import OperatorIndex
from codegen.operators.suggestions import suggestion
from codegen.runtimes import RuntimeOperators
from codegen.selection.requests import Request, Selection

_MOST_SEARCHES = 50  # For close names. Each takes some milliseconds.


class UnresolvedRequests:
    def __init__(self, selection: Selection, index: OperatorIndex, runtime: RuntimeOperators):
        self.provided: dict[OperatorName, list[Request]] = {}
        self.missing: dict[OperatorName, list[Request]] = {}
        self._selection, self._index, self._runtime = selection, index, runtime
        self._suggestions: dict[OperatorName, str] = {}
        for request in selection.requests:
            if index.has_kernel_libraries and not request.entry.is_root_operator:
                continue  # A kernel does not call other operators through the registry.
            covered = list(filter(request.covers, index.overloads(request.name)))
            if not all(map(index.is_registered_already, covered)):
                continue
            built_in = runtime.bare_names if request.covers_all_overloads else runtime.overloads
            group = self.provided if covered or request.name.qualified in built_in else self.missing
            group.setdefault(request.name, []).append(request)

    def suggestion(self, name: OperatorName) -> str:
        """Returns a note on what an unknown name may have been meant for, or nothing."""
        if name not in self._suggestions:
            overloads = self._index.overloads(name)
            overloads += self._runtime.overloads_of(name) if name.overload else []
            may_search = len(self._suggestions) < _MOST_SEARCHES
            known = self._index.bare_names | self._runtime.bare_names if may_search else set()
            self._suggestions[name] = suggestion(name, overloads, known)
        return self._suggestions[name]

    def report_to(self, report: Report, severity: Severity) -> None:
        index = self._index
        problem = "no kernel for" if index.has_kernel_libraries else "unknown operator"
        for name, (first, *others) in self.missing.items():
            also = [Note("also asked for here", r.position) for r in others[:MOST_LISTED]]
            report.add(
                severity,
                f"{problem} {quoted(name.qualified)}",
                first.position,
                self.suggestion(name),
                *(note for note in also if note.position != first.position),
                f"searched {index.searched}",
            )
        self._warn_of_built_in_namesakes(report)
        if self.provided:
            count = counted(len(self.provided), "selected operator")
            report.add("note", f"the runtime provides {count} itself")
        if self.missing:  # One of these may be the entry that was meant.
            report.extend(fault._replace(severity=severity) for fault in index.nameless_faults())

    def _warn_of_built_in_namesakes(self, report: Report) -> None:
        """Warns of `aten::add` without its overloads: it is the built-in for two numbers."""
        selection = self._selection
        from_models = {
            r for each in selection.inputs if each.kind == "model" for r in each.requests
        }
        for request in (request for group in self.provided.values() for request in group):
            if (
                request.name.overload
                or request in from_models
                or not request.entry.is_root_operator
            ):
                continue
            overloads = self._index.overloads(request.name)
            if overloads and not any(map(selection.wants, overloads)):
                report.warning(
                    f"{quoted(request.name.bare)} without its overloads is only a built-in",
                    request.position,
                    f"those with a wrapper are {listed(name.qualified for name in overloads)}",
                    "name one of them, or set 'include_all_overloads: true'",
                )
