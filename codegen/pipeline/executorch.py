"""Plans the ExecuTorch target."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from codegen.diagnostics import Note, Position, Report, fault, quoted
from codegen.model.function import NativeFunction
from codegen.model.kernels import Call, KernelEntry, key_text
from codegen.model.schema import OperatorName
from codegen.pipeline.plan import Options, Plan
from codegen.readers.catalog import Catalog
from codegen.readers.kernel_library import KernelLibrary
from codegen.readers.yaml_reader import read_yaml
from codegen.schema_source import find_schemas
from codegen.selection.accounting import Known, account_for, report_account, suggestion
from codegen.selection.flags import SelectionReader
from codegen.selection.runtime_operators import (
    EXECUTORCH,
    NO_OPERATORS,
    data_files,
    runtime_operators,
)
from codegen.targets.common import check_declarations
from codegen.targets.executorch import files as target
from codegen.targets.executorch.dtypes import needed_dtypes
from codegen.targets.executorch.kernel_choice import choose_kernels
from codegen.targets.executorch.selective_headers import selective_headers


class Libraries:
    """The kernel files. The first to name an operator has it."""

    def __init__(self, options: Options, report: Report) -> None:
        self._options = options
        self._report = report
        self.files_read = list(dict.fromkeys([*options.custom_ops, *options.kernels]))
        self.searched = ", ".join(self.files_read) or "no kernel file"
        self.naming: dict[OperatorName, list[KernelLibrary]] = {}
        for path in self.files_read:
            with report.collecting():
                library = KernelLibrary(read_yaml(path), report)
                for name in library.names:
                    self.naming.setdefault(name, []).append(library)
        self._overloads: dict[str, list[OperatorName]] = {}
        for name in self.naming:
            self._overloads.setdefault(name.bare, []).append(name)

    def overloads(self, name: OperatorName) -> list[OperatorName]:
        return self._overloads.get(name.bare, [])

    def bare_names(self) -> list[str]:
        return list(self._overloads)

    def entry(self, name: OperatorName, library: KernelLibrary) -> KernelEntry | None:
        return library.entry(name, self._borrow_schema, self._report)

    @cached_property
    def _catalog(self) -> Catalog | None:
        """Read only if an entry has `op:`."""
        options = self._options
        with self._report.collecting():
            paths = options.source_path, options.aten_yaml_path, options.tags_path
            source = find_schemas(*paths, self._report)
            self.files_read += source
            return Catalog(source.functions, source.tags, self._report)
        return None

    def _borrow_schema(self, name: OperatorName, position: Position) -> NativeFunction | None:
        catalog = self._catalog
        if catalog is None:
            return None
        if name in catalog.overloads(name):
            return next(iter(catalog.select([name], name.__eq__, self._report)), None)
        known = Known(catalog.overloads, catalog.bare_names, NO_OPERATORS, catalog.path)
        self._report.add(
            self._options.severity,
            f"'op' names the unknown operator {quoted(name.qualified)}",
            position,
            suggestion(name, known, catalog.bare_names()),
            f"searched {catalog.path}; an operator of your own needs 'func'",
        )
        return None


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
    operators, dtypes = [], {}
    calls = selection.calls()
    for name, (winner, *losers) in sorted(libraries.naming.items()):
        for library in [winner, *losers] if options.check_every_entry else ():
            libraries.entry(name, library)
        if selection.wants(name) and (entry := libraries.entry(name, winner)):
            its_calls = None if everything else calls(name)
            if registered := _registered(entry, its_calls, options, report):
                operators.append(registered)
                dtypes[name] = needed_dtypes(entry.function.func, its_calls)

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
        operators, declared, options.manual_registration, options.exception_boundary
    )
    files += selective_headers(
        None if everything else dtypes, prim_ops, None if everything else slots
    )
    inputs = [*libraries.files_read, *reader.files_read, *data_files()]
    return Plan(selection, [o.function for o in operators], files, inputs, known, account)


def _registered(
    entry: KernelEntry, calls: Sequence[Call] | None, options: Options, report: Report
) -> target.Registered | None:
    """None, with the reason reported, if the operator cannot be generated."""
    name = entry.function.name
    reason = target.why_not(entry.function)
    if name.qualified in runtime_operators(EXECUTORCH).overloads:
        reason = "it is a prim op, which the runtime registers itself"
    elif not entry.kernels:
        reason = "its entry has no 'kernels', as in ATen mode, which is not supported"
    if reason:
        message = f"{quoted(name.qualified)} cannot be generated: {reason}"
        report.add(options.severity, message, entry.position)
        return None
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
    return target.Registered(entry.function, kernels) if kernels else None
