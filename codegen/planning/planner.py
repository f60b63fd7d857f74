"""Makes the plan, in the same way for every target."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from codegen.diagnostics import Report, quoted
from codegen.kernel_sources.settings import SourceSettings
from codegen.model.function import Operator
from codegen.model.kernel_sources import KernelSources
from codegen.operators.index import OperatorIndex
from codegen.options import Options
from codegen.planning.custom_checks import check_custom_operator, refuse_named_files
from codegen.planning.deciding import Decider, Outcomes
from codegen.planning.model_checks import check_calls, warn_of_foreign_inputs
from codegen.planning.plan import Plan
from codegen.planning.provided import ProvidedOperators
from codegen.planning.unresolved import UnresolvedRequests
from codegen.runtimes import data_files, runtime_operators
from codegen.selection.selection_reader import SelectionReader
from codegen.targets.protocol import Binding, Build, Reason, Refusal
from codegen.targets.registry import open_target

if TYPE_CHECKING:
    from codegen.kernel_sources.signatures import KernelSignatures


def make_plan(options: Options, report: Report) -> Plan:
    """Reads every input and reports every fault. Raises InputError if there is an error."""
    return _Planner(options, report).plan()


def _settings(o: Options) -> SourceSettings:
    return SourceSettings(
        o.sources,
        o.includes_sources,
        o.kernel_sources,
        o.exclude_sources,
        o.group_sources,
        o.shards,
        o.model_severity,
    )


class _Planner:
    def __init__(self, options: Options, report: Report) -> None:
        self._options, self._report = options, report
        self._target = open_target(options, report)
        self._index = index = OperatorIndex(options, self._target.aten_role, report)
        self._written: KernelSignatures | None = None
        if options.sources or options.kernel_sources or options.includes_sources:
            from codegen.kernel_sources import signatures  # The scanner is costly to import.

            self._written = signatures.KernelSignatures(
                _settings(options), self._target.reads_every_kernel
            )
        self._namespaces = index.namespaces()
        self._provided = ProvidedOperators(options, index, report)
        self._reader = SelectionReader(
            report,
            options.unsupported_severity,
            index.known(),
            detail=self._target.model_detail,
            backends=(options.backends, options.model_severity),
        )
        self._selection = self._reader.read(options.selection)
        if self._target.takes_every_custom_operator and options.custom_ops:
            self._selection = self._selection.with_names("--custom-ops", index.custom_names())
            report.extend(index.nameless_faults())
        if not self._namespaces:  # An unreadable source would make every name unknown.
            report.raise_if_failed()

    def plan(self) -> Plan:
        options, report = self._options, self._report
        index, selection = self._index, self._selection
        warn_of_foreign_inputs(selection, self._target, report)
        outcomes = self._bind()
        sources = self._kernel_sources(outcomes)
        for name, outcome in outcomes.items():
            if not isinstance(outcome, Refusal):
                outcomes[name] = self._target.with_sources(outcome, sources)
        self._target.check(build := self._build(outcomes, sources))
        runtime = runtime_operators(self._target.runtime, self._target.release() or index.release())
        unresolved = UnresolvedRequests(
            selection, index, runtime, self._provided, self._target.has_registry
        )
        decider = Decider(selection, index, runtime, self._provided, unresolved)
        asked_about = decider.names_meant(options.asked_about, report)
        unresolved.report_to(report, options)
        if options.check_every_entry:
            outcomes = {name: each for name, each in outcomes.items() if selection.wants(name)}
            build = replace(
                build, bindings=[b for b in build.bindings if b.function.name in outcomes]
            )
        decisions = decider.decisions(outcomes, asked_about)
        for name, decision in decisions.items():
            if decision.reason is Reason.PROVIDED and (operator := self._provided.operator(name)):
                self._target.check_provided(operator, selection.calls_of(name))
        check_calls(decisions, self._target, report, options.model_severity)
        report.raise_if_failed()
        if not build.bindings and not unresolved.missing:
            self._explain_emptiness()
        refused = [name for name, outcome in outcomes.items() if isinstance(outcome, Refusal)]
        return Plan(
            target=options.target,
            selection=selection,
            decisions=decisions,
            asked_about=asked_about,
            built_in=list(unresolved.built_in),
            missing=[*unresolved.missing, *refused],
            files=self._target.files(build),
            inputs=[
                *index.files_read,
                *self._reader.files_read,
                *self._provided.files_read,
                *(self._written.files_read if self._written else ()),
                *data_files(),
            ],
            python_kernels=index.python_kernels,
            custom_names=frozenset(index.custom_names()),
            kernel_sources=build.kernel_sources,
            runtime=runtime,
            searched=self._reader.searched,
        )

    def _build(self, outcomes: Outcomes, sources: KernelSources) -> Build[Binding]:
        index = self._index
        return Build(
            [outcome for outcome in outcomes.values() if not isinstance(outcome, Refusal)],
            self._selection,
            list(map(self._as_written, index.custom_operators())),
            index.python_kernels,
            sources,
            self._provided.summary(self._selection),
            overloads_of=index.functions_like,
        )

    def _bind(self) -> Outcomes:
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
        outcomes: Outcomes = {}
        needed = selection.needed_by_models(index.has_kernel_libraries)
        for name, (operator, diagnostics) in definitions.items():
            if not self._provided.is_empty and self._provided.position_of(name):
                continue
            if diagnostics:
                report.extend(diagnostics)
            if operator is None:
                outcomes[name] = Refusal(Reason.REFUSED, "its entry has no usable schema")
                if name in needed and not report.failed:
                    message = f"a model needs {quoted(name.qualified)}, whose entry has no schema"
                    report.add(options.model_severity, message)
                continue
            if operator.is_custom or index.has_kernel_libraries:
                check_custom_operator(operator, index, self._target.registers_every_key, report)
                if not (self._written or options.check_every_entry):
                    refuse_named_files(operator.function, report)
                operator = self._as_written(operator)
                if self._written:
                    self._written.check_files(operator.function, report)
                if self._written and options.includes_sources:
                    self._written.warn_of_second_definition(operator.function, report)
            outcome = outcomes[name] = self._target.bind(operator, selection.calls_of(name))
            if isinstance(outcome, Refusal) and not outcome.is_reported:
                message = f"{quoted(name.qualified)} cannot be generated: {outcome.text}"
                report.add(options.severity_for(name in needed), message, operator.position)
        return outcomes

    def _as_written(self, operator: Operator) -> Operator:
        return self._written.noted(operator) if self._written else operator

    def _kernel_sources(self, outcomes: Outcomes) -> KernelSources:
        options, index = self._options, self._index
        in_python = frozenset(kernel.position for kernel in index.python_kernels)
        if not (options.kernel_sources or (options.sources and index.has_kernel_libraries)):
            return KernelSources(in_python=in_python)
        from codegen.kernel_sources.needed import WantedKernel
        from codegen.kernel_sources.selecting import select_sources

        wanted = [
            WantedKernel(k.function.name, k.path, (*k.leading, *k.signature.types), k.position)
            for outcome in outcomes.values()
            if not isinstance(outcome, Refusal)
            for k in outcome.callees()
            if k.position not in in_python
        ]
        return select_sources(wanted, _settings(options), self._report)._replace(
            in_python=in_python
        )

    def _explain_emptiness(self) -> None:
        requests = self._selection.requests
        if requests and not any(request.entry.is_root_operator for request in requests):
            message = "nothing is generated: only root operators get wrappers, and none is a root"
            self._report.warning(message, requests[0].position)
        elif not (
            requests or self._selection.selector.include_all_operators or self._selection.backends
        ):
            self._report.add("note", "the selection is empty, so the library holds no operators")
