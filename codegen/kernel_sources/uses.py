"""What a source file uses once it is compiled: its own code, and what that reaches in headers."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from codegen.kernel_sources.entities import Entity, EntityKind
from codegen.kernel_sources.tree import CppFile

# The compiler emits these whether or not anything names them.
_ALWAYS = (EntityKind.EXTERNAL, EntityKind.UNKNOWN_MACRO, EntityKind.OTHER)
_MAY_NEED_A_FILE = (EntityKind.DECLARATION, EntityKind.TYPE)


class Uses(NamedTuple):
    tokens: frozenset[str]
    # The functions, variables and classes that it uses, each with the file that declares it.
    declarations: list[tuple[Entity, CppFile]]

    @property
    def literals(self) -> frozenset[str]:
        return frozenset(token[1:-1] for token in self.tokens if token.startswith('"'))


def uses_of(source: CppFile) -> Uses:
    """Follows names without their namespaces, so it may find too much, and not too little."""
    by_name: dict[str, list[tuple[Entity, CppFile]]] = {}
    reached: set[str] = set()
    pending: list[str] = []

    def reach(tokens: Iterable[str]) -> None:
        new = set(tokens) - reached
        reached.update(new)
        pending.extend(sorted(new))

    def reach_pasted() -> bool:
        if "##" in reached:
            reach([name for name in by_name if name not in reached and _can_paste(name, reached)])
        return bool(pending)

    reach(["operator"])  # Its uses have no name.
    for file in source.with_headers:
        for entity in file.entities:
            # A member that is defined outside its class comes with the class.
            for name in entity.path[-2:]:
                if name == entity.name or entity.kind is EntityKind.INTERNAL:
                    by_name.setdefault(name, []).append((entity, file))
            is_own_code = file.is_source and entity.kind is not EntityKind.DECLARATION
            if is_own_code or entity.kind in _ALWAYS:
                reach(entity.tokens)
    declarations = []
    while pending or reach_pasted():
        name = pending.pop()
        if name in source.macros:
            reach(source.macros[name].body)
        named = by_name.get(name, [])
        is_class = any(entity.kind is EntityKind.TYPE for entity, _ in named)
        for entity, file in named:
            if name == entity.name or is_class:
                reach(entity.tokens)
                declarations += [(entity, file)] if entity.kind in _MAY_NEED_A_FILE else []
    return Uses(frozenset(reached), declarations)


def _can_paste(name: str, pieces: set[str]) -> bool:
    """Whether `##` could make the name of some of the pieces."""
    ends = [0]
    for end in range(1, len(name) + 1):
        ends += [end] if any(name[start:end] in pieces for start in ends) else []
    return len(name) > 0 and ends[-1] == len(name)
