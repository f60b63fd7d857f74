"""Reads PyTorch's selectors, and the output of its mobile model tracer."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from codegen import limits
from codegen.diagnostics import did_you_mean, quoted
from codegen.model.dtypes import ScalarType
from codegen.model.kernels import Call, parse_key
from codegen.model.origin import Origin
from codegen.readers.document import Document, Node
from codegen.selection.lists.name_reader import LimitExceeded, NameReader
from codegen.selection.lists.yaml_lists import read_collection
from codegen.selection.operator_selector import (
    SELECTOR_FILE_KEYS,
    TRACER_KEYS,
    OperatorSelector,
    SelectedOperator,
)
from codegen.selection.requests import TRACE_NOTE, Request, SelectionInput

_OPERATOR_KEYS = (*SelectedOperator._fields, "name")
# Matches ExecuTorch's dtypes, and the dtypes of 8 bits or fewer that only PyTorch has.
_DTYPE = "|".join([*ScalarType.__members__, "U?Int[1-7]", r"Float[48]_e\w+"])


def read_selectors(document: Document, root: Node, names: NameReader) -> list[SelectionInput]:
    """Reads a selector, or several joined by `cat`: a repeated key starts the next selector."""
    parts: list[dict[str, Node]] = [{}]
    for key, node in document.all_items(root):
        if key in parts[-1]:
            parts.append({})
            if len(parts) > limits.JOINED_FILES:
                raise LimitExceeded(limits.JOINED_FILES, "joined files", document.at_key(node))
        parts[-1][key] = node
    return [_selector(document, part, names) for part in parts]


def _selector(document: Document, top: dict[str, Node], names: NameReader) -> SelectionInput:
    is_traced = "operators" not in top and any(key in top for key in TRACER_KEYS)
    requests: list[Request] = []
    fields: dict[str, Any] = {}
    unknown = [key for key in top if key not in SELECTOR_FILE_KEYS]
    if unknown:  # Only the first is reported, because in an unrelated file every key is unknown.
        error = document.unknown_key(unknown[0], top[unknown[0]], SELECTOR_FILE_KEYS, "a selector")
        names.report.extend(error.diagnostics)
    for key, node in top.items():
        with names.report.collecting():
            if key == "operators":
                requests += _operators(document, node, names)
            elif key == "root_operators":
                requests += read_collection(document, node, names)
            elif key == "traced_operators":
                traced = SelectedOperator(is_root_operator=False, include_all_overloads=False)
                found = read_collection(document, node, names)
                requests += (request._replace(entry=traced) for request in found)
            elif key in OperatorSelector._fields:
                fields[key] = _field(document, key, node)
                _check_other_items(document, key, node, names)
    if is_traced:
        fields.setdefault("include_all_non_op_selectives", "kernel_metadata" not in fields)
    rest = OperatorSelector(**fields)
    for index, request in enumerate(requests):
        keys = list(map(parse_key, rest.et_kernel_metadata.get(request.name.qualified, ())))
        if keys and all(keys):
            requests[index] = request._replace(calls=tuple(Call(key) for key in keys if key))
    selector = SelectionInput.of(document.path, "list" if is_traced else "selector", requests, rest)
    notes = (note for request in requests for note in request.entry.debug_info)
    is_a_trace = is_traced or any(note.startswith(TRACE_NOTE) for note in notes)
    return selector._replace(origin=Origin.TRACE) if is_a_trace else selector


def _check_other_items(document: Document, key: str, node: Node, names: NameReader) -> None:
    """Reports the first operator or unknown dtype under a key that does not select operators."""
    if key not in ("build_features", "custom_classes", "kernel_metadata"):
        return
    lists = [each for _, each in document.all_items(node)] or [node]
    for item in chain(*(each.value if isinstance(each.value, list) else [each] for each in lists)):
        word = item.value
        if not isinstance(word, str):
            continue
        if "::" in word and names.is_qualified(word) and names.is_in_a_known_namespace(word):
            message = f"{quoted(word)} is listed under '{key}', where it selects nothing"
            hint = "if a list was appended to this file, move the list to its own file"
            names.report.add(names.severity, message, document.at(item), hint)
            return
        if key == "kernel_metadata" and not re.fullmatch(_DTYPE, word):
            hint = did_you_mean(word, ScalarType.__members__) or "a dtype looks like 'Float'"
            names.report.warning(f"unknown dtype {quoted(word)}", document.at(item), hint)
            return


def _operators(document: Document, operators: Node, names: NameReader) -> Iterator[Request]:
    if not isinstance(operators.value, dict):
        yield from read_collection(document, operators, names)
        return
    for name, body in document.all_items(operators):
        with names.report.collecting():
            entry = _entry(document, name, body, names)
            yield from names.request(name, document.at_key(body), entry)


def _entry(document: Document, name: str, body: Node, names: NameReader) -> SelectedOperator:
    what = f"the entry of {quoted(name)}"
    fields: dict[str, Any] = {}
    for key, node in document.mapping(body, what).items():
        with names.report.collecting():
            if key not in _OPERATOR_KEYS:
                raise document.unknown_key(key, node, _OPERATOR_KEYS, what)
            if repeat := document.repeat_of(node):
                names.report.extend([repeat.as_diagnostic("warning")])
            if key != "name":
                fields[key] = _field(document, key, node)
            elif node.value != name:
                raise document.mismatch(node, "'name'", quoted(name))
    return SelectedOperator(**fields)


def _field(document: Document, key: str, node: Node) -> object:
    what = f"'{key}'"
    if key.startswith(("is_", "include_")):
        return document.boolean(node, what)
    if key.endswith("_metadata"):
        document.mapping(node, what)
        table: dict[str, tuple[str, ...]] = {}
        for name, items in document.all_items(node):
            table[name] = (*table.get(name, ()), *document.strings(items, what))
        return table
    if key == "debug_info" and isinstance(node.value, list):  # Free-form: keep only the text.
        return tuple(item.value for item in node.value if isinstance(item.value, str))
    return document.strings(node, what)
