"""Puts source files into translation units, so that shared headers are compiled once."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import pairwise

from codegen.kernel_sources.entities import Entity, EntityKind
from codegen.kernel_sources.tree import CppFile
from codegen.kernel_sources.uses import Uses

# More in one unit would save little, and leave the other cores idle.
_USUAL_SIZE = 24
_DEFINITIONS = (EntityKind.EXTERNAL, EntityKind.INTERNAL, EntityKind.TYPE, EntityKind.ALIAS)


class _Footprint:
    """What a file leaves behind for the files that are included after it."""

    def __init__(self, source: CppFile, uses: Uses) -> None:
        files = source.with_headers
        self.mentions = uses.tokens
        self.is_solitary = source.lexed.sets_up_includes
        self.unguarded = {file for file in files if not file.lexed.has_guard}
        entities = [(entity, file) for file in files for entity in file.entities]
        self.directives = {
            (e.path, e.tokens) for e, _ in entities if e.kind is EntityKind.USING_DIRECTIVE
        }
        declared = {e.path for e, file in entities if file is not source or _is_kernel(e)}
        # Names that no header announces. Another file's use of one could come to mean it.
        self.private = set(source.lexed.macros)
        for entity in source.entities:
            if entity.kind is EntityKind.TYPE or entity.tokens[0] == "enum":
                self.private |= _type_names(entity)
            elif entity.kind is EntityKind.INTERNAL or (
                entity.kind in _DEFINITIONS and entity.path not in declared and not _imports(entity)
            ):
                self.private.add(entity.name)
        # By name, what each definition is: a file's own, or an alias for some text.
        self.meanings: dict[str, set[object]] = {}
        for entity, file in entities:
            if entity.kind in _DEFINITIONS[1:]:
                meaning = _aliased(entity) if entity.kind is EntityKind.ALIAS else file
                self.meanings.setdefault(entity.name, set()).add(meaning)
        for file in files:
            for name, macro in file.lexed.macros.items():
                self.meanings.setdefault(name, set()).add(macro)

        # Every namespace and name that it knows, and the scopes in which it looks a name up.
        self.paths = {e.path[:end] for e, _ in entities for end in range(1, len(e.path) + 1)}
        self.paths -= {e.path for e, _ in entities if _imports(e)}
        self.lookups: dict[str, set[tuple[str, ...]]] = {}
        for entity, _ in entities:
            for name in {b for a, b in pairwise(entity.tokens) if a not in ("::", ".", "->")}:
                self.lookups.setdefault(name, set()).add(entity.path[:-1])

    def hides_a_name_from(self, other: _Footprint) -> bool:
        """Whether a lookup of the other's would stop at something that only this one has."""
        for *scope, name in self.paths - other.paths:
            for used_in in other.lookups.get(name, ()):
                nearer = ((*used_in[:end], name) for end in range(len(scope), len(used_in) + 1))
                if list(used_in[: len(scope)]) == scope and other.paths.isdisjoint(nearer):
                    return True
        return False

    def clashes_with(self, other: _Footprint) -> bool:
        return (
            self.is_solitary
            or other.is_solitary
            or self.directives != other.directives
            or not self.unguarded.isdisjoint(other.unguarded)
            or not self.private.isdisjoint(other.mentions | other.private)
            or not other.private.isdisjoint(self.mentions)
            or self.hides_a_name_from(other)
            or other.hides_a_name_from(self)
            or any(
                not (ours <= other.meanings[name] or ours >= other.meanings[name])
                for name, ours in self.meanings.items()
                if name in other.meanings
            )
        )


def _is_kernel(entity: Entity) -> bool:
    return entity.kind is EntityKind.EXTERNAL and entity.path[-2:-1] == ("native",)


def _type_names(entity: Entity) -> set[str]:
    """Returns a type's name, with the enumerators that a plain enum puts beside it."""
    tokens = entity.tokens
    is_plain_enum = tokens[0] == "enum" and tokens[1:2] not in (("class",), ("struct",))
    after = pairwise(tokens)
    return {entity.name, *(name for mark, name in after if is_plain_enum and mark in "{,")}


def _imports(entity: Entity) -> bool:
    """Whether this is `using a::Name` or `using Name = a::Name`, which nearly every kernel has."""
    return entity.kind is EntityKind.ALIAS and entity.tokens[-2:] == ("::", entity.name)


def _aliased(entity: Entity) -> str:
    tokens = entity.tokens
    return "".join(tokens[tokens.index("=") + 1 if "=" in tokens else 1 :]).removeprefix("::")


def group(sources: Mapping[CppFile, Uses], most_groups: int | None) -> list[list[CppFile]]:
    """Returns groups in which no file can change the meaning of another. A doubt keeps two apart.

    They grow beyond the usual size only to stay within `most_groups`, which they may still exceed.
    """
    footprints = {file: _Footprint(file, uses) for file, uses in sources.items()}
    groups: list[list[CppFile]] = []
    for size in (_USUAL_SIZE, len(sources)):
        groups = []
        for file, footprint in footprints.items():
            for members in groups:
                if len(members) < size and not any(
                    footprint.clashes_with(footprints[m]) for m in members
                ):
                    members.append(file)
                    break
            else:
                groups.append([file])
        if most_groups is None or len(groups) <= most_groups:
            break
    return groups
