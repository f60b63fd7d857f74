"""Finds the symbols that a .cpp file uses without a declaration at namespace scope."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from codegen.kernel_sources.definitions import CppDefinition, DefinitionFinder
from codegen.kernel_sources.entities import Entity, EntityKind
from codegen.kernel_sources.lexing import Token, is_name
from codegen.kernel_sources.tokens import group_end, split_at_commas
from codegen.kernel_sources.tree import CppFile
from codegen.kernel_sources.uses import Uses

_BEFORE_AN_EXPRESSION = ("return", "else", "do", "case", "throw", "new", "delete", "not")


class Mentions(NamedTuple):
    declared_in_a_body: list[CppDefinition]  # Declared in a function or class, as by `extern`.
    undeclared: list[CppDefinition]  # Called, but declared in no file that was scanned.


def other_mentions(source: CppFile, uses: Uses, finder: DefinitionFinder) -> Mentions:
    """Returns other files' definitions that `source` declares only locally, or never declares."""
    own, mentions = set(source.with_headers), Mentions([], [])
    scopes = {part for entity, _ in uses.entities for part in entity.path[:-1]} | uses.tokens
    places: dict[str, list[tuple[Entity, int]]] = {}
    for entity, _ in uses.entities:
        for index in range(len(entity.head), len(entity.tokens)):
            if finder.named(entity.tokens[index]):
                places.setdefault(entity.tokens[index], []).append((entity, index))
    for name, found in places.items():
        declaring = [entity for entity, index in found if _declares(entity, index)]
        is_known = source.visible(name) or name in source.macros
        is_local = any(_follows_a_type(e.tokens, index) or name in e.head for e, index in found)
        calls = [] if is_known or is_local else list(_calls(found))
        if not (declaring or calls):
            continue
        for definition in finder.named(name):
            entity, scope = definition.entity, definition.entity.path[:-1]
            if definition.file in own or entity.kind is not EntityKind.EXTERNAL:
                continue
            if any(each.path[: len(scope)] == scope for each in declaring):
                mentions.declared_in_a_body.append(definition)
            elif (
                entity.parameters is not None
                and scopes.issuperset(scope)
                and not _is_a_member(definition)
                and any(
                    qualifier in ("", (scope or ("std",))[-1]) and count <= len(entity.parameters)
                    for qualifier, count in calls
                )
            ):
                mentions.undeclared.append(definition)
    return mentions


def _follows_a_type(tokens: Sequence[str], index: int) -> bool:
    before = tokens[index - 1]
    return is_name(before) and before not in _BEFORE_AN_EXPRESSION


def _declares(entity: Entity, index: int) -> bool:
    """Whether the token at `index` is declared by a statement like `extern int a` or `A f();`."""
    tokens, start = entity.tokens, index
    while start > 0 and tokens[start - 1] not in ("{", "}", ";"):
        start -= 1
    before = tokens[start:index]
    if "(" not in before and not {"extern", "friend"}.isdisjoint(before):
        return True
    return (
        entity.kind is not EntityKind.TYPE
        and tokens[index + 1 : index + 2] == ("(",)
        and bool(before)
        and before[-1] != "::"
        and before[0] not in _BEFORE_AN_EXPRESSION
        and all(is_name(word) or word in ("::", "*", "&") for word in before)
    )


def _calls(places: list[tuple[Entity, int]]) -> Iterator[tuple[str, int]]:
    """Yields ("b", 2) for a call `a::b::f(x, y)`, and ("", 1) for `f(x)`. Skips method calls."""
    for entity, index in places:
        tokens = entity.tokens
        if tokens[index + 1 : index + 2] == ("(",) and tokens[index - 1] not in (".", "->"):
            is_qualified = tokens[index - 1] == "::" and _follows_a_type(tokens, index - 1)
            inside = list(map(Token, tokens[index + 2 : group_end(tokens, index + 1) - 1]))
            count = len(split_at_commas(inside, has_templates=True))
            yield tokens[index - 2] if is_qualified else "", count


def _is_a_member(definition: CppDefinition) -> bool:
    owners = (definition.file.visible(owner) for owner in definition.entity.path[-2:-1])
    return any(entity.kind is EntityKind.TYPE for found in owners for entity, _ in found)
