"""Detects the format of an operator list from its content, and calls that format's reader.

To keep start-up quick, a reader is imported only once a cheap test shows that it may be needed.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from codegen import limits
from codegen.diagnostics import Position, Report, Severity, fault
from codegen.readers.backend_lists import is_backend_list, refuse_sections
from codegen.readers.document import Document
from codegen.readers.text import position_in
from codegen.readers.yaml_reader import parse_joined_yaml
from codegen.selection.lists.name_reader import LimitExceeded, NameReader, not_a_list
from codegen.selection.lists.yaml_lists import is_name_mapping, read_backend_list, read_collection
from codegen.selection.operator_selector import SELECTOR_FILE_KEYS, SelectedOperator
from codegen.selection.requests import EXACT_NOTE, Request, SelectionInput
from codegen.selection.spellings import KnownOperators

Inputs = list[SelectionInput]

_COLOUR = r"\x1b\[[0-9;]*m"
# A Markdown fence, a comment in JSON, or the `sep=;` line that Excel reads in a CSV file.
_IGNORED_LINE = r"(?m)^(```\w*| *//.*|sep=.)$"
_SLASH_COMMENT = r"[ \t]//[ \t].*"
_CONTENT_LINE = r"(?m)^[^\S\n]*([^\s#].*)"  # Neither blank nor a comment.
_YAML_START = r"""[\[{%]|!!|-(--)?(\s|$)|(["'].*["']|[^\s#]+) *:(\s|$)"""
_SELECTOR_KEY = rf"""(?m)(?:^|[{{,] ?)["']?(?:{"|".join(SELECTOR_FILE_KEYS)})["']? *:"""
_MARKDOWN_ITEM = r"(?m)^[ \t]*- +(?:\[[xX]\] )?(?:`|\*\*|\*[\w:.]+\*|[\w:.]*\\_)"


def is_blank(text: str) -> bool:
    """Returns whether YAML reads the text as null."""
    return not re.search(r"(?m)^[^\S\n]*(?!(---|\.\.\.|null|~)[^\S\n]*$)[^\s#]", text)


class ListReader:
    """Reads lists and selectors. An invalid operator name is reported with `severity`."""

    def __init__(self, report: Report, severity: Severity, known: KnownOperators | None = None):
        self._report, self._severity, self._known = report, severity, known or KnownOperators()

    def names(self, items: Iterable[str], flag: str) -> SelectionInput:
        """Reads the names that a flag was given on the command line."""
        with self._name_reader() as names:
            texts = map(_without_python_syntax, items)
            requests = [request for text in texts for request in names.words(text, Position(flag))]
        return SelectionInput.of(flag, "list", requests)

    def file(self, text: str, path: str) -> Inputs:
        """Reads the text of a file. Returns several inputs if files were concatenated."""
        if "\0" in text:
            raise fault(
                "this file is neither an operator list nor a model",
                position_in(path, text, text.index("\0")),
                "the models that can be read are .ptl, its flatbuffer form, .pte, .bpte and .pt2",
            )
        if len(text) > limits.LIST_CHARACTERS:
            size = f"{limits.LIST_CHARACTERS // limits.MEBIBYTE} MiB"
            raise fault(f"this file is larger than the limit of {size} for a list", Position(path))
        with self._name_reader() as names:
            inputs = _read_text(_cleaned(text), path, names)
            if names.is_mostly_invalid:
                raise not_a_list(path, text)
        return inputs

    def document(self, document: Document) -> Inputs:
        with self._name_reader() as names:
            return _read_root(document, names)

    @contextmanager
    def _name_reader(self) -> Iterator[NameReader]:
        names = NameReader(self._report, self._severity, self._known)
        try:
            yield names
        except LimitExceeded as limit:
            raise limit.error from None
        names.finish()


def _has_any(text: str, *substrings: str) -> bool:
    return any(substring in text for substring in substrings)


def _is_selector(text: str) -> bool:
    return _has_any(text, *SELECTOR_FILE_KEYS) and re.search(_SELECTOR_KEY, text) is not None


def _cleaned(text: str) -> str:
    """Removes terminal colours, Markdown fences, `//` comments and Python's repr syntax."""
    if "\x1b" in text:
        text = re.sub(_COLOUR, "", text)
    if _has_any(text, "```", "//", "sep="):
        text = re.sub(_IGNORED_LINE, "", text)
    if _is_selector(text):  # A selector's `debug_info` is free text, which must stay as it is.
        return text
    text = _without_python_syntax(text)
    return re.sub(_SLASH_COMMENT, "", text) if "//" in text else text


def _without_python_syntax(text: str) -> str:
    if not _has_any(text, "(", "'", "OpOverload"):
        return text
    from codegen.selection.lists.printed import without_python_syntax

    return without_python_syntax(text)


def _read_text(text: str, path: str, names: NameReader) -> Inputs:
    """Reads the text in the first format that it matches."""
    if text.lstrip()[:9].lower().startswith(("<!doctype", "<html", "<?xml")):
        raise not_a_list(path, text)
    if _has_any(text, "found", "Missing operator:") and not _is_selector(text):
        from codegen.selection.lists.logs import is_log, read_log

        if is_log(text):
            return _as_list(path, read_log(text, path, names))
    if _has_any(text, "Self CPU", "call_", " = "):
        from codegen.selection.lists.reports import is_graph, is_profile, read_graph, read_profile

        if is_profile(text):
            return _as_list(path, read_profile(text, path, names))
        if is_graph(text) and not _is_selector(text):
            return _as_list(path, read_graph(text, path, names))
    start = _start_of_yaml(text)
    is_markdown = _has_any(text, "`", "*", "\\_") and re.search(_MARKDOWN_ITEM, text)
    if start is None or is_markdown:
        return _read_lines(text, path, names)
    return _read_yaml(text, start, path, names)


def _as_list(path: str, requests: Iterable[Request]) -> Inputs:
    return [SelectionInput.of(path, "list", requests)]


def _start_of_yaml(text: str) -> int | None:
    """Returns where the YAML starts, after any title such as `Operators:`. None if not YAML."""
    lines = re.finditer(_CONTENT_LINE, text)
    first, second = next(lines, None), next(lines, None)
    if first is None or not re.match(_YAML_START, first[1][:1000]):
        return None
    key = first[1].rstrip().removesuffix(":")
    if second is None or not (first[1].rstrip().endswith(":") and key.isidentifier()):
        return 0
    if not re.match(_YAML_START, second[1][:1000]):
        return 0 if key in SELECTOR_FILE_KEYS and second[0][0].isspace() else None
    return first.end() if key[0].isupper() and second[1][0] in "-[" else 0


def _read_lines(text: str, path: str, names: NameReader) -> Inputs:
    from codegen.selection.lists.lines import lines_of, read_plain_list
    from codegen.selection.lists.tables import read_table, rows_of

    lines = lines_of(text, path, names)
    rows = rows_of(lines, names)
    requests = list(read_table(rows, names) if rows else read_plain_list(lines, names))
    if len(lines) > 1 and not names.word_count:
        raise not_a_list(path, text)
    return _as_list(path, requests)


def _read_yaml(text: str, start: int, path: str, names: NameReader) -> Inputs:
    # Blank lines replace the title, so that line numbers stay right.
    document, roots = parse_joined_yaml("\n" * text.count("\n", 0, start) + text[start:], path)
    inputs = [each for root in roots for each in _read_root(document._replace(root=root), names)]
    return [_with_exact_names(each, text) if each.kind == "list" else each for each in inputs]


def _read_root(document: Document, names: NameReader) -> Inputs:
    root = document.root
    if is_backend_list(root):
        return _as_list(document.path, read_backend_list(document, root, names))
    if isinstance(root.value, dict) and not is_name_mapping(root.value, names):
        from codegen.selection.lists.selectors import read_selectors

        if root.value.keys().isdisjoint(SELECTOR_FILE_KEYS):
            refuse_sections(document, root)
        return read_selectors(document, root, names)
    return _as_list(document.path, read_collection(document, root, names))


def _with_exact_names(listing: SelectionInput, text: str) -> SelectionInput:
    """Makes each name whose line has an EXACT_NOTE comment select only its default overload.

    saving.py writes that comment in place of `.default`, which PyTorch's scripts do not accept.
    """
    if EXACT_NOTE not in text:
        return listing
    lines = {n for n, line in enumerate(text.split("\n"), 1) if EXACT_NOTE in line}
    entry = SelectedOperator(include_all_overloads=False, debug_info=(EXACT_NOTE,))
    requests = [
        r._replace(entry=entry) if r.position.line in lines and r.entry.is_root_operator else r
        for r in listing.requests
    ]
    exact = SelectionInput.of(listing.label, listing.kind, requests, listing.selector)
    return exact._replace(origin=listing.origin)
