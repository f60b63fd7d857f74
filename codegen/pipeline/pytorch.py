"""Plans the two targets that run inside PyTorch: lightweight and dispatcher."""

from __future__ import annotations

from codegen.diagnostics import Report, fault, quoted
from codegen.model.function import NativeFunction
from codegen.pipeline.definitions import Definitions
from codegen.pipeline.plan import Options, Plan
from codegen.selection.accounting import Known, account_for, report_account
from codegen.selection.flags import SelectionReader
from codegen.selection.runtime_operators import LITE_INTERPRETER, data_files, runtime_operators
from codegen.selection.sources import EVERYTHING, Selection
from codegen.targets import custom_kernels
from codegen.targets.common import Declared, SourceFile, check_declarations
from codegen.targets.custom_kernels import CustomOperator
from codegen.targets.dispatcher import files as dispatcher
from codegen.targets.lightweight import files as lightweight
from codegen.targets.slots import argument_slots


def plan_pytorch(options: Options, report: Report) -> Plan:
    is_dispatcher = options.target == "dispatcher"
    if options.kernels or options.exception_boundary:
        raise fault("--kernels and --add-exception-boundary are for --target executorch")
    if is_dispatcher and not options.custom_ops:
        raise fault("--target dispatcher needs --custom-ops")
    definitions = None
    with report.collecting():
        definitions = Definitions(options, report)
    namespaces = {n for c in definitions.custom for n in c.namespaces} if definitions else set()
    reader = SelectionReader(report, options.severity, namespaces)
    selection = reader.read(options.selection)
    if definitions is None:
        raise report.as_error()

    matters = (lambda _: True) if options.check_every_entry else selection.wants
    for catalog in definitions.custom:
        definitions.selected(catalog, EVERYTHING if options.check_every_entry else selection)
    custom = custom_kernels.resolve(definitions.custom_functions(matters))
    check_declarations([k for op in custom.values() for k in op.kernels.values()], report)
    chosen, refused = [], {}
    for name, operator in custom.items():
        if matters(name) and (refusal := _refusal(operator, is_dispatcher)):
            refused[name] = refusal
            message = f"{quoted(name.qualified)} cannot be generated: {refusal[1]}"
            report.add(options.severity, message, operator.function.position)
        elif selection.wants(name):
            chosen.append(operator)
    native = [] if is_dispatcher else definitions.selected(definitions.native, selection)
    if not is_dispatcher:
        checked = definitions.native.functions(report) if options.check_every_entry else native
        lightweight.check(checked, chosen, report)

    runtime = runtime_operators(LITE_INTERPRETER)
    known = Known(definitions.overloads, definitions.bare_names, runtime, definitions.searched)
    account = account_for(selection.requests, known)
    if is_dispatcher:  # PyTorch has registered its own operators already.
        answered = set(selection.requests) - {*account.provided, *account.missing}
        account.provided.extend(
            r for r in selection.requests if r in answered and not any(map(r.covers, custom))
        )
    report_account(account, selection, known, options.severity, report)
    for catalog in definitions.catalogs if account.missing else ():
        # One of these may be the entry that was meant.
        report.extend(d._replace(severity=options.severity) for d in catalog.nameless_faults())
    report.raise_if_failed()

    files = _files(options, selection, native, chosen)
    if options.custom_ops:
        files += custom_kernels.headers(custom.values(), bool(definitions.python))
        files += definitions.python.files(for_executorch=False)
    functions = native + [operator.function for operator in chosen]
    inputs = [*definitions.files_read, *reader.files_read, *data_files()]

    def callees(function: NativeFunction) -> list[Declared]:
        operator = custom.get(function.name)
        if is_dispatcher and operator:
            return list(operator.kernels.values())
        return [(operator and lightweight.cpu_kernel(operator)) or lightweight.aten_call(function)]

    return Plan(
        options.target,
        selection,
        functions,
        refused,
        files,
        inputs,
        namespaces,
        known,
        account,
        defined=definitions.defined,
        callees=callees,
        python_kernels=definitions.python.kernels,
        slots=lambda function: argument_slots(function.func),
        is_registered_already=lambda name: (
            is_dispatcher and name in definitions.native.overloads(name)
        ),
    )


def _refusal(operator: CustomOperator, is_dispatcher: bool) -> tuple[str, str] | None:
    if problem := operator.problem or (is_dispatcher and dispatcher.why_not(operator.function)):
        return "refused", problem
    if not is_dispatcher and not lightweight.cpu_kernel(operator):
        return "no_kernel", "it has no CPU or composite kernel"
    return None


def _files(
    options: Options,
    selection: Selection,
    native: list[NativeFunction],
    custom: list[CustomOperator],
) -> list[SourceFile]:
    if options.target == "dispatcher":
        return dispatcher.generate(custom, options.manual_registration)
    selector = selection.selector
    listed = None if selector.include_all_operators else len(selector.operators)
    shards = lightweight.Shards.default(listed)
    if options.shards:
        shards = lightweight.Shards(options.shards, options.shards)
    return lightweight.generate(native, custom, shards, options.manual_registration)
