"""Finds the files that define a kernel, or something that a header only declares."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from codegen.diagnostics import Position
from codegen.kernel_sources.entities import Entity, EntityKind
from codegen.kernel_sources.tree import CppFile, SourceTree

# The words that tell one overload of a kernel from another, however its types are spelled.
_TELLING = {"Tensor", "TensorList", "Scalar", "ScalarType", "double", "bool", "int64_t", "optional"}
_DEFINES_NOTHING = re.compile(r"DECL|REGISTER|TEST|ASSERT|EXPECT|BENCHMARK|LIBRARY")


class CppDefinition(NamedTuple):
    file: CppFile
    entity: Entity

    @property
    def position(self) -> Position:
        return Position(self.file.path, self.entity.line)

    @property
    def is_final(self) -> bool:
        """Whether no other file can have a definition of it too."""
        entity = self.entity
        is_conditional = entity.line in self.file.lexed.conditional_lines
        return not (is_conditional or entity.is_weak or entity.tokens[0] == "template")


class DefinitionFinder:
    def __init__(self, tree: SourceTree) -> None:
        self._tree = tree
        self._named: dict[str, list[CppDefinition]] = {}

    def named(self, name: str) -> list[CppDefinition]:
        """Returns what source files have under a name, or as a member of a class of that name."""
        if name not in self._named:
            self._named[name] = _entities(name, (f for f in self._tree.sources if name in f.text))
        return self._named[name]

    def of_kernel(self, path: tuple[str, ...], types: Sequence[str]) -> list[CppDefinition]:
        found = _matching(self.named(path[-1]), path, len(types))
        if not found:  # A macro may paste the name together. Only then is every file parsed.
            found = _matching(_entities(path[-1], self._tree.sources), path, len(types))
        wanted = [_TELLING.intersection(re.findall(r"\w+", type_)) for type_ in types]
        exact = [
            definition
            for definition in found
            if [_TELLING.intersection(p) for p in definition.entity.parameters or ()] == wanted
        ]
        return _one_for_each_file(exact or found)

    def of_declaration(self, declared: Entity, header: CppFile) -> list[CppDefinition]:
        """Returns the definitions of a function or variable, or of the members of a class."""
        found = [d for d in self.named(declared.name) if _defines(d.entity, declared)]
        if not found and declared.kind is EntityKind.DECLARATION:  # A macro may paste its name.
            users = [file for file in self._tree.sources if self._may_include(file, header)]
            found = [d for d in _entities(declared.name, users) if _defines(d.entity, declared)]
        if declared.kind is EntityKind.TYPE:
            return _one_for_each_file(d for d in found if header in d.file.with_headers)
        # Overloads may be spread over files, and a test may have a mock of the same name.
        final = [definition for definition in found if definition.is_final]
        for is_likely in (
            lambda d: _types(d.entity) == _types(declared),
            lambda d: os.path.splitext(d.file.path)[0] == os.path.splitext(header.path)[0],
            lambda d: header in d.file.with_headers,
            lambda d: os.path.dirname(d.file.path) == os.path.dirname(header.path),
        ):
            final = list(filter(is_likely, final)) or final
        return _one_for_each_file(d for d in found if d in final or not d.is_final)

    def overriding(self, weak: Entity) -> list[CppDefinition]:
        return [
            d for d in self.named(weak.name) if _defines(d.entity, weak) and not d.entity.is_weak
        ]

    @staticmethod
    def _may_include(file: CppFile, header: CppFile) -> bool:
        return os.path.basename(header.path) in file.text and header in file.with_headers


def _entities(name: str, files: Iterable[CppFile]) -> list[CppDefinition]:
    return [CppDefinition(f, e) for f in files for e in f.entities if name in e.path[-2:]]


def _matching(found: list[CppDefinition], path: tuple[str, ...], count: int) -> list[CppDefinition]:
    def matches(entity: Entity) -> bool:
        if entity.kind is EntityKind.UNKNOWN_MACRO:
            return not _DEFINES_NOTHING.search(entity.tokens[0])
        return entity.kind is EntityKind.EXTERNAL and len(entity.parameters or ()) == count

    return [each for each in found if each.entity.path == path and matches(each.entity)]


def _defines(entity: Entity, declared: Entity) -> bool:
    is_template = entity.kind is EntityKind.INTERNAL and entity.tokens[0] == "template"
    if entity.kind is not EntityKind.EXTERNAL and not (
        is_template and declared.tokens[0] == "template"
    ):
        return False
    if declared.kind is EntityKind.TYPE:  # After `using namespace`, the path is only a tail.
        owner = entity.path[:-1]
        is_instantiation = entity.tokens[0] == "template" and entity.path == declared.path
        return is_instantiation or (bool(owner) and declared.path[-len(owner) :] == owner)
    counts = {
        None if each.parameters is None else len(each.parameters) for each in (entity, declared)
    }
    return entity.path == declared.path and len(counts) == 1


def _types(entity: Entity) -> list[tuple[str, ...]]:
    """Returns the parameters without their defaults and names, as far as tokens tell."""
    types = [p[: p.index("=")] if "=" in p else p for p in entity.parameters or ()]
    return [p[:-1] if p[1:] and p[-1].isidentifier() and p[-2] != "::" else p for p in types]


def _one_for_each_file(found: Iterable[CppDefinition]) -> list[CppDefinition]:
    """Drops repeats, which come from the branches of an `#if`."""
    return list({definition.file: definition for definition in found}.values())
