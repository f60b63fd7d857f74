"""Decides which operators and files are generated, in the same way for every target."""

from collections.abc import Sequence
from typing import Any

from codegen.diagnostics import Note, Position, Report, quoted
from codegen.model.schema import OperatorName
from codegen.operators.provided import ProvidedOperators
from codegen.options import Options
from codegen.planning.decisions import Decider, Outcomes
from codegen.planning.plan import Decision, Plan
from codegen.planning.unresolved import UnresolvedRequests
from codegen.runtimes import RuntimeOperators, data_files
from codegen.selection.requests import Selection
from codegen.selection.selection_reader import SelectionReader
from codegen.targets.protocol import Build, Reason, Refusal, Target
from codegen.targets.registry import open_target

_IN_THE_APP = (Reason.SELECTED, Reason.PROVIDED)


def make_plan(options: Options, report: Report) -> Plan:
    """Reads every input and returns the plan. Raises InputError if there is an error."""
    return read_and_plan(open_target(options, report))


def read_and_plan(
    target: Target[Any],
    asked_about: Sequence[str] = (),
    blockers: Report | None = None,
    describes_methods: bool = False,
) -> Plan:
    """Reads the selection and plans it. The arguments are as for `plan_selection`."""
    options = target.options
    reader = SelectionReader(
        target.report,
        options.unsupported_severity,
        target.index.known(),
        detail=target.model_detail,
        backends=(target.linked_backends, options.model_severity),
    )
    selection = reader.read(options.selection)
    plan = plan_selection(target, selection, asked_about, blockers, describes_methods)
    if not (plan.bindings or plan.missing or plan.selection.removed):
        _report_empty_build(plan.selection, target.report)
    return plan._replace(inputs=[*plan.inputs, *reader.files_read], searched=reader.searched)


def plan_selection(
    target: Target[Any],
    selection: Selection,
    asked_about: Sequence[str] = (),
    blockers: Report | None = None,
    describes_methods: bool = False,
) -> Plan:
    """Binds the selected operators, and checks the build. Raises InputError for an error.

    The operators in `asked_about` get a decision even if no input names them. If `blockers` is
    given, errors that stop `generate` but not `explain` are added to it instead of being raised.
    `describes_methods` fills `Plan.methods`, which can take as long as compiling the models.
    """
    options, report, index = target.options, target.report, target.index
    provided = ProvidedOperators(options, index, report)
    if not index.namespaces():  # A source could not be read, so every name would seem unknown.
        report.raise_if_failed()
    _warn_of_other_runtimes(selection, target)
    selection = target.lower(selection)
    outcomes = _bind(target, selection, provided)
    bindings = [outcome for outcome in outcomes.values() if not isinstance(outcome, Refusal)]
    build = Build(bindings, selection, index.python_kernels, provided)
    target.complete(build)
    outcomes |= {binding.function.name: binding for binding in build.bindings}
    target.check(build)
    (blockers or report).extend(target.blockers())

    # Built-ins are looked up only by name, so a run that names no operator need not load them.
    built_ins = target.built_ins() if selection.requests or asked_about else RuntimeOperators()
    unresolved = UnresolvedRequests(selection, index, built_ins, provided, target.has_registry)
    decider = Decider(selection, index, built_ins, provided, unresolved)
    asked_names = decider.resolve_names(asked_about, report)
    unresolved.report_to(report, options)
    if options.check_every_entry:  # The operators that are not selected were bound only as a check.
        outcomes = {name: each for name, each in outcomes.items() if selection.wants(name)}
        build.bindings = [b for b in build.bindings if b.function.name in outcomes]
    decisions = decider.decisions(outcomes, asked_names)
    provided_names = [name for name, each in decisions.items() if each.reason is Reason.PROVIDED]
    provided.check_schemas(provided_names)
    _check_calls(decisions, target)
    report.raise_if_failed()

    refused = [name for name, outcome in outcomes.items() if isinstance(outcome, Refusal)]
    return Plan(
        target=options.target,
        selection=selection,
        decisions=decisions,
        asked_about=asked_names,
        built_in=list(unresolved.built_in),
        provided=provided_names,
        missing=[*unresolved.missing, *refused],
        files=target.files(build),
        inputs=[*target.files_read(), *provided.files_read, *data_files()],
        python_kernels=index.python_kernels,
        custom_names=frozenset(index.custom_names()),
        kernel_sources=build.kernel_sources,
        runtime=built_ins,
        capabilities=target.capabilities(build),
        methods=list(target.methods(build)) if describes_methods else (),
    )


def _bind(target: Target[Any], selection: Selection, provided: ProvidedOperators) -> Outcomes:
    """Asks the target to bind each selected operator, and reports the ones that it refuses."""
    options, report, index = target.options, target.report, target.index
    if options.check_every_entry or selection.selector.include_all_operators:
        definitions = index.definitions(None, lambda _: True)
        report.extend(index.nameless_faults())
    else:
        definitions = index.definitions([r.name for r in selection.requests], selection.wants)
    if options.check_every_entry:
        report.extend(index.overruled_faults())
    outcomes: Outcomes = {}
    needed = index.needed_by_models(selection)
    for name, (operator, diagnostics) in definitions.items():
        if options.provided and provided.position_of(name):
            continue
        if diagnostics:
            report.extend(diagnostics)
        if operator is None:
            outcomes[name] = Refusal(Reason.REFUSED, "its entry has no usable schema")
            if name in needed and not report.failed:
                message = f"a model needs {quoted(name.qualified)}, whose entry has no schema"
                report.add(options.model_severity, message)
            continue
        outcome = outcomes[name] = target.bind(operator, selection.calls_of(name))
        if isinstance(outcome, Refusal) and not outcome.is_reported:
            message = f"{quoted(name.qualified)} cannot be generated: {outcome.text}"
            report.add(options.severity_for(name in needed), message, operator.position)
    return outcomes


def _report_empty_build(selection: Selection, report: Report) -> None:
    requests = selection.requests
    if requests and not any(request.entry.is_root_operator for request in requests):
        message = "nothing is generated: every selected operator has is_root_operator: false"
        report.warning(message, requests[0].position)
    elif not (requests or selection.selector.include_all_operators or selection.backends):
        report.add("note", "the selection is empty, so the library holds no operators")


def _warn_of_other_runtimes(selection: Selection, target: Target[Any]) -> None:
    for each in selection.inputs:
        if each.origin and (hint := target.wrong_runtime_hints.get(each.origin)):
            message = f"this is {each.origin.value}, and the target is {target.options.target}"
            target.report.warning(message, Position(each.label), hint)


def _check_calls(decisions: dict[OperatorName, Decision], target: Target[Any]) -> None:
    """Reports each distinct call in a model that does not fit the operator's schema."""
    for name, decision in decisions.items():
        function = decision.function
        if not (function and decision.requests and decision.reason in _IN_THE_APP):
            continue
        winner = decision.library_entries[:1] if decision.reason is Reason.SELECTED else ()
        entries = [position for position in winner if position.file != function.position.file]
        for request in decision.requests:
            for method, text in target.mismatches(function, request):
                target.report.add(
                    target.options.model_severity,
                    f"{quoted(method)} calls {quoted(name.qualified)} against its schema: {text}",
                    request.position,
                    Note(f"the schema is {function}", function.position),
                    *(Note("this entry's 'op' uses that schema", position) for position in entries),
                    "the model and the schema may be from different versions",
                )
