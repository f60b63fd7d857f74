"""Tells the shape of a list from its content, and has that shape's reader read it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from codegen.diagnostics import Position, Report, Severity, fault
from codegen.readers import limits
from codegen.readers.backend_lists import is_backend_list, refuse_sections
from codegen.readers.document import Document, Node
from codegen.readers.text import position_in
from codegen.readers.yaml_reader import parse_joined_yaml
from codegen.selection.lists.lines import lines_of, read_plain_list
from codegen.selection.lists.logs import is_log, read_log
from codegen.selection.lists.name_reader import NameReader, PastTheLimit, not_a_list
from codegen.selection.lists.printed import without_python_syntax
from codegen.selection.lists.reports import is_graph, is_profile, read_graph, read_profile
from codegen.selection.lists.selectors import TOP_LEVEL_KEYS, read_selectors
from codegen.selection.lists.tables import read_table, rows_of
from codegen.selection.lists.yaml_lists import (
    field_of_a_record,
    is_count,
    read_backend_list,
    read_collection,
)
from codegen.selection.operator_selector import SelectedOperator
from codegen.selection.requests import EXACT_NOTE, Request, SelectionInput
from codegen.selection.spellings import KnownOperators

Inputs = list[SelectionInput]

_SIGNIFICANT_LINE = re.compile(r"^[^\S\n]*([^\s#].*)", re.MULTILINE)
# A Markdown fence, a comment in JSON, or the separator hint of a spreadsheet.
_PACKAGING_LINE = re.compile(r"^(```\w*| *//.*|sep=.)$", re.MULTILINE)
_YAML_START = re.compile(r"""[\[{%]|!!|-(--)?(\s|$)|(["'].*["']|[^\s#]+) *:(\s|$)""")
_SELECTOR_KEY = re.compile(rf"""(?:^|[{{,] ?)["']?(?:{"|".join(TOP_LEVEL_KEYS)})["']? *:""", re.M)
_MARKDOWN_ITEM = re.compile(
    r"^[ \t]*- +(?:\[[xX]\] )?(?:`|\*\*|\*[\w:.]+\*|[\w:.]*\\_)", re.MULTILINE
)
_SLASH_COMMENT = re.compile(r"[ \t]//[ \t].*")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_WEB_PAGE = re.compile(r"\s*<(!doctype|html|\?xml)", re.IGNORECASE)


def is_blank(text: str) -> bool:
    """Whether YAML reads this as null."""
    return not re.search(r"(?m)^[^\S\n]*(?!(---|\.\.\.|null|~)[^\S\n]*$)[^\s#]", text)


class ListReader:
    """Reads lists and selectors. A word that is no operator name is reported with `severity`."""

    def __init__(self, report: Report, severity: Severity, known: KnownOperators | None = None):
        self._report, self._severity, self._known = report, severity, known or KnownOperators()

    def names(self, items: Iterable[str], flag: str) -> SelectionInput:
        with self._name_reader() as names:
            words = map(without_python_syntax, items)
            requests = [request for item in words for request in names.words(item, Position(flag))]
        return SelectionInput.of(flag, "list", requests)

    def file(self, text: str, path: str) -> Inputs:
        """Returns several inputs for files that were joined into one."""
        if "\0" in text:
            raise fault(
                "this file is neither an operator list nor a model",
                position_in(path, text, text.index("\0")),
                "the models that can be read are .ptl, its flatbuffer form, .pte, .bpte and .pt2",
            )
        if len(text) > limits.LIST_CHARACTERS:
            size = f"{limits.LIST_CHARACTERS // limits.MEBIBYTE} MiB"
            raise fault(f"this file is larger than the limit of {size} for a list", Position(path))
        content = _PACKAGING_LINE.sub("", _COLOUR.sub("", text))
        if not _SELECTOR_KEY.search(content):  # A selector's notes are free text.
            content = _SLASH_COMMENT.sub("", without_python_syntax(content))
        with self._name_reader() as names:
            found = next(each for read in _SHAPES if (each := read(content, path, names)))
            if names.is_mostly_noise:
                raise not_a_list(path, text)
        return found

    def document(self, document: Document) -> Inputs:
        with self._name_reader() as names:
            return _read_root(document, document.root, names)

    @contextmanager
    def _name_reader(self) -> Iterator[NameReader]:
        names = NameReader(self._report, self._severity, self._known)
        try:
            yield names
        except PastTheLimit as limit:
            raise limit.error from None
        names.finish()


def _as_list(path: str, requests: Iterable[Request]) -> Inputs:
    return [SelectionInput.of(path, "list", requests)]


def _web_page(text: str, path: str, _: NameReader) -> None:
    if _WEB_PAGE.match(text):
        raise not_a_list(path, text)


def _log(text: str, path: str, names: NameReader) -> Inputs | None:
    is_a_log = is_log(text) and not _SELECTOR_KEY.search(text)
    return _as_list(path, read_log(text, path, names)) if is_a_log else None


def _profile(text: str, path: str, names: NameReader) -> Inputs | None:
    return _as_list(path, read_profile(text, path, names)) if is_profile(text) else None


def _graph(text: str, path: str, names: NameReader) -> Inputs | None:
    is_a_graph = is_graph(text) and not _SELECTOR_KEY.search(text)
    return _as_list(path, read_graph(text, path, names)) if is_a_graph else None


def _yaml(text: str, path: str, names: NameReader) -> Inputs | None:
    start = _start_of_yaml(text)
    if start is None or _MARKDOWN_ITEM.search(text):
        return None
    document, roots = parse_joined_yaml("\n" * text.count("\n", 0, start) + text[start:], path)
    found = [
        each for root in roots for each in _read_root(document._replace(root=root), root, names)
    ]
    return [_with_exact_names(each, text) if each.kind == "list" else each for each in found]


def _start_of_yaml(text: str) -> int | None:
    """Returns where YAML starts, which may be under a title such as `Operators:`."""
    first = _SIGNIFICANT_LINE.search(text)
    if first is None or not _YAML_START.match(first[1][:1000]):
        return None
    second = _SIGNIFICANT_LINE.search(text, first.end())
    key = first[1].rstrip().removesuffix(":")
    if second is None or not (first[1].rstrip().endswith(":") and key.isidentifier()):
        return 0
    if not _YAML_START.match(second[1][:1000]):
        return 0 if key in TOP_LEVEL_KEYS and second[0][0].isspace() else None
    return first.end() if key[0].isupper() and second[1][0] in "-[" else 0


def _lines(text: str, path: str, names: NameReader) -> Inputs:
    lines = lines_of(text, path, names)
    rows = rows_of(lines, names)
    requests = list(read_table(rows, names) if rows else read_plain_list(lines, names))
    if len(lines) > 1 and names.is_silent:
        raise not_a_list(path, text)
    return _as_list(path, requests)


# The first that returns anything has the file.
_SHAPES: tuple[Callable[[str, str, NameReader], Inputs | None], ...] = (
    _web_page,
    _log,
    _profile,
    _graph,
    _yaml,
    _lines,
)


def _read_root(document: Document, root: Node, names: NameReader) -> Inputs:
    if is_backend_list(root):
        return _as_list(document.path, read_backend_list(document, root, names))
    if isinstance(root.value, dict) and not _has_names_for_keys(root.value, names):
        if root.value.keys().isdisjoint(TOP_LEVEL_KEYS):
            refuse_sections(document, root)
        return read_selectors(document, root, names)
    return _as_list(document.path, read_collection(document, root, names))


def _has_names_for_keys(mapping: dict[str, Node], names: NameReader) -> bool:
    """A bare word with another value than a count is more likely a selector's key, misspelt."""
    if any(key in TOP_LEVEL_KEYS for key in mapping):
        return False
    if field_of_a_record(mapping, names):
        return True
    if any(isinstance(node.value, dict) for node in mapping.values()):
        return False
    are_counted = all(node.value is None or is_count(node) for node in mapping.values())
    return are_counted or any("." in key or names.is_qualified(key) for key in mapping)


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
