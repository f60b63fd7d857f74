"""Finds code that runs before `main`. A kernel may rely on such code without calling it."""

import re
from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import NamedTuple

from codegen.kernel_sources.entities import BUILT_IN_TYPES, Entity, EntityKind
from codegen.kernel_sources.lexing import is_name
from codegen.kernel_sources.registrations import REGISTERING_FUNCTIONS, REGISTERING_MACRO
from codegen.kernel_sources.tree import CppFile
from codegen.kernel_sources.uses import Uses, reached_from, uses_of

_TEST_MACRO = re.compile(r"(TYPED_)?TEST(_[FP]|_CASE)?|BENCHMARK(_MAIN)?")
_MAY_START_SOMETHING = re.compile(r"REGISTER|INIT")
# Matches a static member that is defined in its class, with an initialiser.
_INLINE_MEMBER = re.compile(r"(?<!constexpr )(static inline|inline static) (?!constexpr)[^;(]*[={]")
# Keywords, and the parts of the standard library that change nothing outside their arguments.
_HARMLESS = """auto static extern inline const constexpr volatile thread_local struct class alignas
__attribute__ aligned section if for while switch return sizeof alignof decltype noexcept
static_cast array vector string string_view map unordered_map set pair tuple optional atomic mutex
once_flag unique_ptr function min max lowest epsilon infinity quiet_NaN abs fabs sqrt exp log log2
pow sin cos tan atan acos tanh floor ceil round size begin end data push_back
mt19937 mt19937_64 minstd_rand default_random_engine complex bitset deque list shared_ptr
hardware_concurrency"""
_WITHOUT_EFFECTS = {*BUILT_IN_TYPES, *_HARMLESS.split()}


class StartupCode(NamedTuple):
    """A static initialiser, constructor function or macro call that may run before `main`."""

    entity: Entity
    file: CppFile  # The source, or one of its headers.
    is_needed: bool  # Whether its source must be compiled. If not, the user only gets a warning.


def startup_code(source: CppFile, compiled: Collection[CppFile]) -> StartupCode | None:
    """Returns the source's startup code that may have effects outside the file, if it has any.

    It ignores code that registers kernels, since the build needs only the selected kernels. It also
    ignores files with `main` or tests, and headers in `compiled`, whose initialisers run anyway.
    """
    if is_another_program(source):
        return None
    candidates = [
        (entity, file)
        for entity, file in uses_of(source).entities
        if entity.tokens[0] == "template" and file in compiled
    ]
    candidates += [(e, f) for f in source.with_headers if f not in compiled for e in f.entities]
    initialisers = {
        (entity, file): reached_from(entity.tokens, source)
        for entity, file in candidates
        if _runs_at_startup(entity)
    }
    registering = {
        entity
        for uses in initialisers.values()
        if not uses.tokens.isdisjoint(REGISTERING_FUNCTIONS)
        for entity, _ in uses.entities
    }
    found = []
    for (entity, file), uses in initialisers.items():
        if entity not in registering and _reaches_other_files(entity, uses, source):
            found.append(StartupCode(entity, file, True))
        elif entity not in registering and _calls_a_library(entity, uses, source):
            found.append(StartupCode(entity, file, _is_unused(entity, file, source)))
    for entity in source.entities:
        if entity.path == ("operator",) and not {"new", "delete"}.isdisjoint(entity.head):
            found.append(StartupCode(entity, source, True))
        elif entity.kind is EntityKind.UNKNOWN_MACRO and entity.tokens[0] != REGISTERING_MACRO:
            reached = reached_from(entity.tokens, source).entities
            is_needed = any(_is_shared_variable(*each, source) for each in reached)
            if is_needed or _MAY_START_SOMETHING.search(entity.tokens[0]):
                found.append(StartupCode(entity, source, is_needed))
    return max(found, key=lambda code: code.is_needed, default=None)


def is_another_program(source: CppFile) -> bool:
    """Whether the source defines `main` or tests outside any `#if`."""
    return any(
        entity.path == ("main",)
        or (entity.kind is EntityKind.UNKNOWN_MACRO and _TEST_MACRO.fullmatch(entity.tokens[0]))
        for entity in source.entities
        if entity.line not in source.lexed.conditional_lines
    )


def _runs_at_startup(entity: Entity) -> bool:
    if entity.kind is EntityKind.TYPE:
        return bool(_INLINE_MEMBER.search(" ".join(entity.tokens)))
    if entity.may_be_a_variable:
        return {"constexpr", "constinit"}.isdisjoint(_specifiers(entity))
    return not {"constructor", "__constructor__"}.isdisjoint(entity.head)


def _is_unused(entity: Entity, file: CppFile, source: CppFile) -> bool:
    """Whether neither its file nor the source uses the entity, which then has a side effect."""
    files = {source, file}
    mentions = sum(token == entity.name for each in files for token in each.lexed.tokens)
    return mentions <= entity.tokens.count(entity.name)


def _specifiers(entity: Entity) -> tuple[str, ...]:
    """Returns the tokens before the entity's name, such as `static const int`."""
    head = entity.head
    return head[: head.index(entity.name)] if entity.name in head else head


def _is_shared_variable(entity: Entity, file: CppFile, source: CppFile) -> bool:
    """Whether the entity is a variable that other files can read, and `source` can change."""
    is_declared = entity.kind is EntityKind.DECLARATION and entity.parameters is None
    is_shared = is_declared or (file is not source and entity.may_be_a_variable)
    specifiers = _specifiers(entity)
    return is_shared and ({"const", "constexpr"}.isdisjoint(specifiers) or "*" in specifiers)


def _reaches_other_files(initialiser: Entity, uses: Uses, source: CppFile) -> bool:
    """Whether the initialiser uses other files' code or variables, except the one it defines."""
    others = [(entity, file) for entity, file in uses.entities if entity.path != initialiser.path]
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
    bodies = [initialiser, *(entity for entity, file in others if file is source)]
    return any("extern" in entity.tokens[len(entity.head) :] for entity in bodies)


def _calls_a_library(initialiser: Entity, uses: Uses, source: CppFile) -> bool:
    """Whether the initialiser calls something that no scanned file declares."""
    own = [initialiser, *(entity for entity, file in uses.entities if file is source)]
    words = {word for entity in own for word in _words_that_may_run_code(entity)}
    return any(not source.visible(word) for word in words - _WITHOUT_EFFECTS)


def _words_that_may_run_code(entity: Entity) -> Iterator[str]:
    """Yields the names that the entity calls, and a variable's type, whose constructor runs."""
    yield from (word for word, after in pairwise(entity.tokens) if after == "(" and is_name(word))
    specifiers = _specifiers(entity) if entity.may_be_a_variable else ()
    if not {"*", "&"}.intersection(specifiers):
        pairs = pairwise([*specifiers, ""])
        yield from (word for word, after in pairs if is_name(word) and after != "::")
