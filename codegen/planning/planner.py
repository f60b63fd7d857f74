"""Makes the plan, in the same way for every target."""

from __future__ import annotations

from dataclasses import replace

from codegen.diagnostics import Report, quoted
from codegen.model.kernel_sources import KernelSources
from codegen.model.schema import OperatorName
from codegen.operators.index import OperatorIndex
from codegen.options import Options
from codegen.planning.plan import Decision, Plan
from codegen.planning.unresolved import UnresolvedRequests
from codegen.runtimes import data_files, runtime_operators
from codegen.selection.reading import SelectionReader
from codegen.selection.spellings import parse_name
from codegen.targets.protocol import Binding, Build, Reason, Refusal
from codegen.targets.registry import open_target


def make_plan(options: Options, report: Report) -> Plan:
    """Reads every input and reports every fault. Raises InputError if there is an error."""
    return _Planner(options, report).plan()


class _Planner:
    def __init__(self, options: Options, report: Report) -> None:
        self._options, self._report = options, report
        self._target = open_target(options, report)
        self._runtime = runtime_operators(self._target.runtime)
        self._index = OperatorIndex(options, self._target.aten_role, report)
        self._namespaces = self._index.namespaces()
        severity = options.unsupported_severity
        self._reader = SelectionReader(report, severity, self._namespaces, with_calls=True)
        self._selection = self._reader.read(options.selection)
        if not self._namespaces:  # An unreadable source would make every name unknown.
            report.raise_if_failed()

    def plan(self) -> Plan:
        options, report, index, selection = (
            self._options,
            self._report,
            self._index,
            self._selection,
        )
        outcomes = self._bind()
        bindings = [outcome for outcome in outcomes.values() if not isinstance(outcome, Refusal)]
        build = Build(
            bindings,
            selection,
            index.custom_operators(),
            index.python_kernels,
            self._kernel_sources(bindings),
        )
        self._target.check(build)
        unresolved = UnresolvedRequests(selection, index, self._runtime)
        asked_about = self._asked_about(unresolved)
        unresolved.report_to(report, options.unsupported_severity)
        if options.check_every_entry:
            outcomes = {name: each for name, each in outcomes.items() if selection.wants(name)}
            build = replace(build, bindings=[b for b in bindings if b.function.name in outcomes])

        decisions = {name: self._decision_for(name, each) for name, each in outcomes.items()}
        covered = (n for r in selection.requests for n in index.overloads(r.name) if r.covers(n))
        for name in (*covered, *unresolved.provided, *unresolved.missing, *asked_about):
            if name not in decisions:
                decisions[name] = self._decision_against(name, unresolved)
        report.raise_if_failed()
        if not build.bindings and not unresolved.missing:
            self._explain_emptiness()
        refused = [name for name, outcome in outcomes.items() if isinstance(outcome, Refusal)]
        return Plan(
            target=options.target,
            selection=selection,
            decisions=decisions,
            asked_about=asked_about,
            provided=list(unresolved.provided),
            missing=[*unresolved.missing, *refused],
            files=self._target.files(build),
            inputs=[*index.files_read, *self._reader.files_read, *data_files()],
            python_kernels=index.python_kernels,
            kernel_sources=build.kernel_sources,
        )

    def _bind(self) -> dict[OperatorName, Binding | Refusal]:
        """Has the target bind each selected operator, and reports those that it cannot."""
        options, report, index, selection = (
            self._options,
            self._report,
            self._index,
            self._selection,
        )
        if options.check_every_entry or selection.selector.include_all_operators:
            definitions = index.definitions(None, lambda _: True)
            report.extend(index.nameless_faults())
        else:
            definitions = index.definitions([r.name for r in selection.requests], selection.wants)
        if options.check_every_entry:
            report.extend(index.overruled_faults())
        outcomes: dict[OperatorName, Binding | Refusal] = {}
        for name, (operator, diagnostics) in definitions.items():
            if diagnostics:
                report.extend(diagnostics)
            if operator is None:
                outcomes[name] = Refusal(Reason.REFUSED, "its entry has no usable schema")
                continue
            outcome = outcomes[name] = self._target.bind(operator, selection.calls_of(name))
            if isinstance(outcome, Refusal) and not outcome.is_reported:
                message = f"{quoted(name.qualified)} cannot be generated: {outcome.text}"
                report.add(options.unsupported_severity, message, operator.position)
        return outcomes

    def _kernel_sources(self, bindings: list[Binding]) -> KernelSources:
        if not self._options.kernel_sources:
            return KernelSources()
        from codegen.kernel_sources.selecting import WantedKernel, select_sources

        in_python = {kernel.position for kernel in self._index.python_kernels}
        wanted = [
            WantedKernel(k.function.name, k.path, (*k.leading, *k.signature.types), k.position)
            for binding in bindings
            for k in binding.callees()
            if k.position not in in_python
        ]
        return select_sources(wanted, self._options, self._report)

    def _decision_for(self, name: OperatorName, outcome: Binding | Refusal) -> Decision:
        """Returns the decision on a selected operator."""
        requests, entries = self._selection.requests_for(name), self._index.library_entries(name)
        if isinstance(outcome, Refusal):
            function = self._index.function(name)
            return Decision(outcome.reason, outcome.text, requests, function, entries)
        is_everything = self._selection.selector.include_all_operators
        detail = "every operator is selected" if is_everything else ""
        return Decision(Reason.SELECTED, detail, requests, outcome.function, entries, outcome)

    def _decision_against(self, name: OperatorName, unresolved: UnresolvedRequests) -> Decision:
        """Returns the decision on an operator that the target was not asked to bind."""
        index, detail = self._index, ""
        requests, function = self._selection.requests_for(name), index.function(name)
        is_defined = name in index.overloads(name)
        if (
            name in unresolved.provided
            or name.qualified in self._runtime.overloads
            or index.is_registered_already(name)
        ):
            reason = Reason.RUNTIME
        elif not is_defined and function:
            reason, detail = Reason.NO_KERNEL, f"searched {index.searched}"
        elif not is_defined:
            reason, detail = Reason.UNKNOWN, unresolved.suggestion(name)
        elif requests:
            reason = Reason.NOT_ROOT
        elif others := self._selection.requests_by_bare_name.get(name.bare):
            reason = Reason.OTHER_OVERLOAD
            detail = ", ".join(sorted({request.name.qualified for request in others}))
        else:
            reason = Reason.NOT_REQUESTED
        return Decision(reason, detail, requests, function, index.library_entries(name))

    def _asked_about(self, unresolved: UnresolvedRequests) -> list[OperatorName]:
        """Returns the operators that the user's words stand for, and reports typos."""
        names: list[OperatorName] = []
        for word in self._options.asked_about:
            parsed = parse_name(word, self._namespaces)
            found = self._overloads_meant(*parsed, unresolved) if parsed else []
            if not found:
                hint = (
                    unresolved.suggestion(parsed[0]) if parsed else "a list or model needs --select"
                )
                self._report.error(f"unknown operator {quoted(word)}", None, hint)
            names += found
        return list(dict.fromkeys(names))

    def _overloads_meant(
        self, name: OperatorName, is_exact: bool, unresolved: UnresolvedRequests
    ) -> list[OperatorName]:
        found = self._index.aten.overloads(name) + self._index.overloads(name)
        # Beside real overloads, the built-ins that nobody asks for are only noise.
        found += [
            other
            for other in self._runtime.overloads_of(name)
            if is_exact or not found or other in unresolved.provided
        ]
        found += [other for other in unresolved.missing if other.bare == name.bare]
        return [other for other in found if other == name or not is_exact]

    def _explain_emptiness(self) -> None:
        requests = self._selection.requests
        if requests and not any(request.entry.is_root_operator for request in requests):
            message = "nothing is generated: only root operators get wrappers, and none is a root"
            self._report.warning(message, requests[0].position)
        elif not requests and not self._selection.selector.include_all_operators:
            self._report.add("note", "the selection is empty, so the library holds no operators")
