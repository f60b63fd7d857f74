"""From the selected kernels to the files that must be compiled."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from codegen.diagnostics import MOST_LISTED, Note, Position, Report, counted, quoted
from codegen.kernel_sources.definitions import CppDefinition, DefinitionFinder
from codegen.kernel_sources.entities import EntityKind
from codegen.kernel_sources.grouping import group
from codegen.kernel_sources.tree import CppFile, SourceTree
from codegen.kernel_sources.uses import Uses, uses_of
from codegen.model.kernel_sources import KernelSources
from codegen.model.schema import OperatorName
from codegen.options import Options


class WantedKernel(NamedTuple):
    operator: OperatorName
    path: str  # The qualified C++ name.
    parameter_types: Sequence[str]
    position: Position


def select_sources(
    kernels: Sequence[WantedKernel], options: Options, report: Report
) -> KernelSources:
    """Reports each kernel that has no source, or several."""
    tree = SourceTree(options.kernel_sources, report)
    report.raise_if_failed()
    search = _Search(tree, options, report)
    own: dict[OperatorName, list[CppFile]] = {}
    for kernel in kernels:
        files = own.setdefault(kernel.operator, [])
        files += [file for file in search.kernel_file(kernel) if file not in files]
    needed = {name: search.with_helpers(files) for name, files in own.items()}
    everything = {file for files in needed.values() for file in files}
    included = {other for file in everything for other in file.with_headers[1:]}
    outermost = everything - included
    compiled = {file: search.uses[file] for file in tree.sources if file in outermost}
    groups = group(compiled, options.shards)
    count = options.shards or max(len(groups), 1)
    if len(groups) > count:
        message = f"these kernels need {counted(len(groups), 'file')}, and --shards allows {count}"
        hint = "files whose private names clash cannot share one; raise it, or run CMake again"
        report.error(message, None, hint)

    def paths(files: Sequence[CppFile]) -> list[str]:
        return sorted(file.path for file in files if file in compiled)

    return KernelSources(
        files={name: paths(files) for name, files in own.items()},
        helpers={name: paths(files[len(own[name]) :]) for name, files in needed.items()},
        literals={
            name: frozenset().union(*(search.uses[file].literals for file in files))
            for name, files in needed.items()
        },
        ask_for_temp=frozenset(
            name
            for name, files in needed.items()
            if any("allocate_temp" in search.uses[file].tokens for file in files)
        ),
        groups=[[tree.include_name(f) for f in files] for files in groups]
        + [[]] * (count - len(groups)),
        searched=sorted(tree.searched),
    )


class _Search:
    def __init__(self, tree: SourceTree, options: Options, report: Report) -> None:
        self.uses: dict[CppFile, Uses] = {}
        self._helpers: dict[CppFile, list[CppFile]] = {}
        self._finder = DefinitionFinder(tree)
        self._report, self._severity = report, options.unsupported_severity
        self._searched = f"searched {', '.join(tree.folders)}"

    def kernel_file(self, kernel: WantedKernel) -> list[CppFile]:
        """Returns the file that defines a kernel, with any that has a weak or conditional one."""
        path = tuple(kernel.path.split("::"))
        found = self._finder.of_kernel(path, kernel.parameter_types)
        what = f"{quoted(kernel.path)}, the kernel of {quoted(kernel.operator.qualified)}"
        if sum(definition.is_final for definition in found) > 1:
            found = self._first_of_several(what, kernel.position, found)
        elif not found:
            misses = [_near_miss(each, kernel) for each in self._finder.named(path[-1])]
            notes = [*filter(None, misses)][:MOST_LISTED]
            message = f"no source defines {what}"
            self._report.add(self._severity, message, kernel.position, *notes, self._searched)
        return [definition.file for definition in found]

    def with_helpers(self, files: Sequence[CppFile]) -> list[CppFile]:
        """Returns the files, then those that they need at any depth."""
        needed = list(files)
        for file in needed:
            needed += [helper for helper in self._helpers_of(file) if helper not in needed]
        return needed

    def _helpers_of(self, source: CppFile) -> list[CppFile]:
        if source not in self._helpers:
            uses = self.uses[source] = uses_of(source)
            helpers: dict[CppFile, None] = {}
            for declared, header in uses.declarations:
                found = self._finder.of_declaration(declared, header)
                if declared.kind is EntityKind.DECLARATION and declared.name != "operator":
                    final = [definition for definition in found if definition.is_final]
                    if any(definition.file in source.with_headers for definition in final):
                        continue
                    if len(final) > 1:
                        what, place = "::".join(declared.path), Position(header.path, declared.line)
                        found = self._first_of_several(quoted(what), place, final)
                helpers.update(dict.fromkeys(definition.file for definition in found))
            for weak in (e for e in source.entities if e.kind is EntityKind.EXTERNAL and e.is_weak):
                helpers.update(dict.fromkeys(each.file for each in self._finder.overriding(weak)))
            self._helpers[source] = list(helpers)
        return self._helpers[source]

    def _first_of_several(
        self, what: str, place: Position, found: list[CppDefinition]
    ) -> list[CppDefinition]:
        first, *others = found
        self._report.add(
            self._severity,
            f"{len(found)} sources define {what}",
            place,
            Note("this one comes first", first.position),
            *(Note("this is another", other.position) for other in others[:MOST_LISTED]),
            f"{self._searched}; name folders that hold only one",
        )
        return [first]


def _near_miss(definition: CppDefinition, kernel: WantedKernel) -> Note | None:
    entity, wanted = definition.entity, len(kernel.parameter_types)
    path = "::".join(entity.path)
    if entity.parameters is None or entity.kind is EntityKind.DECLARATION:
        return None
    if path != kernel.path:
        problem = f"this defines {quoted(path)}"
    elif entity.kind is EntityKind.INTERNAL:
        problem = "this one is static, inline or a template, so no other file can call it"
    else:
        taken = counted(len(entity.parameters), "parameter")
        problem = f"this one has {taken}; the context and the schema make {wanted}"
    return Note(problem, definition.position)
