"""Parses YAML into a Document, straight from libyaml's events: that is fast and keeps positions."""

import json
import re
from collections.abc import Callable
from typing import Any

import yaml
from yaml.reader import Reader, ReaderError

from codegen import limits
from codegen.diagnostics import InputError, Position, fault, quoted
from codegen.readers.document import Document, Node, RepeatedKey
from codegen.readers.text import position_in, read_valid_text

_Parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # PyYAML may be built without libyaml.
_JSON_START = r"(?:\s|#.*|---)*[\[{]"
_ESCAPE = r"\\\\|(?P<halves>(?:\\u[dD][89a-fA-F][0-9a-fA-F]{2})+)"
_NULLS = frozenset({"", "~", "null", "Null", "NULL"})


def read_yaml(path: str) -> Document:
    return parse_yaml(read_valid_text(path), path)


def parse_yaml(source: str, path: str, first_line: int = 1) -> Document:
    """Parses one document. Nodes' line numbers start at `first_line`, but errors' start at 1."""
    return _TreeBuilder(
        source, path, allows_several_documents=False, first_line=first_line
    ).parse()[0]


def parse_joined_yaml(source: str, path: str) -> tuple[Document, list[Node]]:
    """Parses concatenated YAML or JSON documents. Returns the first, and the root node of each."""
    try:
        return _TreeBuilder(source, path, allows_several_documents=True).parse()
    except InputError:
        if (separated := _json_texts_as_documents(source)) is None:
            raise
    return _TreeBuilder(separated, path, allows_several_documents=True).parse()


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


def _join_surrogates(escape: re.Match[str]) -> str:
    """Decodes the surrogate pair that JSON writes for an emoji, which YAML would refuse."""
    halves = bytes.fromhex(escape[0].replace("\\u", "")) if escape["halves"] else None
    return halves.decode("utf-16-be", "replace") if halves else escape[0]


