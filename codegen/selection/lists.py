"""Reads operator lists and selectors, telling their shape from their content."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

from codegen.diagnostics import Position, Report, Severity, fault, quoted
from codegen.model.kernels import Call, parse_key
from codegen.readers.document import Document, Node
from codegen.readers.text import UNDECODABLE, position_in
from codegen.readers.yaml_reader import parse_yaml
from codegen.selection.operator_selector import OperatorSelector, SelectedOperator
from codegen.selection.requests import EXACT_NOTE, TRACE_NOTE, Origin, Request, SelectionInput
from codegen.selection.spellings import parse_name

_TRACER_KEYS = ("root_operators", "traced_operators")
_TOP_LEVEL_KEYS = (*OperatorSelector._fields, *_TRACER_KEYS)
_OPERATOR_KEYS = (*SelectedOperator._fields, "name")

_SIGNIFICANT_LINE = re.compile(r"^[^\S\n]*([^\s#].*)", re.MULTILINE)
# A Markdown fence, a comment in JSON, or the separator hint of a spreadsheet.
_PACKAGING_LINE = re.compile(r"^(```\w*| *//.*|sep=.)$", re.MULTILINE)
_YAML_START = re.compile(r"""[\[{%]|-(--)?(\s|$)|(["'].*["']|[^\s#]+) *:(\s|$)""")
_PYTHON_CALL = re.compile(r"\s*((?:set|frozenset|dict_keys|Counter)?\()(.*)\)\s*", re.DOTALL)
_OVERLOAD_REPR = re.compile(r"<OpOverload(?:Packet)?\(op='([\w.]+)'(?:, overload='(\w+)')?\)>")
_WORD = re.compile(r"""[^\s,;"'\[\]\u2018\u2019\u201c\u201d\u200b\ufeff]+""")
_COUNT = re.compile(r"[0-9][0-9_.,]*")


def is_blank(text: str) -> bool:
    """Whether YAML reads this as null."""
    return all(
        line.strip() in ("---", "...", "null", "~") for line in _SIGNIFICANT_LINE.findall(text)
    )


class ListReader:
    """Reads lists and selectors. A word that is no operator name is reported with `severity`."""

    def __init__(self, report: Report, severity: Severity, namespaces: Collection[str] = ()):
        self.report = report
        self.severity = severity
        self.namespaces = namespaces

    def names(self, items: Iterable[str], flag: str) -> SelectionInput:
        position = Position(flag)
        requests = [r for item in items for r in self._words(item, lambda _: position)]
        return SelectionInput.of(flag, "list", requests)

    def file(self, text: str, path: str) -> SelectionInput:
        if "\0" in text:
            raise fault(
                "this file is neither an operator list nor a model",
                position_in(path, text, text.index("\0")),
                "the models that can be read are .ptl, its flatbuffer form, .pte and .pt2",
            )
        text = _without_python_syntax(_PACKAGING_LINE.sub("", text))
        first = _SIGNIFICANT_LINE.search(text)
        if first is None or not _YAML_START.match(first[1][:1000]):
            return SelectionInput.of(path, "list", self._lines(text, path))
        found = self.document(parse_yaml(text, path))
        return _with_exact_names(found, text) if found.kind == "list" else found

    def document(self, document: Document) -> SelectionInput:
        top = document.root.value
        if isinstance(top, dict) and not _maps_names_to_counts(top):
            return self._selector(document, top)
        return SelectionInput.of(document.path, "list", self._collection(document, document.root))

    def _lines(self, text: str, path: str) -> Iterator[Request]:
        for number, line in enumerate(text.split("\n"), 1):
            start = Position(path, number)
            yield from self._words(line.partition("#")[0], _columns_of(start))

    def _words(self, text: str, locate: Callable[[int], Position]) -> Iterator[Request]:
        for word in _WORD.finditer(text):
            if word[0] != "-":
                yield from self._request(word[0], locate(word.start()), SelectedOperator())

    def _request(self, word: str, position: Position, entry: SelectedOperator) -> list[Request]:
        parsed = parse_name(word, self.namespaces)
        if parsed is None:
            hint = "a name looks like 'aten::add.Tensor'"
            if UNDECODABLE in word:
                hint = "save the file as UTF-8"
            self.report.add(self.severity, f"{quoted(word)} is no operator name", position, hint)
            return []
        name, is_exact = parsed
        if is_exact:
            entry = entry._replace(include_all_overloads=False)
        return [Request(name, position, entry)]

    def _collection(self, document: Document, node: Node) -> Iterator[Request]:
        if isinstance(node.value, str):
            start = document.at(node)
            yield from self._words(node.value, lambda _: start)
        elif isinstance(node.value, list):
            for item in node.value:
                yield from self._collection(document, item)
        elif node.value and not {"func", "op"}.isdisjoint(node.value):
            hint = "give it to -s, --custom-ops or --kernels"
            raise fault("this file defines operators, and is no list", document.at(node), hint)
        elif node.value:
            for key, count in node.value.items():
                if isinstance(count.value, (list, dict)) or not _maps_names_to_counts({key: count}):
                    message = f"expected an operator's name, but found the key {quoted(key)}"
                    self.report.error(message, document.at_key(count))
                else:
                    yield from self._request(key, document.at_key(count), SelectedOperator())

    def _selector(self, document: Document, top: dict[str, Node]) -> SelectionInput:
        is_traced = "operators" not in top and any(key in top for key in _TRACER_KEYS)
        if not is_traced:
            self.report.extend(key.as_diagnostic("warning") for key in document.repeated_keys)
        requests: list[Request] = []
        fields: dict[str, Any] = {}
        for key, node in top.items():
            with self.report.collecting():
                if key == "operators":
                    requests += self._operators(document, node)
                elif key == "root_operators":
                    requests += self._collection(document, node)
                elif key == "traced_operators":
                    traced = SelectedOperator(is_root_operator=False, include_all_overloads=False)
                    requests += (r._replace(entry=traced) for r in self._collection(document, node))
                elif key in OperatorSelector._fields:
                    fields[key] = _field(document, key, node)
                else:
                    raise document.unknown_key(key, node, _TOP_LEVEL_KEYS, "a selector")
        if is_traced:
            fields.setdefault("include_all_non_op_selectives", "kernel_metadata" not in fields)
        rest = OperatorSelector(**fields)
        for index, request in enumerate(requests if rest.et_kernel_metadata else ()):
            keys = list(map(parse_key, rest.et_kernel_metadata.get(request.name.qualified, ())))
            if keys and all(keys):
                requests[index] = request._replace(calls=tuple(Call(key) for key in keys if key))
        found = SelectionInput.of(
            document.path, "list" if is_traced else "selector", requests, rest
        )
        notes = (note for request in requests for note in request.entry.debug_info)
        is_a_trace = is_traced or any(note.startswith(TRACE_NOTE) for note in notes)
        return found._replace(origin=Origin.TRACE) if is_a_trace else found

    def _operators(self, document: Document, operators: Node) -> Iterator[Request]:
        if not isinstance(operators.value, dict):
            yield from self._collection(document, operators)
            return
        for name, body in operators.value.items():
            with self.report.collecting():
                entry = self._entry(document, name, body)
                yield from self._request(name, document.at_key(body), entry)

    def _entry(self, document: Document, name: str, body: Node) -> SelectedOperator:
        fields: dict[str, Any] = {}
        for key, node in document.mapping(body, f"the entry of {quoted(name)}").items():
            with self.report.collecting():
                if key not in _OPERATOR_KEYS:
                    where = f"the entry of {quoted(name)}"
                    raise document.unknown_key(key, node, _OPERATOR_KEYS, where)
                if key != "name":
                    fields[key] = _field(document, key, node)
                elif node.value != name:
                    raise document.mismatch(node, "'name'", quoted(name))
        return SelectedOperator(**fields)


def _with_exact_names(found: SelectionInput, text: str) -> SelectionInput:
    """Heeds the comment that stands for `.default`, which PyTorch's scripts would not know."""
    if EXACT_NOTE not in text:
        return found
    lines = {n for n, line in enumerate(text.split("\n"), 1) if EXACT_NOTE in line}
    entry = SelectedOperator(include_all_overloads=False, debug_info=(EXACT_NOTE,))
    requests = [
        r._replace(entry=entry) if r.position.line in lines and r.entry.is_root_operator else r
        for r in found.requests
    ]
    exact = SelectionInput.of(found.label, found.kind, requests, found.selector)
    return exact._replace(origin=found.origin)


def _columns_of(line: Position) -> Callable[[int], Position]:
    return lambda offset: Position(line.file, line.line, offset + 1)


def _field(document: Document, key: str, node: Node) -> object:
    what = f"'{key}'"
    if key.startswith(("is_", "include_")):
        return document.boolean(node, what)
    if key.endswith("_metadata"):
        return {k: document.strings(v, what) for k, v in document.mapping(node, what).items()}
    if key == "debug_info" and isinstance(node.value, list):  # Free-form, so anything goes.
        return tuple(item.value for item in node.value if isinstance(item.value, str))
    return document.strings(node, what)


def _maps_names_to_counts(mapping: dict[str, Node]) -> bool:
    return all(
        ("::" in key and not isinstance(node.value, dict))
        or (
            key not in _TOP_LEVEL_KEYS
            and (
                node.value is None or (isinstance(node.value, str) and _COUNT.fullmatch(node.value))
            )
        )
        for key, node in mapping.items()
    )


def _without_python_syntax(text: str) -> str:
    """Makes YAML of what `print` shows for a collection, keeping every name in its column."""
    if "<OpOverload" in text:
        text = _OVERLOAD_REPR.sub(
            lambda m: ".".join(filter(None, m.groups())).ljust(len(m[0])), text
        )
    if call := _PYTHON_CALL.fullmatch(text):
        return f"{text[: call.start(1)]}{'['.ljust(len(call[1]))}{call[2]}]"
    return text
