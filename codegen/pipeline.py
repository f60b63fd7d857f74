"""From options to a plan."""

from __future__ import annotations

from typing import NamedTuple

from codegen.diagnostics import Report, Severity
from codegen.model.function import NativeFunction
from codegen.readers.catalog import Catalog
from codegen.schema_source import find_schemas
from codegen.selection.accounting import Known, account_for, report_account
from codegen.selection.flags import SelectionFlags, SelectionReader
from codegen.selection.runtime_operators import (
    LITE_INTERPRETER,
    UPGRADERS,
    data_file,
    runtime_operators,
)
from codegen.selection.sources import Selection
from codegen.targets.common import SourceFile
from codegen.targets.lightweight import files as lightweight


class Options(NamedTuple):
    """Everything that decides what is generated."""

    source_path: str | None = None
    aten_yaml_path: str | None = None
    tags_path: str | None = None
    selection: SelectionFlags = SelectionFlags()
    strict: bool = False
    shards: int | None = None
    manual_registration: str | None = None
    check_every_entry: bool = False

    @property
    def severity(self) -> Severity:
        """Of a selected operator that cannot be generated."""
        return "error" if self.strict else "warning"


class Plan(NamedTuple):
    selection: Selection
    functions: list[NativeFunction]
    files: list[SourceFile]
    inputs: list[str]


def make_plan(options: Options, report: Report) -> Plan:
    """Reads every input and reports every fault. Raises InputError if there is an error."""
    reader = SelectionReader(report, options.severity)
    selection = reader.read(options.selection)
    source = find_schemas(options.source_path, options.aten_yaml_path, options.tags_path, report)
    catalog = Catalog(source.functions, source.tags, report)
    selector = selection.selector
    if selector.include_all_operators:
        functions = catalog.functions(report)
    else:
        functions = catalog.select((r.name for r in selection.requests), selection.wants, report)
    lightweight.check(catalog.functions(report) if options.check_every_entry else functions, report)
    known = Known(
        catalog.overloads, catalog.bare_names, runtime_operators(LITE_INTERPRETER), catalog.path
    )
    account = account_for(selection, known)
    report_account(account, selection, known, options.severity, report)
    if account.missing:  # One of these may be the entry that was meant.
        report.extend(d._replace(severity=options.severity) for d in catalog.nameless_faults())
    report.raise_if_failed()
    if not functions and not account.missing:
        _explain_emptiness(selection, report)
    listed = None if selector.include_all_operators else len(selector.operators)
    shards = lightweight.Shards.default(listed)
    if options.shards:
        shards = lightweight.Shards(options.shards, options.shards)
    files = lightweight.generate(functions, shards, options.manual_registration)
    data = [str(data_file(stem)) for stem in (LITE_INTERPRETER, UPGRADERS)]
    return Plan(selection, functions, files, [*source, *reader.files_read, *data])


def _explain_emptiness(selection: Selection, report: Report) -> None:
    requests = selection.requests
    if requests and not any(request.entry.is_root_operator for request in requests):
        message = "nothing is generated: only root operators get wrappers, and none is a root"
        report.warning(message, requests[0].position)
    elif not requests:
        report.add("note", "the selection is empty, so the generated library holds no operators")
