"""Reports the names of a selection that no runtime knows."""

from __future__ import annotations

from functools import cache

from codegen.diagnostics import Report
from codegen.model.function import AtenRole
from codegen.operators.index import OperatorIndex
from codegen.options import Options
from codegen.planning.provided import ProvidedOperators
from codegen.planning.unresolved import UnresolvedRequests
from codegen.runtimes import Runtime, runtime_operators
from codegen.selection.requests import Selection
from codegen.selection.spellings import KnownOperators


def known_operators(options: Options) -> KnownOperators:
    """Opens the sources only if a spelling needs them. `report_typos` reports their faults."""
    index = cache(lambda: OperatorIndex(options, AtenRole.GENERATED, Report()))
    return KnownOperators((), lambda name: index().overloads(name))


def report_typos(selection: Selection, options: Options, report: Report) -> list[str]:
    """Returns the files that it has read. A model has no typos, so only `strict` checks one."""
    inputs = [each for each in selection.inputs if options.strict or each.kind != "model"]
    if not inputs:
        return []
    opening = Report()
    index = OperatorIndex(options, AtenRole.GENERATED, opening)
    # A finding names the schemas, so the note on which were chosen is not needed.
    report.extend(message for message in opening if message.severity != "note")
    report.raise_if_failed()
    libtorch = runtime_operators(Runtime.LIBTORCH, index.release())
    executorch = runtime_operators(Runtime.EXECUTORCH)
    either = libtorch._replace(
        overloads=libtorch.overloads | executorch.overloads,
        bare_names=libtorch.bare_names | executorch.bare_names,
    )
    provided = ProvidedOperators(options, index, report)
    unresolved = UnresolvedRequests(Selection.unite(inputs), index, either, provided)
    unresolved.report_missing(report, options._replace(strict=bool(options.strict)))
    return [*index.files_read, *provided.files_read]
