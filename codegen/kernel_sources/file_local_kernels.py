"""Checks that a row of a YAML `dispatch:` table names one function, even if it is file-local.

A file-local function is static, inline or in an unnamed namespace, so several sources may define
the same name. The row must then name the file, as in `CPU: cpu/pick.cpp::shop::pick_kernel`. The
file is never guessed: the key `CPU` does not imply the folder `cpu/`.
"""

from collections.abc import Sequence
from pathlib import PurePath

from codegen.diagnostics import Note, Position, Report, listed, quoted
from codegen.kernel_sources.definitions import Definers
from codegen.kernel_sources.entities import Entity, EntityKind
from codegen.kernel_sources.tree import CppFile
from codegen.model.function import Dispatch


def files_ending_in(end: str, sources: Sequence[CppFile]) -> list[CppFile]:
    parts = PurePath(end).parts
    return [file for file in sources if PurePath(file.path).parts[-len(parts) :] == parts]


def are_interchangeable(definers: Definers) -> bool:
    """Whether the function is file-local, and the files that define it are identical copies."""
    contents = {(f.text, PurePath(f.path).suffix, tuple(f.with_headers[1:])) for f in definers}
    return len(contents) == 1 and all(map(_is_file_local, definers.values()))


def check_is_unambiguous(
    row: Dispatch, definers: Definers, sources: Sequence[CppFile], report: Report
) -> None:
    """Reports a row that names no file, though several functions have its kernel's name."""
    if len(definers) < 2 or are_interchangeable(definers):
        return
    first, *others = entities = definers.values()
    is_inline = "inline" in first.head and "static" not in first.head
    if (is_inline and all(each is first for each in others)) or not any(
        map(_is_file_local, entities)
    ):
        return  # The linker sees one function.
    notes = (
        Note(
            f"to use this, write {row.dispatch_key}: {_shortest_name(file, sources)}{row.kernel}",
            Position(file.path, entity.line if entity in file.entities else 0),
        )
        for file, entity in definers.items()
    )
    message = f"{len(definers)} sources define {quoted(row.kernel)}; say which one is meant"
    report.error(message, row.position, *notes)


def check_named_file(
    row: Dispatch,
    definers: Definers,
    sources: Sequence[CppFile],
    is_called_from_outside: bool,
    report: Report,
) -> None:
    """Reports a row whose file is unknown or lacks the kernel, or a wrongly file-local kernel."""
    found, kernel = files_ending_in(row.file, sources), quoted(row.kernel)
    if len(found) != 1:
        names = listed(_shortest_name(file, sources) for file in found or definers or sources)
        message = f"{'more than one' if found else 'no'} source is named {quoted(row.file)}"
        report.error(message, row.position, names and f"write one of {names}")
    elif found[0] not in definers:
        names = listed(_shortest_name(file, sources) for file in definers)
        message = f"{quoted(row.file)} does not define {kernel} with the schema's parameters"
        report.error(message, row.position, names and f"it is defined in {names}")
    elif is_called_from_outside and _is_file_local(definers[found[0]]):
        message = f"{kernel} is private to {quoted(row.file)}, but is called from another file"
        why = (
            "only codegen.load and setup_arguments can call a static or inline kernel; "
            "if the operator has 'autogen', they also need stable=True"
        )
        report.error(message, row.position, why, "give it external linkage and a unique name")


def _is_file_local(entity: Entity) -> bool:
    return entity.kind is EntityKind.INTERNAL


def _shortest_name(file: CppFile, sources: Sequence[CppFile]) -> str:
    """Returns the shortest suffix of the file's path that no other source has."""
    parts = PurePath(file.path).parts
    ends = (PurePath(*parts[-count:]).as_posix() for count in range(1, len(parts) + 1))
    return next((end for end in ends if len(files_ending_in(end, sources)) == 1), file.path)
