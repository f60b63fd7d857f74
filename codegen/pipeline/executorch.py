"""Plans the ExecuTorch target."""

from __future__ import annotations

from collections.abc import Sequence

from codegen.diagnostics import Note, Report, fault, quoted
from codegen.model.function import NativeFunction
from codegen.model.kernels import Call, Kernel, KernelEntry, key_text
from codegen.model.schema import OperatorName
from codegen.pipeline.libraries import Libraries
from codegen.pipeline.plan import Options, Plan
from codegen.selection.accounting import Known, account_for, report_account
from codegen.selection.flags import SelectionReader
from codegen.selection.runtime_operators import (
    EXECUTORCH,
    data_files,
    runtime_operators,
)
from codegen.targets.common import Declared, check_declarations
from codegen.targets.executorch import files as target
from codegen.targets.executorch.dtypes import needed_dtypes
from codegen.targets.executorch.kernel_choice import choose_kernels
from codegen.targets.executorch.selective_headers import selective_headers


def plan_executorch(options: Options, report: Report) -> Plan:
    libraries = Libraries(options, report)
    namespaces = {name.namespace for name in libraries.naming}
    reader = SelectionReader(report, options.severity, namespaces, with_calls=True)
    selection = reader.read(options.selection)
    everything = selection.selector.include_all_operators
    if everything and not libraries.files_read:
        raise fault(
            "--target executorch needs a kernel file", None, "pass --kernels or --custom-ops"
        )
    if (options.shards or 1) > 1:
        report.warning("--shards has no effect: ExecuTorch's build compiles one file")

    runtime = runtime_operators(EXECUTORCH)
    operators, dtypes, refused = [], {}, {}
    calls = selection.calls()
    for name, (winner, *losers) in sorted(libraries.naming.items()):
        for library in [winner, *losers] if options.check_every_entry else ():
            libraries.entry(name, library)
        if not selection.wants(name):
            continue
        entry, its_calls = libraries.entry(name, winner), None if everything else calls(name)
        if entry is None:
            refused[name] = "refused", "its entry has no usable schema"
        elif refusal := _refusal(entry):
            refused[name] = refusal
            message = f"{quoted(name.qualified)} cannot be generated: {refusal[1]}"
            report.add(options.severity, message, entry.position)
        elif kernels := _kernels_for(entry, its_calls, options, report):
            operators.append(target.Registered(entry.function, kernels))
            dtypes[name] = needed_dtypes(entry.function.func, its_calls)
        else:
            refused[name] = "no_kernel", "none serves the dtypes and dim orders of its calls"

    known = Known(
        libraries.overloads, libraries.bare_names, runtime, libraries.searched, "no kernel for"
    )
    account = account_for([r for r in selection.requests if r.entry.is_root_operator], known)
    if not report.failed or libraries.naming:  # Else an unreadable file explains it all.
        report_account(account, selection, known, options.severity, report)
    declared = target.declared_kernels(operators)
    check_declarations(declared, report)
    report.raise_if_failed()

    prim_ops = [name for name in runtime.overloads if selection.wants(OperatorName.split(name))]
    slots = sum(len(operator.kernels) for operator in operators) + len(runtime.overloads)
    files = target.generate(
        operators,
        declared,
        options.manual_registration,
        options.exception_boundary,
        bool(libraries.python),
    )
    files += libraries.python.files(for_executorch=True)
    files += selective_headers(
        None if everything else dtypes, prim_ops, None if everything else slots
    )
    inputs = [*libraries.files_read, *reader.files_read, *data_files()]

    def callees(function: NativeFunction) -> list[Declared]:
        return [kernel for kernel in declared if kernel.function.name == function.name]

    functions = [operator.function for operator in operators]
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
        defined=libraries.defined,
        callees=callees,
        slots=target.slots,
        libraries=libraries.positions,
    )


def _refusal(entry: KernelEntry) -> tuple[str, str] | None:
    if entry.function.name.qualified in runtime_operators(EXECUTORCH).overloads:
        return "refused", "it is a prim op, which the runtime registers itself"
    if not entry.kernels and entry.function.dispatch:
        return "no_kernel", "its 'dispatch' has no CPU or composite kernel"
    if not entry.kernels:
        return "no_kernel", "its entry has no 'kernels', as in ATen mode, which is not supported"
    problem = target.why_not(entry.function)
    return ("refused", problem) if problem else None


def _kernels_for(
    entry: KernelEntry, calls: Sequence[Call] | None, options: Options, report: Report
) -> list[Kernel]:
    """Reports each call that no kernel serves."""
    name = entry.function.name
    kernels, unserved = choose_kernels(entry, calls)
    for key in unserved:
        report.add(
            options.severity,
            f"no kernel of {quoted(name.qualified)} serves a call with the key {key_text(key)}",
            entry.position,
            *(
                Note(f"this serves {key_text(k.key)}", k.position)
                for k in entry.kernels[:8]
                if k.key
            ),
            "a kernel with 'arg_meta: null' serves every call",
        )
    return kernels
