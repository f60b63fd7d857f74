"""Reads operator names from YAML and JSON, such as `[relu]`, `[{op: relu}]` or `{relu: 3}`."""

import re
from collections.abc import Iterator

from codegen.diagnostics import Position, did_you_mean, fault, listed, quoted
from codegen.model.dtypes import ScalarType
from codegen.model.kernels import Call, TensorMeta, parse_key
from codegen.model.schema import OperatorName
from codegen.readers.backend_lists import ATEN_SECTIONS, CUSTOM_SECTIONS, SUBSET_SECTIONS
from codegen.readers.document import BOOLEANS, Document, Node
from codegen.readers.entries import KERNEL_KEYS
from codegen.readers.schema_parser import leading_name
from codegen.selection.lists.fields import full_name, is_generic_title, is_operator_title
from codegen.selection.lists.name_reader import NameReader
from codegen.selection.operator_selector import ONE_OVERLOAD, SELECTOR_FILE_KEYS
from codegen.selection.requests import Request

_KEYS_OF_AN_ENTRY = {"op", "dispatch", "variants", "tags", "device_check", *KERNEL_KEYS}


def _is_count(node: Node) -> bool:
    return isinstance(node.value, str) and re.fullmatch(r"[0-9][0-9_.,]*", node.value) is not None


def is_name_mapping(mapping: dict[str, Node], names: NameReader) -> bool:
    """Returns whether a top-level mapping lists operators, and is not a selector."""
    if any(key in SELECTOR_FILE_KEYS for key in mapping):
        return False
    if _name_field(mapping, names):
        return True
    if any(isinstance(node.value, dict) for node in mapping.values()):
        return False
    # A key without a namespace or overload may be a misspelt selector key, unless it has a count.
    are_counted = all(node.value is None or _is_count(node) for node in mapping.values())
    return are_counted or any("." in key or names.is_qualified(key) for key in mapping)


def read_collection(document: Document, node: Node, names: NameReader) -> Iterator[Request]:
    """Yields a request for each name in a string, list or mapping, at any depth."""
    value = node.value
    if isinstance(value, str):
        yield from names.words(value, document.at(node))
    elif isinstance(value, list):
        is_pair = len(value) == 2 and node is not document.root
        is_name_and_count = is_pair and sum(map(_is_count, value)) == 1
        for item in value:
            if not (is_name_and_count and _is_count(item)):
                yield from read_collection(document, item, names)
    elif value and ("func" in value or ("op" in value and value.keys() <= _KEYS_OF_AN_ENTRY)):
        yield from _read_entry(document, node, names)
    elif value and (field := _name_field(value, names)):
        yield from _read_record(document, value, field, names)
    elif value:
        for key, each in document.all_items(node):
            with names.report.collecting():
                yield from _read_mapping_item(document, key, each, names)


def _name_field(record: dict[str, Node], names: NameReader) -> Node | None:
    """Returns the field that names operators, in a record such as {"op": "t", "count": 3}."""
    if any("::" in key for key in record):
        return None
    is_counted = sum(map(_is_count, record.values())) == len(record) - 1 > 0
    for is_title, is_certain in ((is_operator_title, True), (is_generic_title, False)):
        # `name` is a common key, so its value needs a namespace unless all other values are counts.
        is_a_name = names.is_name if is_certain or is_counted else names.is_qualified
        titled = [node for key, node in record.items() if is_title(key)]
        found = [
            node
            for node in titled
            if (isinstance(node.value, list) and is_certain)
            or (isinstance(node.value, str) and is_a_name(node.value))
        ]
        qualified = [node for node in found if names.is_qualified(str(node.value))]
        if len(qualified or found) == 1:
            return (qualified or found)[0]
    return None


def _read_record(
    document: Document, record: dict[str, Node], field: Node, names: NameReader
) -> Iterator[Request]:
    texts = {key: node.value for key, node in record.items() if isinstance(node.value, str)}
    if isinstance(field.value, str):
        yield from names.words(full_name(field.value, texts), document.at(field))
    else:
        yield from read_collection(document, field, names)
    names.report_ignored_flags(texts, Position(document.path))
    for other in record.values():
        if other is not field:
            names.unread += _strings_in(document, other)


def _strings_in(document: Document, node: Node) -> Iterator[tuple[Position, str]]:
    if isinstance(node.value, str):
        yield document.at(node), node.value
    elif node.value:
        for each in node.value.values() if isinstance(node.value, dict) else node.value:
            yield from _strings_in(document, each)


def _read_entry(document: Document, entry: Node, names: NameReader) -> Iterator[Request]:
    """Yields a request for the overload that an entry of a kernel or schema file defines."""
    for key, node in document.all_items(entry):
        if key in ("func", "op"):
            name = document.string(node, f"'{key}'").partition("(")[0].strip()
            yield from names.request(name, document.at(node), ONE_OVERLOAD)


def _read_mapping_item(
    document: Document, key: str, node: Node, names: NameReader
) -> list[Request]:
    """Reads a name whose value is a count, a boolean, or a list of dtypes or kernel keys."""
    value, position = node.value, document.at_key(node)
    flag = BOOLEANS.get(value.lower()) if isinstance(value, str) else None
    if value in (None, "None") or _is_count(node) or flag:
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
    """Reads one of an operator's dtypes or kernel keys. Returns None for `default` (any dtype)."""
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
        if key in (*ATEN_SECTIONS, *CUSTOM_SECTIONS):
            for item in document.sequence(section, f"'{key}'"):
                for request in _backend_entry(document, item, names):
                    if key in ATEN_SECTIONS:
                        yield request
                    elif name := _custom_name(request.name, names):
                        yield request._replace(name=name)
                    else:
                        undefined.append(request)
        elif isinstance(section.value, list) and key not in SUBSET_SECTIONS:
            unread.append((key, document.at_key(section)))
    if undefined:
        left_out = listed(request.name.unqualified for request in undefined)
        message = f"the backend's custom operators have no schemas, and are left out: {left_out}"
        names.report.warning(message, undefined[0].position, "define them with --custom-ops")
    if unread:
        message = f"the lists under these keys are ignored: {listed(key for key, _ in unread)}"
        names.report.add("note", message, unread[0][1])


def _backend_entry(document: Document, item: Node, names: NameReader) -> Iterator[Request]:
    if isinstance(item.value, dict) and not {"func", "op"}.isdisjoint(item.value):
        yield from _read_entry(document, item, names)
    else:
        text = document.string(item, "an operator")
        name = leading_name(text) if "(" in text else None
        yield from names.request(name.qualified if name else text, document.at(item), ONE_OVERLOAD)


def _custom_name(name: OperatorName, names: NameReader) -> OperatorName | None:
    """Returns `name` qualified with the namespace that defines it, which backend lists omit."""
    candidates = [name, *(name._replace(namespace=each) for each in sorted(names.known.namespaces))]
    return next((each for each in candidates if each in names.known.overloads(each)), None)
