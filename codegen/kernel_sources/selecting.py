"""Selects the source files that a build compiles, and groups them into translation units."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from codegen.diagnostics import Report, counted
from codegen.kernel_sources.context_flow import ContextFlow
from codegen.kernel_sources.definitions import CppDefinition
from codegen.kernel_sources.index import SourceIndex
from codegen.kernel_sources.lexing import fingerprint
from codegen.kernel_sources.needed import DependencySearch, WantedKernel
from codegen.kernel_sources.registrations import registrations_in
from codegen.kernel_sources.tree import CppFile
from codegen.model.kernel_sources import (
    CompiledFile,
    KernelSources,
    OperatorSources,
    SourceSettings,
)
from codegen.model.schema import OperatorName

_ALONE = "aten-codegen: compile alone"  # A source with this comment is never in a unity build.
# Matches a switch on dtypes, or a function that returns a dtype.
_CHOOSES_DTYPES = re.compile(r"ET_(INTERNAL_)?SWITCH|\bScalarType\s+\w+\(")


def select_sources(
    kernels: Sequence[WantedKernel], index: SourceIndex, report: Report
) -> KernelSources:
    """Returns the files that the kernels need. Reports a kernel with no source, or with several."""
    settings, tree, listed = index.settings, index.tree, index.listed
    report.extend(index.folder_diagnostics)
    report.raise_if_failed()
    # Without --kernel-sources the user links the kernels, so a missing kernel is not reported.
    search = DependencySearch(index, report if settings.folders else Report(), settings.severity)
    definitions: dict[OperatorName, list[CppDefinition]] = {}
    incomplete = set()
    for kernel in kernels:
        found = search.find_kernel(kernel)
        definitions.setdefault(kernel.operator, []).extend(found)
        if not found:
            incomplete.add(kernel.operator)
    needed = {n: search.with_helpers(d.file for d in found) for n, found in definitions.items()}
    users: dict[CppFile, set[OperatorName]] = {}
    for name, files in needed.items():
        for file in files:
            users.setdefault(file, set()).add(name)
    at_startup = set(search.with_helpers(search.startup_files(_with_headers(users))))
    everything = [*users, *at_startup]
    search.report_undeclared(_with_headers(everything))
    included = {other for file in everything for other in file.with_headers[1:]}
    # A source that another source includes must not be compiled a second time.
    outermost = set(everything) - included - set(listed)
    compiled = {
        file: CompiledFile(
            file.path, tree.include_name(file), frozenset(users.get(file, ())), file in at_startup
        )
        for file in tree.sources
        if file in outermost
    }
    summariser = _Summariser(search, compiled)
    return KernelSources(
        of_operator={
            name: summariser.summary(found, needed[name])
            for name, found in definitions.items()
            if name not in incomplete
        },
        units=_units(compiled, settings, report) if settings.folders else (),
        registrations={f.path: registrations_in(f, search.uses(f)) for f in (*compiled, *listed)},
        searched=sorted(tree.searched),
    )


def _with_headers(files: Iterable[CppFile]) -> set[CppFile]:
    return {other for file in files for other in file.with_headers}


class _Summariser:
    def __init__(self, search: DependencySearch, compiled: Mapping[CppFile, CompiledFile]) -> None:
        self._search, self._compiled = search, compiled
        self._fingerprint = cache(lambda file: fingerprint(file.text))
        self._chooses_dtypes = cache(lambda file: bool(_CHOOSES_DTYPES.search(file.text)))

    def summary(
        self, kernels: Sequence[CppDefinition], needed: Sequence[CppFile]
    ) -> OperatorSources:
        own = {kernel.file for kernel in kernels}
        uses = [self._search.uses(file) for file in needed]
        choosing = own.union(filter(self._chooses_dtypes, _with_headers(needed)))
        return OperatorSources(
            files=sorted(file.path for file in own),
            helpers=sorted(f.path for f in needed if f in self._compiled and f not in own),
            literals=frozenset().union(*(each.literals for each in uses)),
            fingerprints={file.path: self._fingerprint(file) for file in choosing},
            asks_for_temp=any("allocate_temp" in each.tokens for each in uses),
            calls_unknown_code=any(ContextFlow(k, self._search.finder).escapes() for k in kernels),
        )


def _units(
    compiled: Mapping[CppFile, CompiledFile], settings: SourceSettings, report: Report
) -> list[list[CompiledFile]]:
    """Gives each file a translation unit of its own, unless --group-sources merges them."""
    size = settings.group_size or 1
    alone = [row for file, row in compiled.items() if _ALONE in file.text]
    others = [row for file, row in compiled.items() if _ALONE not in file.text]
    units = [others[start : start + size] for start in range(0, len(others), size)]
    units += [[row] for row in alone]
    count = settings.unit_count or max(len(units), 1)
    if len(units) > count:
        message = f"these kernels need {counted(len(units), 'file')}, and --shards allows {count}"
        hint = "raise --shards; in a CMake build, run CMake again to recount the files"
        report.error(message, None, hint)
    return units + [[]] * (count - len(units))
