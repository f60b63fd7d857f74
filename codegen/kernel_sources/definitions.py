"""Finds C++ definitions by name. If a name is ambiguous, every candidate is returned."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from codegen.diagnostics import Position
from codegen.kernel_sources.entities import BUILT_IN_TYPES, Entity, EntityKind
from codegen.kernel_sources.tree import CppFile

# A macro whose #define was not found is assumed to define no function if its name matches this.
_DEFINES_NOTHING = re.compile(r"DECL|REGISTER|TEST|ASSERT|EXPECT|BENCHMARK|LIBRARY")
# Types that are known not to be aliases of each other, and so distinguish overloads.
_DISTINCT_TYPES = {"Tensor", "TensorList", "Scalar", "ScalarType", "double", "bool", "int64_t"}
_QUALIFIERS = ("const", "volatile", "__restrict", "__restrict__")
# Namespaces that are ignored when types are compared.
_USUAL_NAMESPACES = ("std", "executorch", "aten", "runtime", "torch", "executor", "exec_aten")

# The .cpp files that define a kernel, each with its definition, which may be in a header.
Definers = dict[CppFile, Entity]


class CppDefinition(NamedTuple):
    """A definition or declaration, and the file that contains or includes it."""

    file: CppFile
    entity: Entity

    @property
    def position(self) -> Position:
        return Position(self.file.path, self.entity.line)

    @property
    def is_weak(self) -> bool:
        """Whether it is a weak symbol, which another definition may replace at link time."""
        name = self.entity.name
        return any(name in file.lexed.weak_names for file in self.file.with_headers) or any(
            other.is_weak and other.path == self.entity.path for other, _ in self.file.visible(name)
        )

    @property
    def is_exclusive(self) -> bool:
        """Whether a second definition in another file would certainly be a link error."""
        entity = self.entity
        is_conditional = entity.line in self.file.lexed.conditional_lines
        return not (is_conditional or entity.tokens[0] == "template" or self.is_weak)


class KernelMatches(NamedTuple):
    """The functions that have a kernel's qualified name."""

    overloads: list[CppDefinition]  # Includes prototypes, and static or inline functions.
    argument_count: int  # The number of arguments in the operator's schema.

    @property
    def fitting(self) -> list[CppDefinition]:
        """The overloads that have one parameter for each argument of the schema."""
        count = self.argument_count
        return [d for d in self.overloads if len(d.entity.parameters_after_context) == count]

    @property
    def definitions(self) -> list[CppDefinition]:
        return [each for each in self.fitting if each.entity.has_body]

    @property
    def definers(self) -> Definers:
        return {each.file: each.entity for each in self.definitions}

    @property
    def is_overloaded(self) -> bool:
        lines = {each.entity.line for each in self.definitions}
        return len(self.fitting) < len(self.overloads) or len(lines) > 1


