"""Finds code that runs before `main`. Nothing calls it, and a kernel may still rely on it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

from codegen.kernel_sources.entities import BUILT_IN_TYPES, Entity, EntityKind
from codegen.kernel_sources.lexing import is_name
from codegen.kernel_sources.registrations import REGISTERING_FUNCTIONS, REGISTERING_MACRO
from codegen.kernel_sources.tree import CppFile
from codegen.kernel_sources.uses import Uses, reached_from

_TEST_MACRO = re.compile(r"(TYPED_)?TEST(_[FP]|_CASE)?|BENCHMARK(_MAIN)?")
_MAY_START_SOMETHING = re.compile(r"REGISTER|INIT")
_CONSTANTS = {"const", "constexpr"}
# Keywords, and the parts of the standard library that change nothing outside their arguments.
_HARMLESS = """auto static extern inline const constexpr volatile thread_local struct class alignas
__attribute__ aligned section if for while switch return sizeof alignof decltype noexcept
static_cast array vector string string_view map unordered_map set pair tuple optional atomic mutex
once_flag unique_ptr function min max lowest epsilon infinity quiet_NaN abs fabs sqrt exp log log2
pow sin cos tan atan acos tanh floor ceil round size begin end data push_back"""
_WITHOUT_EFFECTS = {*BUILT_IN_TYPES, *_HARMLESS.split()}


def startup_code(source: CppFile) -> Entity | None:
    """Returns an initialiser that may change something outside its file.

    One that registers kernels does not count, as they are not selected; nor does another program.
    """
    if _is_another_program(source):
        return None
    starters = {e: reached_from(e.tokens, source) for e in source.entities if _runs_at_startup(e)}
    registering = {
        entity
        for uses in starters.values()
        if not uses.tokens.isdisjoint(REGISTERING_FUNCTIONS)
        for entity, _ in uses.entities
    }
    for entity, uses in starters.items():
        if entity not in registering and _has_effects(entity, uses, source):
            return entity
    for entity in source.entities:
        if entity.kind is EntityKind.UNKNOWN_MACRO and entity.tokens[0] != REGISTERING_MACRO:
            reached = reached_from(entity.tokens, source).entities
            if any(_is_shared_variable(*each, source) for each in reached):
                return entity
    return None


def unreadable_startup_code(source: CppFile) -> Entity | None:
    """Returns the use of a macro from another library whose name suggests an initialiser."""
    macros = (e for e in source.entities if e.kind is EntityKind.UNKNOWN_MACRO)
    found = next((e for e in macros if _MAY_START_SOMETHING.search(e.tokens[0])), None)
    return None if _is_another_program(source) else found


def _is_another_program(source: CppFile) -> bool:
    return any(
        (entity.path == ("main",) and entity.line not in source.lexed.conditional_lines)
        or (entity.kind is EntityKind.UNKNOWN_MACRO and _TEST_MACRO.fullmatch(entity.tokens[0]))
        for entity in source.entities
    )


def _runs_at_startup(entity: Entity) -> bool:
    if entity.may_be_a_variable:
        return {"constexpr", "constinit", "template"}.isdisjoint(_specifiers(entity))
    return not {"constructor", "__constructor__"}.isdisjoint(entity.head)


def _specifiers(entity: Entity) -> tuple[str, ...]:
    """Returns the words before the name."""
    head = entity.head
    return head[: head.index(entity.name)] if entity.name in head else head


def _is_shared_variable(entity: Entity, file: CppFile, source: CppFile) -> bool:
    """Whether it is a variable that other files can read, and this one can change."""
    is_declared = entity.kind is EntityKind.DECLARATION and entity.parameters is None
    is_shared = is_declared or (file is not source and entity.may_be_a_variable)
    specifiers = _specifiers(entity)
    return is_shared and (_CONSTANTS.isdisjoint(specifiers) or "*" in specifiers)


def _has_effects(starter: Entity, uses: Uses, source: CppFile) -> bool:
    """Whether it may reach beyond its file. Defining a variable for others is no such effect."""
    others = [(entity, file) for entity, file in uses.entities if entity.path != starter.path]
    for entity, file in others:
        is_code = entity.parameters is not None or (
            entity.kind is EntityKind.TYPE and "(" in entity.tokens
        )
        is_elsewhere = file is not source or entity.kind is EntityKind.DECLARATION
        if _is_shared_variable(entity, file, source) or (
            is_code and is_elsewhere and "constexpr" not in _specifiers(entity)
        ):
            return True
        if entity.kind is EntityKind.TYPE and file is not source and "static" in entity.tokens:
            return True
    own = [starter, *(entity for entity, file in others if file is source)]
    words = {word for entity in own for word in _words_that_may_run_code(entity)}
    return any(not source.visible(word) for word in words - _WITHOUT_EFFECTS)


def _words_that_may_run_code(entity: Entity) -> Iterator[str]:
    """Yields what is called, and the type of a variable, whose constructor runs."""
    yield from (word for word, after in pairwise(entity.tokens) if after == "(" and is_name(word))
    specifiers = _specifiers(entity) if entity.may_be_a_variable else ()
    if not {"*", "&"}.intersection(specifiers):
        pairs = pairwise([*specifiers, ""])
        yield from (word for word, after in pairs if is_name(word) and after != "::")
