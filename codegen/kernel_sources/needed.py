"""Finds every source file that the selected kernels need, directly or through other files."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from codegen.diagnostics import MOST_LISTED, Note, Position, Report, Severity, counted, quoted
from codegen.kernel_sources.definitions import CppDefinition, duplicates_among
from codegen.kernel_sources.entities import EntityKind
from codegen.kernel_sources.index import SourceIndex
from codegen.kernel_sources.mentions import other_mentions
from codegen.kernel_sources.registrations import certain_registrations, may_register
from codegen.kernel_sources.startup import is_another_program, startup_code
from codegen.kernel_sources.tree import CppFile
from codegen.kernel_sources.uses import uses_of
from codegen.model.schema import OperatorName

_LEAVE_OUT = "leave it out with --exclude-sources"


class WantedKernel(NamedTuple):
    """A kernel that generated code calls, and whose source must be found."""

    operator: OperatorName
    path: str  # The qualified C++ name.
    parameter_types: Sequence[str]
    position: Position


class DependencySearch:
    """Finds kernels and the files they call into. Reports missing or duplicate definitions."""

    def __init__(self, index: SourceIndex, report: Report, severity: Severity) -> None:
        self.finder, self._tree = index.finder, index.tree
        self._listed = set(index.listed)  # The files of --sources, which the user compiles.
        self._report, self._severity = report, severity
        self._settings = index.settings
        places = [*(target.name for target in index.settings.targets), *index.tree.folders]
        self._searched = f"searched {', '.join(places)}"
        self.uses, self._helpers = cache(uses_of), cache(self._direct_helpers)
        self._definitions_of = cache(self.finder.of_entity)
        self._kernels: dict[str, list[CppDefinition]] = {}  # The kernels found, by C++ name.
        # Functions that may be called without a visible declaration, each with a calling file.
        self._undeclared: dict[CppDefinition, CppFile] = {}

    def find_kernel(self, kernel: WantedKernel) -> list[CppDefinition]:
        path = tuple(kernel.path.split("::"))
        found = self.finder.of_linked_call(path, kernel.parameter_types)
        what = f"{quoted(kernel.path)}, the kernel of {quoted(kernel.operator.qualified)}"
        if not (found or self._settings.has_prebuilt_kernels):
            misses = [_near_miss(each, kernel) for each in self.finder.named(path[-1])]
            notes = [*filter(None, misses)][:MOST_LISTED]
            message = f"no source defines {what}"
            hint = "if it is in a library that these link, add that library to KERNEL_TARGETS"
            last = [self._searched, hint if self._settings.targets else ""]
            self._report.add(self._severity, message, kernel.position, *notes, *last)
        found = self._without_duplicates(found, kernel.position, what)
        # The generated NativeFunctions.h and Functions.h let other kernels call it by these names.
        for name in (path[-1], f"{kernel.operator.name}_outf", kernel.operator.name):
            self._kernels.setdefault(name, []).extend(found)
        return found

    def find_registrars(
        self, is_wanted: Callable[[OperatorName, CppFile], bool]
    ) -> dict[OperatorName, CppDefinition]:
        """Returns the code that registers each wanted operator, and reports any duplicates."""
        found: dict[OperatorName, list[CppDefinition]] = {}
        for file in self._tree.sources:
            if file not in self._listed and may_register(file) and not is_another_program(file):
                for name, entity in certain_registrations(file, self.uses(file)).items():
                    if is_wanted(name, file):
                        found.setdefault(name, []).append(CppDefinition(file, entity))
        for name, (first, *others) in found.items():
            if others:
                message = f"{len(others) + 1} sources register {quoted(name.qualified)}"
                notes = [Note("it is also registered here", each.position) for each in others]
                hint = "keep one, and leave the others out with --exclude-sources"
                self._report.add(self._severity, message, first.position, *notes, hint)
            elif first.entity.line in first.file.lexed.conditional_lines:
                message = f"{quoted(name.qualified)} is registered only if this #if holds"
                self._report.warning(
                    message, first.position, "if not, a model that calls it cannot load"
                )
        return {name: registrars[0] for name, registrars in found.items()}

    def called_from_c(self) -> list[CppFile]:
        """Returns the C++ sources that define a function which a target's C file mentions."""
        words = {word for file in self._tree.c_files if file.target for word in file.words}
        return [
            file
            for word in sorted(words)
            for file, entity in self.finder.named(word)
            if entity.kind is EntityKind.EXTERNAL
            and any('extern "C"' in each.text for each in file.with_headers)
            and len(entity.path) == 1
            and not is_another_program(file)
        ]

    def with_helpers(self, files: Iterable[CppFile]) -> list[CppFile]:
        """Returns `files`, followed by all the sources that they need, directly or not."""
        needed = list(dict.fromkeys(files))
        seen = set(needed)
        for file in needed:
            needed += [helper for helper in self._helpers(file) if helper not in seen]
            seen.update(self._helpers(file))
        return needed

    def startup_files(self, needed: Collection[CppFile]) -> list[CppFile]:
        """Returns the other sources whose startup code is needed, and warns of doubtful ones."""
        files = []
        for file in self._tree.sources:
            if file in needed or file in self._listed:
                continue
            if (code := startup_code(file, needed)) is None:
                continue
            place = Position(code.file.path, code.entity.line)
            if code.is_needed:
                files.append(file)
                message = "this code may affect a kernel without being called, so it is compiled"
                hint = f"if you compile it yourself, name it under --sources; or {_LEAVE_OUT}"
                self._report.add("note", message, place, hint)
            else:
                message = f"this may call a library before main, and {file.path} is not compiled"
                hint = f"if it is needed, compile it and name it under --sources; else {_LEAVE_OUT}"
                self._report.warning(message, place, hint)
        return files

    def report_undeclared(self, needed: Collection[CppFile]) -> None:
        """Reports each function that a kernel may call, though no scanned header declares it.

        Its file is left out of the build. It may be the real callee or a stub, so the user decides.
        """
        for definition, caller in self._undeclared.items():
            if definition.file not in needed and definition.file not in self._listed:
                name = quoted("::".join(definition.entity.path))
                self._report.add(
                    self._severity,
                    f"{caller.path} may call this {name} through a header that was not scanned",
                    definition.position,
                    "if it does, add that header's folder to --kernel-sources, or compile this "
                    f"file and name it under --sources; if it does not, {_LEAVE_OUT}",
                )

    def _direct_helpers(self, source: CppFile) -> list[CppFile]:
        """Returns the files whose symbols a source needs. Reports any that has tests or `main`."""
        used = {definition.file: definition for definition in self._used_by(source)}
        for file, definition in used.items():
            if file is not source and file not in self._listed and is_another_program(file):
                name = quoted("::".join(definition.entity.path))
                message = f"a kernel needs {name}, but the file that defines it has tests or main()"
                self._report.add(self._severity, message, definition.position, _LEAVE_OUT)
        return list(used)

    def _used_by(self, source: CppFile) -> Iterator[CppDefinition]:
        """Yields the definitions that the source's object file may need at link time."""
        uses, own = self.uses(source), set(source.with_headers)
        for entity, file in uses.entities:
            if entity.kind is EntityKind.EXTERNAL and not CppDefinition(file, entity).is_weak:
                continue
            found = self._definitions_of(entity, file)
            # If the source has its own definition, duplicates in other files are not needed.
            mine = [each for each in found if each.file in own and each.is_exclusive]
            groups = [group for group in duplicates_among(found) if not set(mine).isdisjoint(group)]
            found = [each for each in found if not any(each in group for group in groups)]
            yield from self._without_duplicates(found, Position(file.path, entity.line))
        includes = {os.path.basename(name) for file in own for name in file.lexed.includes}
        if not includes.isdisjoint(("Functions.h", "NativeFunctions.h")):
            yield from (d for name in sorted(uses.tokens) for d in self._kernels.get(name, ()))
        mentions = other_mentions(source, uses, self.finder)
        for definition in mentions.undeclared:
            self._undeclared.setdefault(definition, source)
        yield from self._without_duplicates(mentions.declared_in_a_body, Position(source.path))

    def _without_duplicates(
        self, found: list[CppDefinition], place: Position, what: str = ""
    ) -> list[CppDefinition]:
        """Reports each symbol that several files define, and keeps only its first definition."""
        for first, *others in duplicates_among(found):
            name = what or quoted("::".join(first.entity.path))
            message = f"{len(others) + 1} sources define {name}"
            notes = [Note("the first definition is here", first.position)]
            notes += [Note("another definition is here", d.position) for d in others[:MOST_LISTED]]
            hint = f"{self._searched}; keep one, and leave the others out with --exclude-sources"
            self._report.add(self._severity, message, place, *notes, hint)
            found = [each for each in found if each.file not in {other.file for other in others}]
        return found


def _near_miss(definition: CppDefinition, kernel: WantedKernel) -> Note | None:
    """Returns a note on why a function with the kernel's unqualified name is not the kernel."""
    entity, wanted = definition.entity, len(kernel.parameter_types)
    path = "::".join(entity.path)
    if entity.parameters is None or entity.kind is EntityKind.DECLARATION:
        return None
    if path != kernel.path:
        problem = f"this defines {quoted(path)}, which is in another namespace"
    elif entity.kind is EntityKind.INTERNAL:
        problem = "this one is static, inline or a template, so no other file can call it"
    else:
        taken = counted(len(entity.parameters), "parameter")
        problem = f"this one has {taken}; it needs {wanted}: the context and the schema's arguments"
    return Note(problem, definition.position)