class DefinitionFinder:
    """An index of everything that the sources and their headers declare or define, by name."""

    def __init__(self, sources: Sequence[CppFile], c_files: Sequence[CppFile]) -> None:
        self._c_files = c_files
        # For each file, the sources (.cpp files) that include it. A source lists itself first.
        self._compiled_by = {source: [source] for source in sources}
        for source in sources:
            for header in source.with_headers[1:]:
                self._compiled_by.setdefault(header, []).append(source)
        self._by_name: dict[str, list[CppDefinition]] = {}
        self._named: dict[str, list[CppDefinition]] = {}  # The results of `named`.
        self._by_scope: dict[str, list[CppDefinition]] = {}  # By enclosing class or namespace.
        for file in self._compiled_by:
            for entity in file.entities:
                found = CppDefinition(file, entity)
                self._by_name.setdefault(entity.name, []).append(found)
                for scope in dict.fromkeys(entity.path[:-1]):
                    self._by_scope.setdefault(scope, []).append(found)

    def _owned(self, found: Iterable[CppDefinition]) -> list[CppDefinition]:
        """Returns the definitions that a source owns, each with `file` set to that source.

        A source owns its own definitions, and external ones in headers no other source includes.
        """
        owned = []
        for file, entity in found:
            source, *others = self._compiled_by[file]
            via_header = not others and source is not file and entity.kind is EntityKind.EXTERNAL
            if via_header or (source is file and not entity.is_prototype):
                owned.append(CppDefinition(source, entity))
        return owned

    def named(self, name: str) -> list[CppDefinition]:
        """Returns the definitions that have this unqualified name."""
        if name not in self._named:
            self._named[name] = self._owned(self._by_name.get(name, ()))
        return self._named[name]

    def of_kernel(self, qualified_name: str, argument_count: int) -> KernelMatches:
        """Returns the functions of this name, once for each source that compiles them."""
        path = tuple(qualified_name.split("::"))
        overloads = [
            CppDefinition(source, entity)
            for file, entity in self._by_name.get(path[-1], ())
            if entity.path == path and entity.is_plain_function
            for source in self._compiled_by[file]
        ]
        return KernelMatches(overloads, argument_count)

    def of_linked_call(self, path: tuple[str, ...], types: Sequence[str]) -> list[CppDefinition]:
        """Returns the definitions that a call of `path` with arguments of `types` may link to."""
        found = [each for each in self.named(path[-1]) if _defines(each, path, len(types))]
        return [each for each in found if not _is_another_overload(each.entity, types)] or found

    def of_entity(self, entity: Entity, file: CppFile) -> list[CppDefinition]:
        """Returns the definitions that the linker may need when code uses the entity."""
        if entity.kind is EntityKind.TYPE:
            return self._of_class(entity)
        if entity.kind in (EntityKind.DECLARATION, EntityKind.EXTERNAL):
            return self.of_declaration(entity, file)
        if entity.tokens[0] == "template" and entity.parameters is not None:
            found = self.of_declaration(entity, file)
            return [each for each in found if each.entity.tokens[:3] == ("template", "<", ">")]
        return []

    def of_declaration(self, declared: Entity, header: CppFile) -> list[CppDefinition]:
        """Returns the definitions that may match the declaration of a function or variable."""
        path, count = declared.path, _parameter_count(declared)
        is_template = declared.tokens[0] == "template"
        found = [d for d in self.named(declared.name) if _defines(d, path, count, is_template)]
        # A macro or an alias may hide a definition's namespace. So also accept any definition of
        # this name in a source that includes the header, unless another declaration matches it.
        found += [
            each
            for each in self.named(declared.name)
            if each not in found
            and _defines(each, each.entity.path, count)
            and header in each.file.with_headers[1:]
            and not _is_declared(each)
        ]
        # Also search the C files for a global name: the C++ may hold only a stub of a C function.
        if found and len(path) == 1:
            in_c = (
                CppDefinition(file, entity)
                for file in self._c_files
                if declared.name in file.text
                for entity in file.entities_by_name.get(declared.name, ())
            )
            found += [each for each in in_c if _defines(each, path, count)]
        return found

    def _of_class(self, declared: Entity) -> list[CppDefinition]:
        """Returns a class's out-of-line members and explicit instantiations."""
        instances = [d for d in self.named(declared.name) if d.entity.tokens[0] == "template"]
        found = [d for d in instances if d.entity.path == declared.path]
        for each in self._owned(self._by_scope.get(declared.name, ())):
            class_name = each.entity.path[: each.entity.path.index(declared.name) + 1]
            if _may_refer_to(each, class_name, declared.path):
                found.append(each)
        return [each for each in found if each.entity.kind is EntityKind.EXTERNAL]


def duplicates_among(found: Iterable[CppDefinition]) -> list[list[CppDefinition]]:
    """Returns each group of definitions that define the same symbol in several files.

    A duplicate that spells a parameter's type differently is missed. Both files are then
    compiled, and the linker reports the duplicate.
    """
    exclusive = [definition for definition in found if definition.is_exclusive]
    by_macro = [each for each in exclusive if each.entity.kind is EntityKind.UNKNOWN_MACRO]
    groups: dict[object, dict[CppFile, CppDefinition]] = {}
    for definition in exclusive:
        key = None if by_macro else (definition.entity.path, _overload_key(definition))
        groups.setdefault(key, {}).setdefault(definition.file, definition)
    return [list(group.values()) for group in groups.values() if len(group) > 1]


