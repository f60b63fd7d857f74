"""Finds every definition that a kernel or a declaration may stand for, and never picks one."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from codegen.diagnostics import Position
from codegen.kernel_sources.entities import BUILT_IN_TYPES, Entity, EntityKind
from codegen.kernel_sources.tree import CppFile

_DEFINES_NOTHING = re.compile(r"DECL|REGISTER|TEST|ASSERT|EXPECT|BENCHMARK|LIBRARY")
_DISTINCT_TYPES = {"Tensor", "TensorList", "Scalar", "ScalarType", "double", "bool", "int64_t"}
_QUALIFIERS = ("const", "volatile", "__restrict", "__restrict__")
# A type has one meaning with or without these.
_USUAL_NAMESPACES = ("std", "executorch", "aten", "runtime", "torch", "executor", "exec_aten")


class CppDefinition(NamedTuple):
    file: CppFile
    entity: Entity

    @property
    def position(self) -> Position:
        return Position(self.file.path, self.entity.line)

    @property
    def is_weak(self) -> bool:
        """Whether the linker lets another definition replace it."""
        name = self.entity.name
        return any(name in file.lexed.weak_names for file in self.file.with_headers) or any(
            other.is_weak and other.path == self.entity.path for other, _ in self.file.visible(name)
        )

    @property
    def is_final(self) -> bool:
        """Whether no other file can have a definition of it too."""
        entity = self.entity
        is_conditional = entity.line in self.file.lexed.conditional_lines
        return not (is_conditional or entity.tokens[0] == "template" or self.is_weak)


class DefinitionFinder:
    def __init__(self, sources: Iterable[CppFile], c_files: Sequence[CppFile]) -> None:
        self._c_files = c_files
        self._named: dict[str, list[CppDefinition]] = {}
        self._members: dict[str, list[CppDefinition]] = {}  # By each class or namespace.
        includers: dict[CppFile, list[CppFile]] = {}
        for source in sources:
            self._add(source, source.entities)
            for header in source.with_headers[1:]:
                includers.setdefault(header, []).append(source)
        for header, (source, *others) in includers.items():
            if not (others or header.is_source):  # What it defines is then that source's alone.
                self._add(source, (e for e in header.entities if e.kind is EntityKind.EXTERNAL))

    def _add(self, source: CppFile, entities: Iterable[Entity]) -> None:
        for entity in entities:
            if not entity.is_prototype:
                definition = CppDefinition(source, entity)
                self._named.setdefault(entity.name, []).append(definition)
                for owner in dict.fromkeys(entity.path[:-1]):
                    self._members.setdefault(owner, []).append(definition)

    def named(self, name: str) -> list[CppDefinition]:
        return self._named.get(name, [])

    def of_kernel(self, path: tuple[str, ...], types: Sequence[str]) -> list[CppDefinition]:
        found = [each for each in self.named(path[-1]) if _defines(each, path, len(types))]
        return [each for each in found if not _is_another_overload(each.entity, types)] or found

    def of_declaration(self, declared: Entity, header: CppFile) -> list[CppDefinition]:
        """Returns the definitions of a function or variable, overloads that may be it included."""
        path, count = declared.path, _count(declared)
        is_template = declared.tokens[0] == "template"
        found = [d for d in self.named(declared.name) if _defines(d, path, count, is_template)]
        # A macro or an alias may hide the namespace that a definition is in.
        found += [
            each
            for each in self.named(declared.name)
            if each not in found
            and _defines(each, each.entity.path, count)
            and header in each.file.with_headers[1:]
            and not _is_declared(each)
        ]
        if found and len(path) == 1:  # They may be stand-ins for a function in C.
            in_c = (
                CppDefinition(file, entity)
                for file in self._c_files
                if declared.name in file.text
                for entity in file.entities_by_name.get(declared.name, ())
            )
            found += [each for each in in_c if _defines(each, path, count)]
        return found

    def of_class(self, declared: Entity) -> list[CppDefinition]:
        """Returns the members that sources define, and the explicit instantiations."""
        instances = [d for d in self.named(declared.name) if d.entity.tokens[0] == "template"]
        found = [d for d in instances if d.entity.path == declared.path]
        for each in self._members.get(declared.name, []):
            written = each.entity.path[: each.entity.path.index(declared.name) + 1]
            found += [each] if _names(each, written, declared.path) else []
        return list(filter(_is_linked, found))


def twins_among(found: Iterable[CppDefinition]) -> list[list[CppDefinition]]:
    """Returns the groups that define one thing in several files, and so cannot all be linked.

    Types that are spelt differently may still be the same. Both files are then compiled, and the
    linker refuses them.
    """
    final = [definition for definition in found if definition.is_final]
    by_macro = [each for each in final if each.entity.kind is EntityKind.UNKNOWN_MACRO]
    groups: dict[object, dict[CppFile, CppDefinition]] = {}
    for definition in final:
        key = None if by_macro else (definition.entity.path, _signature(definition))
        groups.setdefault(key, {}).setdefault(definition.file, definition)
    return [list(group.values()) for group in groups.values() if len(group) > 1]


def _is_another_overload(entity: Entity, types: Sequence[str]) -> bool:
    """Whether a parameter is certainly of another type. An unknown name may be an alias."""
    for parameter, type_ in zip(entity.parameters or (), types, strict=False):
        pair = _type_of(parameter), _type_of(tuple(re.findall(r"\w+|::|\S", type_)))
        names = {"".join(word for word in each if word not in ("const", "&")) for each in pair}
        if len(names) == 2 and names <= _DISTINCT_TYPES:
            return True
    return False


def _count(entity: Entity) -> int | None:
    return None if entity.parameters is None else len(entity.parameters)


def _is_declared(definition: CppDefinition) -> bool:
    """Whether a header declares it, or its class, under the very name that it is defined with."""
    path, file = definition.entity.path, definition.file
    return any(
        entity.path == own and entity.kind in (EntityKind.DECLARATION, EntityKind.TYPE)
        for own in filter(None, (path, path[:-1]))
        for entity, _ in file.visible(own[-1])
    )


def _is_linked(definition: CppDefinition) -> bool:
    return definition.entity.kind is EntityKind.EXTERNAL


def _names(definition: CppDefinition, written: tuple[str, ...], path: tuple[str, ...]) -> bool:
    """Whether a qualified name may mean `path`. After `using`, it is only the end of it."""
    if written == path or path[-len(written) :] != written:
        return written == path
    return not any(
        entity.path == written and entity.kind is EntityKind.TYPE
        for entity, _ in definition.file.visible(written[-1])
    )


def _defines(
    definition: CppDefinition, path: tuple[str, ...], count: int | None, is_template: bool = False
) -> bool:
    entity = definition.entity
    if entity.path != path and not (len(entity.path) > 1 and _is_qualified_end(entity, path)):
        return False
    if entity.kind is EntityKind.UNKNOWN_MACRO:
        return not _DEFINES_NOTHING.search(entity.tokens[0])
    if entity.kind is EntityKind.INTERNAL:
        return is_template and entity.tokens[0] == "template" and _count(entity) == count
    if count is None and entity.may_be_a_variable:
        return True
    return entity.kind is EntityKind.EXTERNAL and _count(entity) == count


def _is_qualified_end(entity: Entity, path: tuple[str, ...]) -> bool:
    """Whether it is written `b::f`, which may be `a::b::f` after `using namespace a`."""
    written = "::".join(entity.path) + "("
    return path[-len(entity.path) :] == entity.path and written in "".join(entity.head)


def _signature(definition: CppDefinition) -> object:
    entity = definition.entity
    if entity.parameters is None or entity.may_be_a_variable:
        return None
    head = entity.head
    after = head[len(head) - head[::-1].index(")") :] if ")" in head else ()
    is_destructor = "~" in head
    operator = head[head.index("operator") :][:3] if "operator" in head else ()
    qualifiers = tuple(word for word in after if word in ("const", "&"))
    types = tuple(_type_of(_resolved(each, definition.file)) for each in entity.parameters)
    return types, qualifiers, is_destructor, operator


def _resolved(words: tuple[str, ...], file: CppFile) -> tuple[str, ...]:
    """Puts in what the file's own macros and aliases stand for, as another file's may differ."""
    result: list[str] = []
    for word in words:
        aliases = [e for e in file.entities_by_name.get(word, ()) if e.kind is EntityKind.ALIAS]
        if macro := file.lexed.macros.get(word):
            result += macro.body
        elif aliases:
            tokens = aliases[0].tokens
            result += tokens[tokens.index("=") + 1 if "=" in tokens else 1 :]
        else:
            result.append(word)
    return tuple(result)


def _type_of(parameter: tuple[str, ...]) -> tuple[str, ...]:
    """Returns a parameter without its default, its name and any top-level `const`."""
    words = list(parameter[: parameter.index("=")] if "=" in parameter else parameter)
    plain = [word for word in words if word not in _QUALIFIERS]
    is_named = len(plain) > 1 and plain[-1].isidentifier() and plain[-2] != "::"
    if is_named and plain[-1] == words[-1] and plain[-1] not in BUILT_IN_TYPES:
        words.pop()
    while words and words[-1] in _QUALIFIERS:
        words.pop()
    if words[:1] == ["const"] and words[-1] not in ("&", "*", "]", ")"):
        words.pop(0)
    following = [*words[1:], ""]
    return tuple(
        word
        for word, after in zip(words, following, strict=False)
        if word != "::" and not (after == "::" and word in _USUAL_NAMESPACES)
    )