class _TreeBuilder:
    """Builds the nodes of one file. A `depth` is the number of collections around a node."""

    def __init__(
        self, source: str, path: str, allows_several_documents: bool, first_line: int = 1
    ) -> None:
        if "\\u" in source and re.match(_JSON_START, source[:10_000]):
            source = re.sub(_ESCAPE, _join_surrogates, source)
        self._source, self._path, self._first_line = source, path, first_line
        self._allows_several_documents = allows_several_documents
        self._repeated_keys: list[RepeatedKey] = []
        self._item = 0  # The index of the current item of a top-level list.
        self._anchors: dict[str, tuple[Node, int, int]] = {}  # (node, node count, nesting levels)
        self._size = 0  # The number of nodes so far, with aliases expanded.
        self._deepest = 0  # The greatest depth seen so far inside the current anchored node.

    def parse(self) -> tuple[Document, list[Node]]:
        """Returns the first document, and the root of each document."""
        try:
            parser = _Parser(self._source)
            self._next_event: Callable[[], Any] = parser.get_event
            roots = self._roots() or [Node(None, 1, 1)]
        except yaml.MarkedYAMLError as error:
            raise self._syntax_error(error) from None
        except (ReaderError, UnicodeError):
            match = Reader.NON_PRINTABLE.search(self._source)
            position = position_in(self._path, self._source, match.start() if match else 0)
            raise fault("this character is not allowed in YAML", position) from None
        except InputError:
            raise
        except (ValueError, OverflowError):  # Only PyYAML's pure-Python parser raises these.
            message = "invalid YAML: found invalid Unicode character escape code"
            raise self._fault(f"{message} while parsing a quoted scalar", parser) from None
        return Document(self._path, self._source, roots[0], self._repeated_keys), roots

    def _roots(self) -> list[Node]:
        roots: list[Node] = []
        while type(event := self._next_event()) is not yaml.StreamEndEvent:
            if not isinstance(event, yaml.NodeEvent):
                continue
            if roots and roots[0].value is None:
                roots.clear()
            roots.append(self._node(event, 0))
            is_second = len(roots) > 1 and roots[-1].value is not None
            if is_second and not self._allows_several_documents:
                message = "a second YAML document starts here; remove '---'"
                raise self._fault(message, event.start_mark)
            if len(roots) > limits.JOINED_FILES:
                limit = f"{limits.JOINED_FILES:,} joined files"
                raise self._fault(f"this file is past the limit of {limit}", event.start_mark)
        return roots

    def _node(self, event: Any, depth: int) -> Node:
        """Returns the node that starts with `event`, after consuming all its other events."""
        if event.anchor:
            return self._alias_or_anchored_node(event, depth)
        mark, kind = event.start_mark, type(event)
        self._size += 1
        if kind is not yaml.ScalarEvent or self._size > limits.YAML_NODES:
            self._check_limits(depth + 1, mark)
        if kind is yaml.ScalarEvent:
            value = None if event.value in _NULLS and not event.style else event.value
        elif kind is yaml.MappingStartEvent:
            value = self._mapping(depth + 1)
        else:
            value = self._sequence(depth + 1)
        return Node(value, mark.line + self._first_line, mark.column + 1)

    def _alias_or_anchored_node(self, event: Any, depth: int) -> Node:
        name = event.anchor
        if type(event) is yaml.AliasEvent:
            if name not in self._anchors:
                message = f"the alias {quoted(name)} has no earlier anchor, or refers to itself"
                raise self._fault(message, event.start_mark)
            target, size, levels = self._anchors[name]
            self._size += size
            self._check_limits(depth + levels, event.start_mark)
            return Node(target.value, target.line, target.column)
        size_before, deepest_before = self._size, self._deepest
        event.anchor, self._deepest = None, depth
        node = self._node(event, depth)
        self._anchors[name] = node, self._size - size_before, self._deepest - depth
        self._deepest = max(self._deepest, deepest_before)
        return node

    def _check_limits(self, level: int, mark: Any) -> None:
        """Raises InputError if there are too many nodes, or if `level` is too deep."""
        if self._size > limits.YAML_NODES:
            limit = f"{limits.YAML_NODES:,} values, with aliases expanded"
            raise self._fault(f"this file is past the limit of {limit}", mark)
        if level > limits.NESTING_DEPTH:
            limit = f"{limits.NESTING_DEPTH} levels"
            raise self._fault(f"this is nested deeper than the limit of {limit}", mark)
        if level > self._deepest:
            self._deepest = level

    def _sequence(self, depth: int) -> list[Node]:
        items: list[Node] = []
        while type(event := self._next_event()) is not yaml.SequenceEndEvent:
            if depth == 1:
                self._item = len(items)
            items.append(self._node(event, depth))
        return items

    def _mapping(self, depth: int) -> dict[str, Node]:
        mapping: dict[str, Node] = {}
        while type(event := self._next_event()) is not yaml.MappingEndEvent:
            mark = event.start_mark
            if type(event) is yaml.ScalarEvent and not event.anchor:
                key = event.value  # A plain key needs no node of its own.
            else:
                key_node = self._node(event, depth)
                if not isinstance(key_node.value, str):
                    raise self._fault(f"a key must be text, but is {key_node.description}", mark)
                key = key_node.value
            node = self._node(self._next_event(), depth)
            node.key_line, node.key_column = mark.line + self._first_line, mark.column + 1
            if key in mapping:
                node.repeat = RepeatedKey(self._path, key, self._item, mapping[key], node)
                self._repeated_keys.append(node.repeat)
                self._size += 3  # A RepeatedKey takes about as much memory as three values.
            mapping[key] = node
        if "<<" in mapping:  # YAML's merge key.
            merged = mapping.pop("<<")
            for source in merged.value if isinstance(merged.value, list) else [merged]:
                if not isinstance(source.value, dict):
                    position = Position(self._path, merged.key_line, merged.key_column)
                    raise fault("'<<' takes a mapping or a list of mappings", position)
                mapping |= {key: node for key, node in source.value.items() if key not in mapping}
        return mapping

    def _syntax_error(self, error: yaml.MarkedYAMLError) -> InputError:
        mark = error.problem_mark
        line, column = (mark.line, mark.column) if mark else (0, 0)
        lines = self._source.split("\n")
        may_start_another_file = line > 0 and column == 0 and "block" in (error.context or "")
        hint = ""
        if "\t" in "".join(lines[line : line + 1]):
            hint = "YAML indents with spaces, and this line has a tab"
        elif "\xa0" in "".join(lines[max(line - 1, 0) : line + 1]):
            hint = "this line or the previous line has a no-break space (U+00A0); use a plain space"
        elif self._allows_several_documents and may_start_another_file:
            hint = "if files of different formats were joined here, select each on its own"
        message = " ".join(filter(None, ["invalid YAML:", error.problem, error.context]))
        return fault(message, Position(self._path, line + 1, column + 1), hint)

    def _fault(self, message: str, mark: Any) -> InputError:
        return fault(message, Position(self._path, mark.line + 1, mark.column + 1))