def _is_another_overload(entity: Entity, types: Sequence[str]) -> bool:
    """Whether some parameter's type and its entry in `types` are two of `_DISTINCT_TYPES`."""
    for parameter, type_ in zip(entity.parameters or (), types, strict=False):
        pair = _type_of(parameter), _type_of(tuple(re.findall(r"\w+|::|\S", type_)))
        names = {"".join(word for word in each if word not in ("const", "&")) for each in pair}
        if len(names) == 2 and names <= _DISTINCT_TYPES:
            return True
    return False


def _parameter_count(entity: Entity) -> int | None:
    return None if entity.parameters is None else len(entity.parameters)


def _is_declared(definition: CppDefinition) -> bool:
    """Whether a header declares the definition, or its class, under the same qualified name."""
    path, file = definition.entity.path, definition.file
    return any(
        entity.path == own and entity.kind in (EntityKind.DECLARATION, EntityKind.TYPE)
        for own in filter(None, (path, path[:-1]))
        for entity, _ in file.visible(own[-1])
    )


def _may_refer_to(definition: CppDefinition, name: tuple[str, ...], path: tuple[str, ...]) -> bool:
    """Whether `name` may mean the class `path`, as `b::C` means `a::b::C` after a `using`."""
    visible = definition.file.visible(name[-1])
    is_another_class = any(e.path == name and e.kind is EntityKind.TYPE for e, _ in visible)
    return name == path or (path[-len(name) :] == name and not is_another_class)


def _defines(
    definition: CppDefinition, path: tuple[str, ...], count: int | None, is_template: bool = False
) -> bool:
    """Whether `definition` may define `path`, which has `count` parameters (None: a variable)."""
    entity = definition.entity
    if entity.path != path and not (len(entity.path) > 1 and _is_qualified_suffix(entity, path)):
        return False
    if entity.kind is EntityKind.UNKNOWN_MACRO:
        return not _DEFINES_NOTHING.search(entity.tokens[0])
    if entity.kind is EntityKind.INTERNAL:
        return is_template and entity.tokens[0] == "template" and _parameter_count(entity) == count
    if count is None and entity.may_be_a_variable:
        return True
    return entity.kind is EntityKind.EXTERNAL and _parameter_count(entity) == count


def _is_qualified_suffix(entity: Entity, path: tuple[str, ...]) -> bool:
    """Whether the entity is written as `b::f`, which may be `a::b::f` after `using namespace a`."""
    spelling = "::".join(entity.path) + "("
    return path[-len(entity.path) :] == entity.path and spelling in "".join(entity.head)


def _overload_key(definition: CppDefinition) -> object:
    """Returns a value that differs between the overloads of a name."""
    entity = definition.entity
    if entity.parameters is None or entity.may_be_a_variable:
        return None
    head = entity.head
    after = head[len(head) - head[::-1].index(")") :] if ")" in head else ()
    is_destructor = "~" in head
    operator = head[head.index("operator") :][:3] if "operator" in head else ()
    qualifiers = tuple(word for word in after if word in ("const", "&"))
    types = tuple(
        _type_of(_with_aliases_expanded(each, definition.file)) for each in entity.parameters
    )
    return types, qualifiers, is_destructor, operator


def _with_aliases_expanded(words: tuple[str, ...], file: CppFile) -> tuple[str, ...]:
    """Expands the file's own macros and type aliases, which another file may define differently."""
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
    """Returns a parameter's type, with top-level `const` and `_USUAL_NAMESPACES` removed."""
    words = list(parameter[: parameter.index("=")] if "=" in parameter else parameter)
    plain = [word for word in words if word not in _QUALIFIERS]
    is_named = len(plain) > 1 and plain[-1].isidentifier() and plain[-2] != "::"
    if is_named and plain[-1] == words[-1] and plain[-1] not in BUILT_IN_TYPES:
        words.pop()
    while words and words[-1] in _QUALIFIERS:
        words.pop()
    if words[:1] == ["const"] and words[-1] not in ("&", "*", "]", ")"):
        words.pop(0)
    return tuple(
        word
        for word, after in pairwise([*words, ""])
        if word != "::" and not (after == "::" and word in _USUAL_NAMESPACES)
    )
