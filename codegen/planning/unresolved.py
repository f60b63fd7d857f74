"""Sorts the requested operators that get no code into built-in, provided and missing ones."""

from codegen.diagnostics import (
    MOST_LISTED,
    Note,
    Position,
    Report,
    Severity,
    counted,
    listed,
    quoted,
)
from codegen.model.schema import OperatorName
from codegen.operators.index import OperatorIndex
from codegen.operators.provided import ProvidedOperators
from codegen.options import Options
from codegen.runtimes import RuntimeOperators
from codegen.selection.requests import EXACT_NOTE, Request, Selection
from codegen.selection.spellings import suggestion

# If many operators are missing, a few get a message each, and one message lists the rest.
_MOST_IN_DETAIL, _MOST_NAMED = 3, 40
_MOST_SEARCHES = 50  # Limits the "did you mean" searches, which take milliseconds each.


class UnresolvedRequests:
    """The requests for operators that no source defines, or that the runtime has already."""

    def __init__(
        self,
        selection: Selection,
        index: OperatorIndex,
        runtime: RuntimeOperators,
        provided: ProvidedOperators,
        has_registry: bool = True,
    ) -> None:
        self._has_registry = has_registry
        self.built_in: dict[OperatorName, list[Request]] = {}
        self.provided: dict[OperatorName, list[Request]] = {}
        self.missing: dict[OperatorName, list[Request]] = {}
        self._selection, self._index, self._runtime = selection, index, runtime
        self._models = {each.label for each in selection.inputs if each.kind == "model"}
        self._suggestions: dict[OperatorName, str] = {}
        for request in selection.requests:
            name, is_bare = request.name, request.covers_all_overloads
            # ExecuTorch's kernels call each other in C++, so only root operators need registering.
            if not index.must_define(request):
                continue
            covered = list(filter(request.covers, index.overloads(name)))
            if not all(map(index.is_registered_already, covered)):
                continue
            if covered or name.qualified in (runtime.bare_names if is_bare else runtime.overloads):
                group = self.built_in
            elif provided.position_of(name) or (is_bare and provided.has_an_overload(name)):
                group = self.provided
            else:
                group = self.missing
            group.setdefault(name, []).append(request)

    def suggestion(self, name: OperatorName) -> str:
        """Returns a note that says why a name is unknown, or suggests a similar name."""
        if name not in self._suggestions:
            overloads = self._index.overloads(name)
            overloads += self._runtime.overloads_of(name) if name.overload else []
            may_search = len(self._suggestions) < _MOST_SEARCHES and not self._is_from_a_model(name)
            known = self._index.bare_names | self._runtime.bare_names if may_search else set()
            why = self._runtime.absent.get(name.qualified)
            self._suggestions[name] = why or suggestion(name, overloads, known)
        return self._suggestions[name]

    def _is_from_a_model(self, name: OperatorName) -> bool:
        return any(request.position.file in self._models for request in self.missing.get(name, ()))

    def _report_all_missing(self, report: Report, options: Options) -> None:
        needed = self._index.needed_by_models(self._selection)
        by_file: dict[tuple[str, Severity], list[OperatorName]] = {}
        for name, requests in self.missing.items():
            key = requests[0].position.file, options.severity_for(name in needed)
            by_file.setdefault(key, []).append(name)
        for (file, severity), names in by_file.items():
            in_detail = names if len(names) <= MOST_LISTED else names[:_MOST_IN_DETAIL]
            for name in in_detail:
                self._report_missing(name, self.missing[name], report, severity)
            if others := [name.qualified for name in names[len(in_detail) :]]:
                text = f"{len(others):,} more operators are missing: {listed(others, _MOST_NAMED)}"
                report.add(severity, text, Position(file), "explain --json names them all")

    def report_to(self, report: Report, options: Options) -> None:
        if self._index.reports_missing:
            self._report_all_missing(report, options)
        self._warn_of_missed_overloads(report)
        if self.built_in and self._has_registry:
            count = counted(len(self.built_in), "selected operator")
            report.add(
                "note", f"the runtime provides {count} itself", None, *self._needed_libraries()
            )
        if self.missing:  # An entry whose name is unreadable may define the missing operator.
            faults = self._index.nameless_faults()
            report.extend(fault._replace(severity=options.unsupported_severity) for fault in faults)

    def _report_missing(
        self, name: OperatorName, requests: list[Request], report: Report, severity: Severity
    ) -> None:
        first, *others = requests
        problem, other_file = self._index.missing_message, self._index.other_file
        cause = f"it may be in {other_file}, or the model may be from another version"
        if name.qualified in self._runtime.absent:
            problem, cause = "the runtime lacks", ""
        hint = "; if other code registers it, pass --provided" if self._has_registry else ""
        elsewhere = {r.position.file: r for r in reversed(others)}.values()  # One from each file.
        also = [Note("also asked for here", r.position) for r in reversed(elsewhere)][:MOST_LISTED]
        report.add(
            severity,
            f"{problem} {quoted(name.qualified)}",
            first.position,
            self.suggestion(name),
            *(note for note in also if note.position != first.position),
            cause if self._is_from_a_model(name) else "",
            f"searched {self._index.searched}{hint}",
        )

    def _needed_libraries(self) -> list[str]:
        """Returns a note for each library that the runtime must be built with."""
        by_library: dict[str, list[str]] = {}
        for name in sorted(name.qualified for name in self.built_in):
            if library := self._runtime.needs.get(name):
                by_library.setdefault(library, []).append(name)
        return [
            f"the runtime must be built with {library} for {listed(names, 1)}"
            for library, names in sorted(by_library.items())
        ]

    def _warn_of_missed_overloads(self, report: Report) -> None:
        """Warns if `aten::add`, say, selects only the built-in add of numbers, not `add.Tensor`."""
        selection = self._selection
        for request in (request for group in self.built_in.values() for request in group):
            is_deliberate = (
                request.position.file in self._models or EXACT_NOTE in request.entry.debug_info
            )
            if request.name.overload or is_deliberate or not request.entry.is_root_operator:
                continue
            overloads = self._index.overloads(request.name)
            if overloads and not any(map(selection.wants, overloads)):
                report.warning(
                    f"{quoted(request.name.bare)} selects only an overload built into the runtime",
                    request.position,
                    f"the overloads with a wrapper are {listed(n.qualified for n in overloads)}",
                    "name one of them; in a selector, 'include_all_overloads: true' selects all",
                )
