"""How a target describes a file to write, and helpers that several targets use for that."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePath
from typing import NamedTuple, Protocol

from codegen.cpp.identifiers import split_namespace
from codegen.model.schema import OperatorName


class OperatorRow(Protocol):
    """What a template needs to print one piece of an operator's code."""

    @property
    def operator(self) -> OperatorName: ...


class SourceFile(NamedTuple):
    """A file to write. `context` holds the template's variables; with None, it is just copied."""

    name: str
    template: str  # Under templates/, or an absolute path.
    context: Mapping[str, object] | None = None
    # Maps each macro that prints operators to its rows, so that `explain` can show the code.
    macros: Mapping[str, Sequence[OperatorRow]] = {}
    data: bytes | None = None  # The content of a file that has no template.
    starts_with_kernel_headers: bool = False  # Whether CMake may give it a precompiled header.


class Namespace(NamedTuple):
    name: str
    rows: list[OperatorRow]


def support_files(folder: str, *names: str) -> list[SourceFile]:
    return [SourceFile(name, f"{folder}/{name}") for name in names]


def source_stub(index: int, path: str, template: str, **context: object) -> SourceFile:
    """Returns a file that #includes the user's source, under a name that is safe in build files."""
    file = PurePath(path)
    stem = re.sub(r"\W", "_", file.stem, flags=re.ASCII)
    # setuptools links in name order. The digits put the user's files first, so that their custom
    # classes are registered before the schemas that use them.
    name = f"{index:03}_{stem}{'.cu' if file.suffix == '.cu' else '.cpp'}"
    return SourceFile(name, template, {"path": file.as_posix(), **context})


def by_namespace(items: Iterable[tuple[str, OperatorRow]]) -> list[Namespace]:
    """Groups (C++ name, row) pairs by the name's namespace, and drops repeated rows."""
    groups: dict[str, dict[OperatorRow, None]] = {}
    for path, row in items:
        groups.setdefault(split_namespace(path)[0], {})[row] = None
    return [Namespace(name, list(rows)) for name, rows in sorted(groups.items())]


def rows_in(namespaces: Iterable[Namespace]) -> list[OperatorRow]:
    return [row for namespace in namespaces for row in namespace.rows]
