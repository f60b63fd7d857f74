"""Selects the source files that a build compiles, and groups them into translation units."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache

from codegen.diagnostics import Report
from codegen.kernel_sources.context_flow import ContextFlow
from codegen.kernel_sources.definitions import CppDefinition
from codegen.kernel_sources.entities import EntityKind
from codegen.kernel_sources.index import SourceIndex
from codegen.kernel_sources.lexing import fingerprint
from codegen.kernel_sources.needed import DependencySearch, WantedKernel
from codegen.kernel_sources.registrations import registrations_in
from codegen.kernel_sources.tree import CppFile
from codegen.kernel_sources.units import unit_pools
from codegen.kernel_sources.uses import reached_from
from codegen.model.kernel_sources import (
    CompiledFile,
    KernelSources,
    OperatorSources,
)
from codegen.model.schema import OperatorName

_SWITCH = re.compile(r"ET_(INTERNAL_)?SWITCH")
# Matches a switch on dtypes, or a function that returns a dtype.
_CHOOSES_DTYPES = re.compile(rf"{_SWITCH.pattern}|\bScalarType\s+\w+\(")


def select_sources(
    kernels: Sequence[WantedKernel],
    lacks_a_kernel: Callable[[OperatorName, bool], bool],
    index: SourceIndex,
    report: Report,
) -> KernelSources:
    """Returns the files that the kernels need. Reports a kernel with no source, or with several.

    A source that registers an operator itself is needed too, if `lacks_a_kernel` is true for that
    operator. Its second argument says whether the source belongs to a CMake target.
    """
    settings, tree, listed = index.settings, index.tree, index.listed
    report.extend(index.folder_diagnostics)
    report.raise_if_failed()
    # Without --kernel-sources the user links the kernels, so a missing kernel is not reported.
    findings = report if settings.is_searching else Report()
    search = DependencySearch(index, findings, settings.severity)
    definitions: dict[OperatorName, list[CppDefinition]] = {}
    incomplete = set()
    for kernel in kernels:
        found = search.find_kernel(kernel)
        definitions.setdefault(kernel.operator, []).extend(found)
        if not found:
            incomplete.add(kernel.operator)
    registrars = search.find_registrars(lambda name, file: lacks_a_kernel(name, bool(file.target)))
    definitions |= {name: [registrar] for name, registrar in registrars.items()}
    needed = {n: search.with_helpers(d.file for d in found) for n, found in definitions.items()}
    users: dict[CppFile, set[OperatorName]] = {}
    for name, files in needed.items():
        for file in files:
            users.setdefault(file, set()).add(name)
    uncalled = [*search.startup_files(_with_headers(users)), *search.called_from_c()]
    at_startup = set(search.with_helpers(uncalled))
    everything = [*users, *at_startup]
    search.report_undeclared(_with_headers(everything))
    included = {other for file in everything for other in file.with_headers[1:]}
    # A source that another source includes must not be compiled a second time.
    outermost = set(everything) - included - set(listed)
    compiled = {
        file: CompiledFile(
            file.path,
            tree.include_name(file),
            frozenset(users.get(file, ())),
            file in at_startup,
            [
                each.path
                for each in file.entities
                if each.kind is EntityKind.EXTERNAL and each.parameters is not None
            ],
        )
        for file in tree.sources
        if file in outermost
    }
    summariser = _Summariser(search, compiled)
    return KernelSources(
        of_operator={
            name: summariser.summary(found, needed[name], name in registrars)
            for name, found in definitions.items()
            if name not in incomplete
        },
        pools=unit_pools(compiled, settings, report),
        self_registered={name: registrar.position for name, registrar in registrars.items()},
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
        self, kernels: Sequence[CppDefinition], needed: Sequence[CppFile], registers_itself: bool
    ) -> OperatorSources:
        own = {kernel.file for kernel in kernels}
        uses = [self._search.uses(file) for file in needed]
        choosing = own.union(filter(self._chooses_dtypes, _with_headers(needed)))
        escapes = self._may_pass_on_context if registers_itself else self._passes_on_context
        return OperatorSources(
            files=sorted(file.path for file in own),
            helpers=sorted(f.path for f in needed if f in self._compiled and f not in own),
            literals=frozenset().union(*(each.literals for each in uses)),
            fingerprints={file.path: self._fingerprint(file) for file in choosing},
            asks_for_temp=any("allocate_temp" in each.tokens for each in uses),
            calls_unknown_code=any(map(escapes, kernels)),
            switches_on_dtypes=any(_SWITCH.match(token) for each in uses for token in each.tokens),
        )

    def _passes_on_context(self, kernel: CppDefinition) -> bool:
        return ContextFlow(kernel, self._search.finder).escapes()

    def _may_pass_on_context(self, registrar: CppDefinition) -> bool:
        """Like `_passes_on_context`, for each function that a registration may make a kernel."""
        source, code = registrar
        reached = [entity for entity, _ in reached_from(code.tokens, source).entities]
        kernels = [
            e for e in reached if e.parameters and e.parameters != e.parameters_after_context
        ]
        variables = [each for each in reached if each.may_be_a_variable]
        has_lambda = any("] (" in " ".join(each.tokens) for each in (code, *variables))
        escapes = (self._passes_on_context(CppDefinition(source, each)) for each in kernels)
        return has_lambda or not kernels or any(escapes)
