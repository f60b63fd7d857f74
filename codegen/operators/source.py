"""The interface of an operator source: a file, or a set of Python kernels."""

from collections.abc import Collection, Iterable
from functools import cached_property
from typing import NamedTuple, Protocol

from codegen.diagnostics import Diagnostic, Note, Position, diagnostic, quoted
from codegen.model.function import NativeFunction, Operator
from codegen.model.schema import OperatorName


class Definition(NamedTuple):
    """A source's definition of one name. The diagnostics are shown only if it is selected."""

    operator: Operator | None  # None if the entry could not be parsed.
    diagnostics: tuple[Diagnostic, ...] = ()


class OperatorSource(Protocol):
    """A set of operator definitions. Each entry is parsed once, when it is first asked for."""

    path: str

    def namespaces(self) -> set[str]: ...

    def bare_names(self) -> set[str]: ...

    def names(self, near: Iterable[OperatorName] | None) -> list[OperatorName]:
        """Returns, in order, the names that share a bare name with `near`, or all if it is None."""

    def definition(self, name: OperatorName) -> Definition:
        """Returns the definition of a name that `names()` has returned."""

    def position_of(self, name: OperatorName) -> Position:
        """Returns the position of the entry for a name that `names()` has returned."""

    def nameless_faults(self) -> list[Diagnostic]:
        """Returns the errors of entries whose name cannot be read."""
        return []


class ListedSource(OperatorSource):
    """A source whose constructor finds all its operator names."""

    _names: Collection[OperatorName]

    def namespaces(self) -> set[str]:
        return {name.namespace for name in self._names}

    def bare_names(self) -> set[str]:
        return {name.bare for name in self._names}

    def names(self, near: Iterable[OperatorName] | None) -> list[OperatorName]:
        if near is None:
            return list(self._names)
        groups = [self._by_bare_name.get(bare, ()) for bare in {name.bare for name in near}]
        return [name for _, name in sorted(pair for group in groups for pair in group)]

    @cached_property
    def _by_bare_name(self) -> dict[str, list[tuple[int, OperatorName]]]:
        groups: dict[str, list[tuple[int, OperatorName]]] = {}
        for place, name in enumerate(self._names):
            groups.setdefault(name.bare, []).append((place, name))
        return groups


def defined_twice(first: NativeFunction, second: NativeFunction) -> Diagnostic:
    how = " (here through 'autogen')" if second.derived_from else ""
    message = f"the operator {quoted(second.name.qualified)} is defined twice{how}"
    return diagnostic("error", message, second.position, Note("first defined here", first.position))


def united(first: Definition, second: Definition) -> Definition:
    """Merges two definitions of one name, and adds a "defined twice" error if both are valid."""
    both = (*first.diagnostics, *second.diagnostics)
    if first.operator and second.operator:
        both = (*both, defined_twice(first.operator.function, second.operator.function))
    return Definition(first.operator or second.operator, both)
