"""Splits text into the lines that may hold names, and reads a plain list of names."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from codegen import limits
from codegen.diagnostics import Position, counted, quoted
from codegen.selection.lists.fields import is_generic_title, is_operator_title
from codegen.selection.lists.name_reader import WORD, LimitExceeded, NameReader
from codegen.selection.requests import Request

_COMMENT = re.compile(r"#|(?<![^\s,;])//")
_BULLET = re.compile(r"\s*(?:[-*+\u2022]|[0-9]{1,9}[.)])\s+(?:\[[xX]\]\s)?")
# A `#` that starts no comment, because it is part of a cell such as `#12` or `C#`.
_HASH_IN_A_CELL = re.compile(r"#(?=[0-9]{1,9} ?[,;\t|])|(?<=\w)#(?=[,;\t|])")
_MARKDOWN_ROW = re.compile(r"\s*\|.*\|\s*")
_MULTILINE_CELL = re.compile(r'(?<=[,;\t])"[^"\n]{0,999}\n[^"]{0,9999}"(?=[,;\t\n]|\Z)([^\n"]*)')
_INLINE_CODE = re.compile(r"(?<=`)(?:[\w.]+|\w+::[^`\s(]+)(?=[`(])")
_EMPHASIS = re.compile(r"(?<![\w*])\*([\w:.]+)\*(?![\w*])")
_HORIZONTAL_RULE = re.compile(r"[-=+*_|:~\s]*")
_PADDING = " \t,;\"'|"


class Line(NamedTuple):
    position: Position
    text: str  # Without comments and markup. Each word is still at its original column.


def lines_of(text: str, path: str, names: NameReader) -> list[Line]:
    """Returns the lines that have content. A repeated line is returned only once."""
    raw = _MULTILINE_CELL.sub(_on_one_line, text).split("\n")
    first_numbers = dict(zip(reversed(raw), range(len(raw), 0, -1), strict=True))
    lines: dict[str, Line] = {}
    words_left = limits.LIST_WORDS
    for number in sorted(first_numbers.values()):
        content = _without_markup(_without_comment(raw[number - 1]), names).rstrip()
        words_left -= sum(1 for _ in islice(WORD.finditer(content), words_left + 1)) or 1
        if words_left < 0:
            raise LimitExceeded(limits.LIST_WORDS, "words", Position(path, number))
        if content.strip(_PADDING) and not _HORIZONTAL_RULE.fullmatch(content):
            lines.setdefault(content, Line(Position(path, number), content))
    return list(lines.values())


def _on_one_line(cell: re.Match[str]) -> str:
    """Joins a multi-line CSV cell with commas, and adds blank lines to keep later line numbers."""
    is_last = cell.string[cell.end() : cell.end() + 1] != '"'
    joined = cell[0].replace("\n", ",")
    return joined + "\n" * cell[0].count("\n") if is_last else joined


def _without_comment(line: str) -> str:
    """Removes a comment. A `#` in a table's cell becomes `0`, so that `#12` reads as a number."""
    if "#" in line and _MARKDOWN_ROW.fullmatch(line):
        return line.replace("#", "0")
    before, colons, after = line.partition("::")
    return _COMMENT.split(_HASH_IN_A_CELL.sub("0", before) + colons + after, 1)[0]


def _without_markup(line: str, names: NameReader) -> str:
    line = _EMPHASIS.sub(r" \1 ", line.replace("\\_", "_"))
    if bullet := _BULLET.match(line):
        line = " " * bullet.end() + line[bullet.end() :]
        if "`" in line and not names.has_only_names(line.replace("`", "")):
            return _without_remarks(line, names)
    return line.replace("`", " ").replace("**", "  ")


def _without_remarks(item: str, names: NameReader) -> str:
    """Blanks a Markdown list item, except for inline code and names with a namespace."""
    found = [*islice(_INLINE_CODE.finditer(item), 1000), *islice(names.qualified_in(item), 1000)]
    kept = ""
    for name in sorted(found, key=re.Match.start):
        if name.start() >= len(kept):
            kept = kept.ljust(name.start()) + name[0]
    return kept or item.replace("`", " ")


def has_qualified_name(line: Line, names: NameReader) -> bool:
    """Returns whether the line has a name with a namespace, even a malformed name."""
    return "::" in line.text or any(names.qualified_in(line.text))


def is_heading(line: Line, names: NameReader) -> bool:
    """Returns whether a line is only a heading, such as `Operators:`."""
    text = line.text.strip(_PADDING)
    is_title = is_operator_title(text) or is_generic_title(text) or text.endswith(":")
    return is_title and not has_qualified_name(line, names)


def is_prose(line: Line, names: NameReader) -> bool:
    text = line.text.strip(_PADDING)
    return text[:1].isupper() and " " in text and not has_qualified_name(line, names)


def report_skipped(skipped: Sequence[Line], names: NameReader) -> None:
    if skipped:
        first, others = skipped[0], len(skipped) - 1
        more = f", along with {counted(others, 'more line')}" if others else ""
        message = f"{quoted(first.text.strip(_PADDING))} is skipped as a title or remark{more}"
        names.report.add("note", message, first.position)


def read_plain_list(lines: Sequence[Line], names: NameReader) -> Iterator[Request]:
    # If no name has a namespace, a line of names can look like a sentence, so keep such lines.
    has_qualified = any(has_qualified_name(line, names) for line in lines)
    skipped = []
    for line in lines:
        if is_heading(line, names):
            if not is_operator_title(line.text.strip(_PADDING + ":")):
                skipped.append(line)
        elif has_qualified and is_prose(line, names):
            skipped.append(line)
        else:
            yield from names.words(line.text, line.position)
    report_skipped(skipped, names)
