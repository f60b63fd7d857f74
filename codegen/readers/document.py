"""A parsed YAML file: a tree of values with their positions, and accessors that check types."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from codegen import limits
from codegen.diagnostics import (
    Diagnostic,
    InputError,
    Note,
    Position,
    Severity,
    did_you_mean,
    fault,
    quoted,
)
from codegen.readers.text import position_in

BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class Node:
    """A YAML value and its position. Every scalar is a string, except that null is None."""

    __slots__ = ("column", "key_column", "key_line", "line", "repeat", "value")
    key_line: int  # In a mapping, the position of this value's key.
    key_column: int
    repeat: RepeatedKey  # Set only if the mapping had an earlier value for the same key.

    def __init__(self, value: str | list[Node] | dict[str, Node] | None, line: int, column: int):
        self.value = value
        self.line = line
        self.column = column

    @property
    def description(self) -> str:
        if isinstance(self.value, str):
            return quoted(self.value)
        if self.value is None:
            return "nothing"
        return "a list" if isinstance(self.value, list) else "a mapping"


def tree_of(data: object, path: str, depth: int = 0) -> Node:
    """Converts Python dicts, lists and scalars to nodes, which have no line or column."""
    if depth > limits.NESTING_DEPTH:
        limit = f"{limits.NESTING_DEPTH} levels"
        raise fault(f"this is nested deeper than the limit of {limit}", Position(path))
    node = Node(None, 0, 0)
    node.key_line = node.key_column = 0
    if isinstance(data, Mapping):
        node.value = {str(key): tree_of(item, path, depth + 1) for key, item in data.items()}
    elif isinstance(data, Iterable) and not isinstance(data, str):
        node.value = [tree_of(item, path, depth + 1) for item in data]
    elif data is not None:
        node.value = str(data)
    return node


class RepeatedKey(NamedTuple):
    """A key given twice in one mapping; the tree holds the later value."""

    path: str
    key: str
    item: int  # The index of the top-level list item that contains the key.
    earlier: Node
    later: Node

    def as_diagnostic(self, severity: Severity) -> Diagnostic:
        first, second = (
            Position(self.path, n.key_line, n.key_column) for n in (self.earlier, self.later)
        )
        message = f"the key {quoted(self.key)} is given twice"
        return Diagnostic(severity, message, second, (Note("first given here", first),))


class Document(NamedTuple):
    """A YAML file. Its accessors raise InputError for a wrong type; `what` names the value."""

    path: str
    source: str
    root: Node
    repeated_keys: list[RepeatedKey]

    def at(self, node: Node) -> Position:
        return Position(self.path, node.line, node.column)

    def at_key(self, node: Node) -> Position:
        return Position(self.path, node.key_line, node.key_column)

    def repeat_of(self, node: Node) -> RepeatedKey | None:
        return getattr(node, "repeat", None)

    def all_items(self, mapping: Node) -> list[tuple[str, Node]]:
        """Returns a mapping's items in file order. A repeated key appears once per value."""
        items = list(mapping.value.items()) if isinstance(mapping.value, dict) else []
        if self.repeated_keys:
            for key, node in items:  # Also visits the items that the loop appends.
                if repeat := self.repeat_of(node):
                    items.append((key, repeat.earlier))
            items.sort(key=lambda item: (item[1].key_line, item[1].key_column))
        return items

    def within(self, node: Node, offset: int) -> Position:
        """Returns the position of `offset` in a scalar, allowing for quotes and folded lines."""
        value, source = str(node.value), self.source
        rest = source.split("\n", node.line - 1)[-1]
        cursor = len(source) - len(rest) + node.column - 1
        if source[cursor : cursor + 1] in (">", "|"):
            cursor = source.find("\n", cursor)
        elif source[cursor : cursor + 1] in ("&", "!"):
            cursor = source.find(" ", cursor)
        for character in "".join(value[: offset + 1].split()):
            cursor = source.find(character, cursor) + 1
            if cursor == 0:
                return self.at(node)
        return position_in(self.path, source, cursor if offset >= len(value) else cursor - 1)

    def mismatch(self, node: Node, what: str, expected: str) -> InputError:
        return fault(f"{what} must be {expected}, but is {node.description}", self.at(node))

    def string(self, node: Node, what: str) -> str:
        if not isinstance(node.value, str):
            raise self.mismatch(node, what, "text")
        return node.value

    def boolean(self, node: Node, what: str) -> bool:
        value = BOOLEANS.get(node.value.lower()) if isinstance(node.value, str) else None
        if value is None:
            raise self.mismatch(node, what, "true or false")
        return value

    def sequence(self, node: Node, what: str) -> list[Node]:
        """Returns a list's items. Null counts as an empty list."""
        if isinstance(node.value, (str, dict)):
            raise self.mismatch(node, what, "a list")
        return node.value or []

    def mapping(self, node: Node, what: str) -> dict[str, Node]:
        """Returns a mapping's items. Null counts as an empty mapping."""
        if isinstance(node.value, (str, list)):
            raise self.mismatch(node, what, "a mapping")
        return node.value or {}

    def strings(self, node: Node, what: str) -> tuple[str, ...]:
        """Returns a list of strings. A single string counts as a list of one."""
        items = [node] if isinstance(node.value, str) else self.sequence(node, what)
        return tuple(self.string(item, f"an item of {what}") for item in items)

    def unknown_key(self, key: str, node: Node, known: Iterable[str], where: str) -> InputError:
        hint = did_you_mean(key, known) or f"the keys are {', '.join(sorted(known))}"
        return fault(f"unknown key {quoted(key)} in {where}", self.at_key(node), hint)
