"""Decides which file an entry means, where several have a private function of one name.

An entry says it as `cpu/pick.cpp::shop::pick_kernel`. The name of a folder is no evidence.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import PurePath

from codegen.diagnostics import Note, Position, Report, listed, quoted
from codegen.kernel_sources.entities import Entity, EntityKind
from codegen.kernel_sources.tree import CppFile
from codegen.model.function import Dispatch

Definers = dict[CppFile, Entity]  # Each source with its definition, which may be in a header.


def files_ending_in(end: str, sources: Sequence[CppFile]) -> list[CppFile]:
    parts = PurePath(end).parts
    return [file for file in sources if PurePath(file.path).parts[-len(parts) :] == parts]


def are_interchangeable(definers: Definers) -> bool:
    """Whether the sources compile to the same private function: all that they read is equal."""
    contents = {(f.text, PurePath(f.path).suffix, tuple(f.with_headers[1:])) for f in definers}
    return len(contents) == 1 and all(map(_is_private, definers.values()))


def check_is_unambiguous(
    row: Dispatch, definers: Definers, sources: Sequence[CppFile], report: Report
) -> None:
    """For a row that names no file."""
    if len(definers) < 2 or are_interchangeable(definers):
        return
    first, *others = entities = definers.values()
    is_inline = "inline" in first.head and "static" not in first.head
    if (is_inline and all(each is first for each in others)) or not any(map(_is_private, entities)):
        return  # The linker sees one function.
    notes = (
        Note(
            f"for this one, write {row.dispatch_key}: {_shortest_name(file, sources)}{row.kernel}",
            Position(file.path, entity.line if entity in file.entities else 0),
        )
        for file, entity in definers.items()
    )
    message = f"{len(definers)} sources define {quoted(row.kernel)}; say which one is meant"
    report.error(message, row.position, *notes)


def check_named_file(
    row: Dispatch, definers: Definers, sources: Sequence[CppFile], is_linked: bool, report: Report
) -> None:
    """With `is_linked`, generated code may call the kernel from outside its file."""
    found, kernel = files_ending_in(row.file, sources), quoted(row.kernel)
    if len(found) != 1:
        names = listed(_shortest_name(file, sources) for file in found or definers or sources)
        message = f"{'more than one' if found else 'no'} source is named {quoted(row.file)}"
        report.error(message, row.position, names and f"write one of {names}")
    elif found[0] not in definers:
        names = listed(_shortest_name(file, sources) for file in definers)
        message = f"{quoted(row.file)} does not define {kernel} with the schema's parameters"
        report.error(message, row.position, names and f"it is defined in {names}")
    elif is_linked and _is_private(definers[found[0]]):
        message = f"{kernel} is private to {quoted(row.file)}, but is called from another file"
        why = "a private kernel needs load or setup_arguments, and without stable=True no 'autogen'"
        report.error(message, row.position, why, "give it external linkage and a name of its own")


def _is_private(entity: Entity) -> bool:
    return entity.kind is EntityKind.INTERNAL


def _shortest_name(file: CppFile, sources: Sequence[CppFile]) -> str:
    parts = PurePath(file.path).parts
    ends = (PurePath(*parts[-count:]).as_posix() for count in range(1, len(parts) + 1))
    return next((end for end in ends if len(files_ending_in(end, sources)) == 1), file.path)
