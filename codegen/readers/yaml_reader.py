"""Parses YAML into a Document, straight from libyaml's events: that is fast and keeps positions."""

from __future__ import annotations

import json
import re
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
from codegen.readers.text import position_in, read_valid_text

try:
    from yaml import CBaseLoader as _Parser
except ImportError:  # PyYAML built without libyaml.
    from yaml import BaseLoader as _Parser  # type: ignore[assignment]

_JSON_START = r"(?:\s|#.*|---)*[\[{]"
_ESCAPE = r"\\\\|(?P<halves>(?:\\u[dD][89a-fA-F][0-9a-fA-F]{2})+)"
_NULLS = frozenset({"", "~", "null", "Null", "NULL"})


def read_yaml(path: str) -> Document:
    return parse_yaml(read_valid_text(path), path)


def parse_yaml(source: str, path: str) -> Document:
    return _parse(source, _TreeBuilder(path, allows_several_documents=False))[0]


def parse_joined_yaml(source: str, path: str) -> tuple[Document, list[Node]]:
    """Parses concatenated YAML documents or JSON texts. Also returns the root of each."""
    try:
        return _parse(source, _TreeBuilder(path, allows_several_documents=True))
    except InputError:
        if (separated := _json_texts_as_documents(source)) is None:
            raise
    return _parse(separated, _TreeBuilder(path, allows_several_documents=True))


def _json_texts_as_documents(source: str) -> str | None:
    """Puts `---` between concatenated JSON texts. Returns None for any other source."""
    if not re.search(r"[\]}]\s*[\[{]", source):
        return None
    pieces: list[str] = []
    decoder, start = json.JSONDecoder(), 0
    not_space = re.compile(r"\S")
    try:
        while len(pieces) <= limits.JOINED_FILES and (first := not_space.search(source, start)):
            end = decoder.raw_decode(source, first.start())[1]
            gap = source[start : first.start()].rpartition("\n")[0]
            pieces.append(f"{gap}\n--- {source[first.start() : end]}" if pieces else source[:end])
            start = end
    except (ValueError, RecursionError):
        return None
    return "".join(pieces) if len(pieces) > 1 else None


def _parse(source: str, builder: _TreeBuilder) -> tuple[Document, list[Node]]:
    path, parser = builder.path, None
    if "\\u" in source and re.match(_JSON_START, source[:10_000]):
        source = re.sub(_ESCAPE, _join_surrogates, source)
    try:
        parser = _Parser(source)
        roots = builder.build(parser.get_event) or [Node(None, 1, 1)]
    except MarkedYAMLError as error:
        raise _syntax_error(error, source, builder) from None
    except (ReaderError, UnicodeError):
        match = Reader.NON_PRINTABLE.search(source)
        position = position_in(path, source, match.start()) if match else Position(path)
        raise fault("this character is not allowed in YAML", position) from None
    except InputError:
        raise
    except (ValueError, OverflowError):  # Only PyYAML's pure-Python parser raises these.
        line, column = (getattr(parser, name, 0) + 1 for name in ("line", "column"))
        message = "invalid YAML: found invalid Unicode character escape code"
        raise fault(
            f"{message} while parsing a quoted scalar", Position(path, line, column)
        ) from None
    return Document(path, source, roots[0], builder.repeated_keys), roots


def _join_surrogates(escape: re.Match[str]) -> str:
    """Decodes the surrogate pair that JSON writes for an emoji, which YAML would refuse."""
    halves = bytes.fromhex(escape[0].replace("\\u", "")) if escape["halves"] else None
    return halves.decode("utf-16-be", "replace") if halves else escape[0]


def _syntax_error(error: MarkedYAMLError, source: str, builder: _TreeBuilder) -> InputError:
    mark = error.problem_mark
    line, column = (mark.line, mark.column) if mark else (0, 0)
    lines = source.split("\n")
    text = "".join(lines[line : line + 1])
    may_start_another_file = line > 0 and column == 0 and "block" in (error.context or "")
    hint = ""
    if "\t" in text:
        hint = "YAML indents with spaces, and this line has a tab"
    elif "\xa0" in "".join(lines[max(line - 1, 0) : line + 1]):
        hint = "this line or the previous line has a no-break space (U+00A0); use a plain space"
    elif builder.allows_several_documents and may_start_another_file:
        hint = "if files of different shapes were joined here, select each on its own"
    message = " ".join(filter(None, ["invalid YAML:", error.problem, error.context]))
    return fault(message, Position(builder.path, line + 1, column + 1), hint)


