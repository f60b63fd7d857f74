"""Finds the code that a source compiles: its own, and the parts of headers that it refers to."""

from collections.abc import Iterable
from typing import NamedTuple

from codegen.kernel_sources.entities import Entity, EntityKind
from codegen.kernel_sources.tree import CppFile


class Uses(NamedTuple):
    """The code that some tokens refer to, directly or through other definitions and macros."""

    tokens: set[str]
    entities: list[tuple[Entity, CppFile]]  # The declarations and definitions, with their files.
    literals: frozenset[str]  # The string literals among the tokens, without quotes.


def uses_of(source: CppFile) -> Uses:
    """Returns the code that may be compiled into a source's object file, or referenced by it."""
    files = source.with_headers
    emitted = [(entity, file) for file in files for entity in file.emitted]
    words = [
        "operator",  # An overloaded operator is called without being named.
        *(token for entity, _ in emitted for token in entity.tokens),
        *(token for file in files for token in file.lexed.unparsed),
    ]
    reached = reached_from(words, source)
    return reached._replace(entities=list(dict.fromkeys([*emitted, *reached.entities])))


def reached_from(words: Iterable[str], source: CppFile) -> Uses:
    """Returns the code that `words` refer to. Namespaces are ignored, so it may find too much."""
    reached: set[str] = set()
    pending: list[str] = []
    entities: list[tuple[Entity, CppFile]] = []

    def reach(tokens: Iterable[str]) -> None:
        new = set(tokens) - reached
        reached.update(new)
        pending.extend(sorted(new))

    def reach_pasted() -> bool:
        if "##" in reached:
            reach([name for file in source.with_headers for name in _pasted(reached, file)])
        return bool(pending)

    reach(words)
    while pending or reach_pasted():
        name = pending.pop()
        for file in source.with_headers:
            reach(file.lexed.macro_words.get(name, ()))
        named = source.visible(name)
        is_class = any(entity.kind is EntityKind.TYPE for entity, _ in named)
        for entity, file in named:
            if name == entity.name or is_class:
                reach(entity.tokens)
                entities.append((entity, file))
    return Uses(reached, entities, frozenset(t[1:-1] for t in reached if t.startswith('"')))


def _pasted(pieces: set[str], file: CppFile) -> list[str]:
    """Returns the names declared in the file that `##` could paste together from `pieces`."""
    prefixes = file.name_prefixes
    starts = sorted(prefixes & pieces)
    seen = set(starts)
    for start in starts:
        longer = prefixes.intersection(start + piece for piece in pieces) - seen
        seen |= longer
        starts += sorted(longer)
    return [name for name in starts if name in file.entities_by_name]
