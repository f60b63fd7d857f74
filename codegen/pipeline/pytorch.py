"""Plans the targets that run inside PyTorch."""

from __future__ import annotations

from codegen.diagnostics import Report, fault
from codegen.pipeline.plan import Options, Plan
from codegen.readers.catalog import Catalog
from codegen.schema_source import find_schemas
from codegen.selection.accounting import Known, account_for, report_account
from codegen.selection.flags import SelectionReader
from codegen.selection.runtime_operators import LITE_INTERPRETER, data_files, runtime_operators
from codegen.targets.lightweight import files as lightweight


def plan_pytorch(options: Options, report: Report) -> Plan:
    if options.kernels or options.exception_boundary:
        raise fault("--kernels and --add-exception-boundary are for --target executorch")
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
    account = account_for(selection.requests, known)
    report_account(account, selection, known, options.severity, report)
    if account.missing:  # One of these may be the entry that was meant.
        report.extend(d._replace(severity=options.severity) for d in catalog.nameless_faults())
    report.raise_if_failed()
    listed = None if selector.include_all_operators else len(selector.operators)
    shards = lightweight.Shards.default(listed)
    if options.shards:
        shards = lightweight.Shards(options.shards, options.shards)
    files = lightweight.generate(functions, shards, options.manual_registration)
    inputs = [*source, *reader.files_read, *data_files()]
    return Plan(selection, functions, files, inputs, known, account)