class _TreeBuilder:
    def __init__(self, path: str, allows_several_documents: bool) -> None:
        self.path, self.allows_several_documents = path, allows_several_documents
        self.repeated_keys: list[RepeatedKey] = []

    def build(self, next_event: Callable[[], Any]) -> list[Node]:
        """Returns the root of each document.

        This is one flat loop for speed: PyTorch's schema file has some 40,000 events.
        """
        documents: list[Node] = []
        container: Any = documents
        key: str | None = None
        key_mark: Any = None
        # Each unfinished collection: its parent, node and anchor, and the earlier size and depth.
        open_nodes: list[tuple[Any, Node, str | None, int, int]] = []
        anchors: dict[str, tuple[Node, int, int]] = {}  # The node, its size and its depth.
        size = deepest = 0  # `deepest` is the level reached within the innermost open node.
        while True:
            event = next_event()
            kind = type(event)
            if kind is MappingEndEvent or kind is SequenceEndEvent:
                if kind is MappingEndEvent and "<<" in container:
                    self._merge(container)
                container, node, anchor, size_before, deepest_before = open_nodes.pop()
                if anchor:
                    anchors[anchor] = node, size - size_before, deepest - len(open_nodes)
                if deepest_before > deepest:
                    deepest = deepest_before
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
                    anchors[event.anchor] = node, 1, 0
            elif kind is MappingStartEvent or kind is SequenceStartEvent:
                value = {} if kind is MappingStartEvent else []
                node = Node(value, mark.line + 1, mark.column + 1)
            elif kind is AliasEvent:
                if event.anchor not in anchors:
                    problem = (
                        f"the alias {quoted(event.anchor)} is used before its anchor is complete"
                    )
                    raise self._fault(problem, mark)
                target, target_size, target_depth = anchors[event.anchor]
                node = Node(target.value, target.line, target.column)
                size += target_size
                deepest = max(deepest, len(open_nodes) + target_depth)
            elif kind is StreamEndEvent:
                return documents
            else:
                if kind is DocumentStartEvent and documents and documents[0].value is None:
                    documents.clear()
                continue

            size += 1
            if size > limits.YAML_NODES:
                limit = f"{limits.YAML_NODES:,} values, with aliases expanded"
                raise self._fault(f"this file is past the limit of {limit}", mark)
            if type(container) is list:
                is_second = container is documents and documents and node.value is not None
                if is_second and not self.allows_several_documents:
                    raise self._fault("a second YAML document starts here; remove '---'", mark)
                if container is documents and len(documents) >= limits.JOINED_FILES:
                    limit = f"{limits.JOINED_FILES:,} joined files"
                    raise self._fault(f"this file is past the limit of {limit}", mark)
                container.append(node)
            elif key is None:
                if type(node.value) is not str:
                    raise self._fault(f"a key must be text, but is {node.description}", mark)
                key, key_mark = node.value, mark
            else:
                node.key_line = key_mark.line + 1
                node.key_column = key_mark.column + 1
                if key in container:
                    self._note_repeat(key, (container[key], node), documents[-1])
                    size += 3  # A RepeatedKey takes about as much memory as three values.
                container[key] = node
                key = None
            if kind is MappingStartEvent or kind is SequenceStartEvent:
                open_nodes.append((container, node, event.anchor, size, deepest))
                container, deepest = node.value, len(open_nodes)
            if deepest > limits.NESTING_DEPTH:
                limit = f"{limits.NESTING_DEPTH} levels"
                raise self._fault(f"this is nested deeper than the limit of {limit}", mark)

    def _merge(self, mapping: dict[str, Node]) -> None:
        """Expands YAML's merge key, `<<`."""
        merged = mapping.pop("<<")
        for source in merged.value if isinstance(merged.value, list) else [merged]:
            if not isinstance(source.value, dict):
                position = Position(self.path, merged.key_line, merged.key_column)
                raise fault("'<<' must merge mappings", position)
            for key, node in source.value.items():
                mapping.setdefault(key, node)

    def _note_repeat(self, key: str, values: tuple[Node, Node], root: Node) -> None:
        item = len(root.value) - 1 if isinstance(root.value, list) else 0
        values[1].repeat = RepeatedKey(self.path, key, item, *values)
        self.repeated_keys.append(values[1].repeat)

    def _fault(self, message: str, mark: Any) -> InputError:
        return fault(message, Position(self.path, mark.line + 1, mark.column + 1))
