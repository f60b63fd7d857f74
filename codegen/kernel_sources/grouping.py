"""Puts source files into translation units, so that shared headers are compiled once."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import pairwise

from codegen.kernel_sources.entities import Entity, EntityKind
from codegen.kernel_sources.tree import CppFile
from codegen.kernel_sources.uses import Uses

# More in one unit would save little, and leave the other cores idle.
_USUAL_SIZE = 24
_ALONE = "aten-codegen: compile alone"
_DEFINITIONS = (EntityKind.EXTERNAL, EntityKind.INTERNAL, EntityKind.TYPE, EntityKind.ALIAS)


class _Footprint:
    """What a file leaves behind for those that are included after it, and what it relies on."""

    def __init__(self, source: CppFile, uses: Uses) -> None:
        files = source.with_headers
        entities = [entity for file in files for entity in file.entities]
        self.is_solitary = source.lexed.sets_up_includes or _ALONE in source.text
        self.files = set(files)
        self.weak = {e.path for e in source.entities if e.is_weak}
        self.defined = {e.path for e in source.entities if e.kind is EntityKind.EXTERNAL}
        self.words = {word for file in files for word in (*file.lexed.tokens, *file.lexed.tested)}
        self.words.update(word for macro in source.macros.values() for word in macro.body)
        self.unshareable = {
            f for f in files if not f.lexed.has_guard or any(map(_is_state, f.entities))
        }
        self.directives = {
            (e.path, e.tokens) for e in entities if e.kind is EntityKind.USING_DIRECTIVE
        }
        self.private = _private_names(source)
        self.aliases = {e.name for e in source.entities if e.kind is EntityKind.ALIAS}
        self.mentions = uses.tokens | self.private
        self.meanings = _meanings(files)
        # Every namespace and name that it knows, and the scopes in which it looks a name up.
        self.paths = {e.path[:end] for e in entities for end in range(2, len(e.path) + 1)}
        self.paths -= {entity.path for entity in entities if _imports(entity)}
        self.lookups: dict[str, set[tuple[str, ...]]] = {}
        for entity in entities:
            for name in {b for a, b in pairwise(entity.tokens) if a not in ("::", ".", "->")}:
                self.lookups.setdefault(name, set()).add(entity.path[:-1])

    def disturbs(self, other: _Footprint) -> bool:
        """Whether the other may fail to compile, or mean something else, after this one."""
        common_aliases = self.aliases & other.aliases  # `meanings` tells whether they agree.
        return (
            self.is_solitary
            or self.directives != other.directives
            or not self.unshareable.isdisjoint(other.files)
            or not self.weak.isdisjoint(other.defined)
            or any(not other.words.isdisjoint(f.lexed.macros) for f in self.files - other.files)
            or not (self.private - common_aliases).isdisjoint(other.mentions)
            or self._hides_a_name_from(other)
            or any(
                not (ours <= theirs or ours >= theirs)
                for name, ours in self.meanings.items()
                if (theirs := other.meanings.get(name))
            )
        )

    def _hides_a_name_from(self, other: _Footprint) -> bool:
        """Whether a lookup of the other's would stop at something that only this one has."""
        for *scope, name in self.paths - other.paths:
            for used_in in other.lookups.get(name, ()):
                nearer = ((*used_in[:end], name) for end in range(len(scope), len(used_in) + 1))
                if list(used_in[: len(scope)]) == scope and other.paths.isdisjoint(nearer):
                    return True
        return False


def _private_names(source: CppFile) -> set[str]:
    """Returns the names that a file defines and no header announces."""
    announced = {entity.path for file in source.with_headers[1:] for entity in file.entities}
    names = set(source.lexed.macros)
    for entity in source.entities:
        if entity.kind is EntityKind.TYPE or entity.tokens[0] == "enum":
            names |= _type_names(entity)
        elif entity.kind is EntityKind.INTERNAL or (
            entity.kind in _DEFINITIONS
            and not (entity.path in announced or _is_kernel(entity) or _imports(entity))
        ):
            names.add(entity.name)
    return names


def _meanings(files: list[CppFile]) -> dict[str, set[object]]:
    """Returns what each name is defined as: an alias, a macro, or something of one file."""
    meanings: dict[str, set[object]] = {}
    for file in files:
        for entity in file.entities:
            if entity.kind in _DEFINITIONS and entity.kind is not EntityKind.EXTERNAL:
                meaning = _aliased(entity) if entity.kind is EntityKind.ALIAS else file
                meanings.setdefault(entity.name, set()).add(meaning)
        for name, macro in file.lexed.macros.items():
            meanings.setdefault(name, set()).add(macro)
    return meanings


def _is_state(entity: Entity) -> bool:
    """Whether it is, or has, a variable of which each translation unit gets its own."""
    if entity.kind is not EntityKind.INTERNAL:
        return False
    if entity.parameters is None:
        return {"const", "constexpr", "inline", "template"}.isdisjoint(entity.tokens[:4])
    inner = pairwise(entity.tokens[1:] if entity.tokens[0] == "static" else ())
    return any(word == "static" and after not in ("const", "constexpr") for word, after in inner)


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

    def get_on(a: CppFile, b: CppFile) -> bool:
        return not (footprints[a].disturbs(footprints[b]) or footprints[b].disturbs(footprints[a]))

    def pack(size: int) -> list[list[CppFile]]:
        groups: list[list[CppFile]] = []
        for file in sources:
            open_groups = (members for members in groups if len(members) < size)
            if members := next((g for g in open_groups if all(get_on(file, m) for m in g)), None):
                members.append(file)
            else:
                groups.append([file])
        return groups

    groups = pack(_USUAL_SIZE)
    return groups if most_groups is None or len(groups) <= most_groups else pack(len(sources))
