"""Splits text into the lines that may hold names, and reads a plain list of them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from codegen.diagnostics import Position, counted, quoted
from codegen.readers import limits
from codegen.selection.lists.name_reader import WORD, NameReader, PastTheLimit
from codegen.selection.requests import Request

# What people call a column or a list of operators. None is an operator itself.
STRONG_TITLE = re.compile(
    r"((aten|torch|missing|root|selected|used)[ _]?)?"
    r"(op|operator|operation)s?([ _]?(name|type|list)s?)?",
    re.IGNORECASE,
)
WEAK_TITLE = re.compile(r"names?|targets?|kernels?|functions?|symbols?", re.IGNORECASE)

_COMMENT = re.compile(r"#|(?<![^\s,;])//")
_BULLET = re.compile(r"\s*(?:[-*+\u2022]|[0-9]{1,9}[.)])\s+(?:\[[xX]\]\s)?")
# `#12` or `C#` as a cell, and any `#` in a row of a Markdown table.
_HASH_IN_A_CELL = re.compile(r"#(?=[0-9]{1,9} ?[,;\t|])|(?<=\w)#(?=[,;\t|])")
_MARKDOWN_ROW = re.compile(r"\s*\|.*\|\s*")
_CELL_OF_LINES = re.compile(r'(?<=[,;\t])"[^"\n]{0,999}\n[^"]{0,9999}"(?=[,;\t\n]|\Z)([^\n"]*)')
_CODE = re.compile(r"(?<=`)(?:[\w.]+|\w+::[^`\s(]+)(?=[`(])")
_EMPHASIS = re.compile(r"(?<![\w*])\*([\w:.]+)\*(?![\w*])")
_RULE = re.compile(r"[-=+*_|:~\s]*")
_PADDING = " \t,;\"'|"


class Line(NamedTuple):
    position: Position
    text: str  # Without comment and markup, but with each word in its column.


def lines_of(text: str, path: str, names: NameReader) -> list[Line]:
    """Returns the first of each distinct line that has any content."""
    raw = _CELL_OF_LINES.sub(_on_one_line, text).split("\n")
    first = dict(zip(reversed(raw), range(len(raw), 0, -1), strict=True))
    lines: dict[str, Line] = {}
    room = limits.LIST_WORDS
    for number in sorted(first.values()):
        content = _without_markup(_without_comment(raw[number - 1]), names).rstrip()
        room -= sum(1 for _ in islice(WORD.finditer(content), room + 1)) or 1
        if room < 0:
            raise PastTheLimit(limits.LIST_WORDS, "words", Position(path, number))
        if content.strip(_PADDING) and not _RULE.fullmatch(content):
            lines.setdefault(content, Line(Position(path, number), content))
    return list(lines.values())


def _on_one_line(cell: re.Match[str]) -> str:
    """Joins the lines of a spreadsheet's cell. The rows below keep their numbers."""
    is_last = cell.string[cell.end() : cell.end() + 1] != '"'
    return cell[0].replace("\n", ",") + "\n" * (cell[0].count("\n") if is_last else 0)


def _without_comment(line: str) -> str:
    if "#" in line and _MARKDOWN_ROW.fullmatch(line):
        return line.replace("#", "0")
    start = line.find("::") % (len(line) + 1)
    return _COMMENT.split(_HASH_IN_A_CELL.sub("0", line[:start]) + line[start:], 1)[0]


def _without_markup(line: str, names: NameReader) -> str:
    line = _EMPHASIS.sub(r" \1 ", line.replace("\\_", "_"))
    if bullet := _BULLET.match(line):
        line = " " * bullet.end() + line[bullet.end() :]
        if "`" in line and not names.has_only_names(line.replace("`", "")):
            return _without_remarks(line, names)
    return line.replace("`", " ").replace("**", "  ")


def _without_remarks(item: str, names: NameReader) -> str:
    """Keeps what is in code type or has a namespace."""
    found = [*islice(_CODE.finditer(item), 1000), *islice(names.qualified_in(item), 1000)]
    kept = ""
    for name in sorted(found, key=re.Match.start):
        kept = kept.ljust(name.start()) + name[0] if name.start() >= len(kept) else kept
    return kept or item.replace("`", " ")


def has_qualified_name(line: Line, names: NameReader) -> bool:
    """Whether dropping the line could drop an operator. A misspelt one counts."""
    return "::" in line.text or any(names.qualified_in(line.text))


def is_heading(line: Line, names: NameReader) -> bool:
    """Whether a line only says that operators follow."""
    text = line.text.strip(_PADDING)
    is_title = STRONG_TITLE.fullmatch(text) or WEAK_TITLE.fullmatch(text) or text.endswith(":")
    return bool(is_title) and not has_qualified_name(line, names)


def is_prose(line: Line, names: NameReader) -> bool:
    text = line.text.strip(_PADDING)
    return text[:1].isupper() and " " in text and not has_qualified_name(line, names)


def note_skipped(skipped: Sequence[Line], names: NameReader) -> None:
    if skipped:
        first, others = skipped[0], len(skipped) - 1
        more = f", like {counted(others, 'more line')}" if others else ""
        message = f"{quoted(first.text.strip(_PADDING))} is taken for a title or remark{more}"
        names.report.add("note", message, first.position)


def read_plain_list(lines: Sequence[Line], names: NameReader) -> Iterator[Request]:
    # Among bare names, a sentence cannot be told from a line of them.
    has_qualified = any(has_qualified_name(line, names) for line in lines)
    skipped = []
    for line in lines:
        if is_heading(line, names):
            is_plain_title = STRONG_TITLE.fullmatch(line.text.strip(_PADDING + ":"))
            skipped += [] if is_plain_title else [line]
        elif has_qualified and is_prose(line, names):
            skipped.append(line)
        else:
            yield from names.words(line.text, line.position)
    note_skipped(skipped, names)
