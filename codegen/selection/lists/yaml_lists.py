"""Reads names from YAML and JSON: lists, mappings to counts, flags or dtypes, and definitions."""

from __future__ import annotations

import re
from collections.abc import Iterator

from codegen.diagnostics import Position, did_you_mean, fault, listed, quoted
from codegen.model.dtypes import ScalarType
from codegen.model.kernels import Call, TensorMeta, parse_key
from codegen.model.schema import OperatorName
from codegen.readers.backend_lists import ATEN_SECTIONS, OWN_SECTIONS, SUBSET_SECTIONS
from codegen.readers.document import BOOLEANS, Document, Node
from codegen.readers.entries import KERNEL_KEYS
from codegen.readers.schema_parser import leading_name
from codegen.selection.lists.fields import completed, note_switches
from codegen.selection.lists.lines import STRONG_TITLE, WEAK_TITLE
from codegen.selection.lists.name_reader import NameReader
from codegen.selection.operator_selector import ONE_OVERLOAD
from codegen.selection.requests import Request

_COUNT = re.compile(r"[0-9][0-9_.,]*")
_KEYS_OF_AN_ENTRY = {"op", "dispatch", "variants", "tags", "device_check", *KERNEL_KEYS}


def is_count(node: Node) -> bool:
    return isinstance(node.value, str) and _COUNT.fullmatch(node.value) is not None


def read_collection(document: Document, node: Node, names: NameReader) -> Iterator[Request]:
    value = node.value
    if isinstance(value, str):
        yield from names.words(value, document.at(node))
    elif isinstance(value, list):
        is_counted = (
            len(value) == 2 and sum(map(is_count, value)) == 1 and node is not document.root
        )
        for item in value:
            if not (is_counted and is_count(item)):
                yield from read_collection(document, item, names)
    elif value and ("func" in value or ("op" in value and value.keys() <= _KEYS_OF_AN_ENTRY)):
        yield from _defined(document, node, names)
    elif value and (field := field_of_a_record(value, names)):
        yield from _record(document, value, field, names)
    elif value:
        for key, each in document.all_items(node):
            with names.report.collecting():
                yield from _mapped(document, key, each, names)


def field_of_a_record(record: dict[str, Node], names: NameReader) -> Node | None:
    """Returns the names in a mapping such as {"operator": "aten::t", "count": 3}."""
    if any("::" in key for key in record):
        return None
    is_counted = sum(map(is_count, record.values())) == len(record) - 1 > 0
    for title in (STRONG_TITLE, WEAK_TITLE):
        # Many a file of another kind has a `name`.
        is_a_name = names.is_name if title is STRONG_TITLE or is_counted else names.is_qualified
        titled = [node for key, node in record.items() if title.fullmatch(key)]
        found = [
            node
            for node in titled
            if (isinstance(node.value, list) and title is STRONG_TITLE)
            or (isinstance(node.value, str) and is_a_name(node.value))
        ]
        qualified = [node for node in found if names.is_qualified(str(node.value))]
        if len(qualified or found) == 1:
            return (qualified or found)[0]
    return None


def _record(
    document: Document, record: dict[str, Node], field: Node, names: NameReader
) -> Iterator[Request]:
    texts = {key: node.value for key, node in record.items() if isinstance(node.value, str)}
    if isinstance(field.value, str):
        yield from names.words(completed(field.value, texts), document.at(field))
    else:
        yield from read_collection(document, field, names)
    note_switches(texts, Position(document.path), names)
    others = (node for node in record.values() if node is not field)
    names.unread += ((document.at(node), text) for each in others for node, text in _texts(each))


def _texts(node: Node) -> Iterator[tuple[Node, str]]:
    if isinstance(node.value, str):
        yield node, node.value
    elif node.value:
        for each in node.value.values() if isinstance(node.value, dict) else node.value:
            yield from _texts(each)


def _defined(document: Document, entry: Node, names: NameReader) -> Iterator[Request]:
    """An entry of a kernel or schema file stands for its one overload."""
    for key, node in document.all_items(entry):
        if key in ("func", "op"):
            text = document.string(node, f"'{key}'").strip()
            yield from names.request(
                text.partition("(")[0].strip(), document.at(node), ONE_OVERLOAD
            )


def _mapped(document: Document, key: str, node: Node, names: NameReader) -> list[Request]:
    value, position = node.value, document.at_key(node)
    flag = BOOLEANS.get(value.lower()) if isinstance(value, str) else None
    if value in (None, "None") or is_count(node) or flag:
        return names.request(key, position)
    if flag is False:
        return []
    if isinstance(value, list) and names.is_name(key):
        calls = [_call(document, item) for item in value]
        known = tuple(filter(None, calls)) if calls and all(calls) else None
        return [each._replace(calls=known) for each in names.request(key, position, ONE_OVERLOAD)]
    if isinstance(value, str) and names.is_name(f"{key}.{value}"):
        hint = f"for one overload, write {quoted(f'{key}.{value}')}"
    else:
        hint = "a name may have a count, true or false, or a list of dtypes"
    message = f"the value of {quoted(key)} is not understood: it is {node.description}"
    raise fault(message, document.at(node), hint)


def _call(document: Document, node: Node) -> Call | None:
    """Reads an item of ExecuTorch's `ops_dict`. Returns None if any call may come."""
    text = document.string(node, "a dtype or kernel key").strip()
    if text in ScalarType.__members__:
        return Call((TensorMeta(ScalarType[text], ()),), has_only_dtypes=True)
    if key := parse_key(text):
        return Call(key)
    if text == "default":
        return None
    hint = did_you_mean(text, ScalarType.__members__) or "the list holds dtypes or kernel keys"
    raise fault(f"unknown dtype {quoted(text)}", document.at(node), hint)


def read_backend_list(document: Document, root: Node, names: NameReader) -> Iterator[Request]:
    """Reads the operators that an out-of-tree backend implements."""
    unread, undefined = [], []
    for key, section in document.all_items(root):
        if key in (*ATEN_SECTIONS, *OWN_SECTIONS):
            for item in document.sequence(section, f"'{key}'"):
                requests = list(_backend_entry(document, item, names))
                for request in requests if key in OWN_SECTIONS else ():
                    own = _own_name(request.name, names)
                    undefined += [] if own else [request]
                    yield from [request._replace(name=own)] if own else ()
                yield from requests if key in ATEN_SECTIONS else ()
        elif isinstance(section.value, list) and key not in SUBSET_SECTIONS:
            unread.append((key, document.at_key(section)))
    if undefined:
        left_out = listed(request.name.unqualified for request in undefined)
        message = f"the backend's own operators have no schemas here, and are left out: {left_out}"
        names.report.warning(message, undefined[0].position, "--custom-ops takes their schemas")
    if unread:
        message = f"these lists select nothing: {listed(key for key, _ in unread)}"
        names.report.add("note", message, unread[0][1])


def _backend_entry(document: Document, item: Node, names: NameReader) -> Iterator[Request]:
    if isinstance(item.value, dict) and not {"func", "op"}.isdisjoint(item.value):
        yield from _defined(document, item, names)
    else:
        text = document.string(item, "an operator")
        name = leading_name(text) if "(" in text else None
        yield from names.request(name.qualified if name else text, document.at(item), ONE_OVERLOAD)


def _own_name(name: OperatorName, names: NameReader) -> OperatorName | None:
    """Such a file leaves out the namespace of its own operators."""
    candidates = [name, *(name._replace(namespace=each) for each in sorted(names.known.namespaces))]
    return next((each for each in candidates if each in names.known.overloads(each)), None)
