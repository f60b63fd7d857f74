"""The one YAML reader. It walks libyaml's events, which is fast and keeps positions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from yaml import (
    AliasEvent,
    DocumentStartEvent,
    MappingEndEvent,
    MappingStartEvent,
    MarkedYAMLError,
    ScalarEvent,
    SequenceEndEvent,
    SequenceStartEvent,
    StreamEndEvent,
)
from yaml.reader import Reader, ReaderError

from codegen.diagnostics import InputError, Position, fault, quoted
from codegen.readers import limits
from codegen.readers.document import Document, Node, RepeatedKey
from codegen.readers.text import position_in, read_text

try:
    from yaml import CBaseLoader as _Parser
except ImportError:  # PyYAML built without libyaml.
    from yaml import BaseLoader as _Parser  # type: ignore[assignment]

_NULLS = frozenset({"", "~", "null", "Null", "NULL"})


def read_yaml(path: str) -> Document:
    return parse_yaml(read_text(path), path)


def parse_yaml(source: str, path: str) -> Document:
    builder = _TreeBuilder(path)
    try:
        root = builder.build(_Parser(source).get_event)
    except MarkedYAMLError as error:
        raise _syntax_error(error, source, path) from None
    except (ReaderError, UnicodeError):
        match = Reader.NON_PRINTABLE.search(source)
        position = position_in(path, source, match.start()) if match else Position(path)
        raise fault("this character is not allowed in YAML", position) from None
    return Document(path, source, root, builder.repeated_keys)


def _syntax_error(error: MarkedYAMLError, source: str, path: str) -> InputError:
    mark = error.problem_mark
    line, column = (mark.line, mark.column) if mark else (0, 0)
    text = "".join(source.split("\n")[line : line + 1])
    hint = "YAML indents with spaces, and this line has a tab" if "\t" in text else ""
    message = " ".join(filter(None, ["invalid YAML:", error.problem, error.context]))
    return fault(message, Position(path, line + 1, column + 1), hint)


class _TreeBuilder:
    def __init__(self, path: str) -> None:
        self.path = path
        self.repeated_keys: list[RepeatedKey] = []

    def build(self, next_event: Callable[[], Any]) -> Node:
        """One loop without recursion: it runs some 40,000 times for PyTorch's file."""
        documents: list[Node] = []
        container: Any = documents
        key: str | None = None
        key_mark: Any = None
        open_nodes: list[tuple[Any, Node, str | None, int]] = []
        anchors: dict[str, tuple[Node, int]] = {}
        size = 0
        while True:
            event = next_event()
            kind = type(event)
            if kind is MappingEndEvent or kind is SequenceEndEvent:
                if kind is MappingEndEvent and "<<" in container:
                    self._merge(container)
                container, node, anchor, size_before = open_nodes.pop()
                if anchor:
                    anchors[anchor] = node, size - size_before
                continue
            mark = event.start_mark
            if kind is ScalarEvent:
                value = event.value
                if key is None and type(container) is dict and not event.anchor:
                    key, key_mark = value, mark  # A key needs no node of its own.
                    continue
                if value in _NULLS and not event.style:
                    value = None
                node = Node(value, mark.line + 1, mark.column + 1)
                if event.anchor:
                    anchors[event.anchor] = node, 1
            elif kind is MappingStartEvent or kind is SequenceStartEvent:
                value = {} if kind is MappingStartEvent else []
                node = Node(value, mark.line + 1, mark.column + 1)
            elif kind is AliasEvent:
                if event.anchor not in anchors:
                    problem = f"the alias {quoted(event.anchor)} has no finished anchor before it"
                    raise self._fault(problem, mark)
                target, target_size = anchors[event.anchor]
                node = Node(target.value, target.line, target.column)
                size += target_size
            elif kind is StreamEndEvent:
                return documents[0] if documents else Node(None, 1, 1)
            else:
                if kind is DocumentStartEvent and documents and documents[0].value is None:
                    documents.clear()
                continue

            size += 1
            if size > limits.YAML_NODES:
                limit = f"{limits.YAML_NODES:,} values, with aliases expanded"
                raise self._fault(f"this file is past the limit of {limit}", mark)
            if type(container) is list:
                if container is documents and documents and node.value is not None:
                    raise self._fault("a second YAML document starts here; remove '---'", mark)
                container.append(node)
            elif key is None:
                if type(node.value) is not str:
                    raise self._fault(f"a key must be text, but is {node.description}", mark)
                key, key_mark = node.value, mark
            else:
                node.key_line = key_mark.line + 1
                node.key_column = key_mark.column + 1
                if key in container:
                    self._note_repeat(key, (container[key], node), documents[0])
                container[key] = node
                key = None
            if kind is MappingStartEvent or kind is SequenceStartEvent:
                open_nodes.append((container, node, event.anchor, size))
                container = node.value
                if len(open_nodes) > limits.NESTING_DEPTH:
                    limit = f"{limits.NESTING_DEPTH} levels"
                    raise self._fault(f"this is nested deeper than the limit of {limit}", mark)

    def _merge(self, mapping: dict[str, Node]) -> None:
        merged = mapping.pop("<<")
        for source in merged.value if isinstance(merged.value, list) else [merged]:
            if not isinstance(source.value, dict):
                position = Position(self.path, merged.key_line, merged.key_column)
                raise fault("'<<' must merge mappings", position)
            for key, node in source.value.items():
                mapping.setdefault(key, node)

    def _note_repeat(self, key: str, values: tuple[Node, Node], root: Node) -> None:
        first, second = (Position(self.path, node.key_line, node.key_column) for node in values)
        item = len(root.value) - 1 if isinstance(root.value, list) else 0
        self.repeated_keys.append(RepeatedKey(key, first, second, item))

    def _fault(self, message: str, mark: Any) -> InputError:
        return fault(message, Position(self.path, mark.line + 1, mark.column + 1))
