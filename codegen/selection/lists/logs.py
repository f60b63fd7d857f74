"""Reads the operators that a runtime's log says are missing."""

import re
from array import array
from bisect import bisect
from collections.abc import Iterator
from itertools import accumulate

from codegen.diagnostics import Position, fault
from codegen.readers.text import position_in
from codegen.selection.lists.lines import lines_of, report_skipped
from codegen.selection.lists.name_reader import WORD, NameReader
from codegen.selection.operator_selector import ONE_OVERLOAD
from codegen.selection.requests import Request

_NAME = r"(\w+::[\w.]+)"
_LIST_START = "Following ops cannot be found"
# The lite interpreter's two messages about a missing operator, then ExecuTorch's two.
_MESSAGES = (
    rf"{_LIST_START}[^\[{{]{{0,300}}[\[{{]([\w:.,\s'\"]*)[\]}}]",
    rf"Operator\s{_NAME}\scannot\sbe\sfound",
    rf"Missing operator:\s(?:\[[0-9]+\]\s)?{_NAME}",
    rf"kernel\s'{_NAME}'\snot\sfound",
)
_ANY_MESSAGE = re.compile("|".join([*_MESSAGES, _LIST_START]))
_COMMENT = re.compile(r"(?:^|(?<=[ \t]))(?:#(?![0-9])|// ).*|^//.*", re.MULTILINE)


def is_log(text: str) -> bool:
    return bool(_ANY_MESSAGE.search(_COMMENT.sub("", text)))


def read_log(text: str, path: str, names: NameReader) -> Iterator[Request]:
    """Yields the missing operators. In a log, a name without an overload means the default one."""
    text = _COMMENT.sub("", text)
    lengths = (len(line) + 1 for line in text.split("\n"))
    line_starts = array("L", accumulate(lengths, initial=0))  # Smaller than a list, for huge logs.
    for match in _ANY_MESSAGE.finditer(text):
        if match.lastindex is None:
            message = "the list of operators in this message is missing or cut off"
            raise fault(message, position_in(path, text, match.start()), "paste all of it")
        for word in WORD.finditer(text, *match.span(match.lastindex)):
            line = bisect(line_starts, word.start())
            position = Position(path, line, word.start() - line_starts[line - 1] + 1)
            yield from names.request(word[0].rstrip("."), position, ONE_OVERLOAD)
    rest = _ANY_MESSAGE.sub(lambda match: re.sub(".", "?", match[0]), text)
    yield from _list_around_a_log(rest, path, names)


def _list_around_a_log(text: str, path: str, names: NameReader) -> Iterator[Request]:
    """Reads the lines that hold only operators, in case the log was appended to a list."""
    raw = text.split("\n")
    # Blank the lines that cannot name operators, so that a long log stays within the word limit.
    kept = (line if _may_name_operators(line, names) else "" for line in raw)
    bare = []
    for line in lines_of("\n".join(kept), path, names):
        words = [word for word in WORD.finditer(line.text) if re.search(r"[^\W0-9]|\?", word[0])]
        if all(names.is_qualified(word[0]) or names.known.has(word[0]) for word in words):
            for word in words:
                yield from names.request(word[0], line.position._replace(column=word.start() + 1))
        elif len(words) == 1 and words[0][0].islower() and names.is_name(words[0][0]):
            bare.append(line)
        else:
            names.unread.append(line)
    report_skipped(bare, names)


def _may_name_operators(line: str, names: NameReader) -> bool:
    if line.count(" ") < 3 and ":" not in line.replace("::", ""):
        return True
    return any(names.is_in_a_known_namespace(word[0]) for word in names.qualified_in(line))
