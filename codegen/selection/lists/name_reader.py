"""Makes requests of the words of one input, and reports those that are no names."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

from codegen.diagnostics import (
    Diagnostic,
    InputError,
    Position,
    Report,
    Severity,
    diagnostic,
    fault,
    listed,
    quoted,
)
from codegen.readers import limits
from codegen.readers.text import UNDECODABLE, first_words
from codegen.runtimes import runtime_namespaces
from codegen.selection.operator_selector import ALL_OVERLOADS, SelectedOperator
from codegen.selection.requests import Request
from codegen.selection.spellings import KnownOperators, is_qualified, parse_name, unflattened

WORD = re.compile(r"""[^\s,;"'\[\]\u2018\u2019\u201c\u201d\u200b\ufeff]+""")
_COMPOUND = re.compile(r"(?<![\w.:])[^\W_]+(?:[._]|::)\w+(?:(?:\.|::)\w+){0,12}")
_FEW_FAULTS = 3


class PastTheLimit(Exception):
    """Ends the reading of a list. An InputError would only end that of one item."""

    def __init__(self, limit: int, noun: str, position: Position) -> None:
        self.error = fault(f"this list is past the limit of {limit:,} {noun}", position)


def not_a_list(path: str, text: str) -> InputError:
    message = f"this file is not a list of operators; it starts with {first_words(text)}"
    return fault(message, Position(path), "a name looks like 'aten::add.Tensor'")


class NameReader:
    def __init__(self, report: Report, severity: Severity, known: KnownOperators) -> None:
        self.report, self.known, self.severity = report, known, severity
        self._distinct: set[str] = set()
        self.unread: list[tuple[Position, str]] = []  # Text beside the list, such as other columns.
        self._words = 0
        self._faults: list[Diagnostic] = []
        self._evidence = 0.0  # That this is a list. Any identifier passes for a bare name.

    def is_qualified(self, word: str) -> bool:
        return is_qualified(word, self.known.namespaces)

    def is_name(self, word: str) -> bool:
        return parse_name(word, self.known.namespaces) is not None

    def is_in_a_known_namespace(self, word: str) -> bool:
        """Tells an operator from a C++ name such as `c10::Error`."""
        namespace, colons, _ = word.partition("::")
        return not colons or namespace in self.known.namespaces or namespace in runtime_namespaces()

    def has_only_names(self, cell: str) -> bool:
        """Whether a table's cell is a name, or a list of them."""
        parts = [part.split() for part in re.split("[,;]", cell, maxsplit=20)[:20] if part.strip()]
        return bool(parts) and all(
            self.is_name(words[0]) if len(words) == 1 else all(map(self.is_qualified, words))
            for words in parts
        )

    def qualified_in(self, text: str) -> Iterator[re.Match[str]]:
        """Yields the names with a namespace, wherever they stand in the text."""
        return (word for word in _COMPOUND.finditer(text) if self.is_qualified(word[0]))

    def words(self, text: str, start: Position) -> Iterator[Request]:
        """Yields a request for each word. If `start` has no column, each gets its own."""
        for word in WORD.finditer(text):
            has_column = start.column or not start.line
            position = start if has_column else start._replace(column=word.start() + 1)
            yield from self.request(word[0], position) if word[0] != "-" else ()

    def request(
        self, word: str, position: Position, entry: SelectedOperator = ALL_OVERLOADS
    ) -> list[Request]:
        """Returns one request, or none for a word that is no name."""
        self._distinct.add(word)
        self._words += 1
        if self._words > limits.LIST_WORDS:
            raise PastTheLimit(limits.LIST_WORDS, "words", position)
        if len(self._distinct) > limits.LIST_NAMES:
            raise PastTheLimit(limits.LIST_NAMES, "names", position)
        try:
            flattened = unflattened(word, self.known)
        except ValueError as doubt:
            self.report.error(str(doubt), position, "write it as in 'aten::add.Tensor'")
            return []
        parsed = (flattened, True) if flattened else parse_name(word, self.known.namespaces)
        if parsed is None:
            hint = "a name looks like 'aten::add.Tensor'"
            hint = "save the file as UTF-8" if UNDECODABLE in word else hint
            message = f"{quoted(word)} is no operator name"
            self._faults.append(diagnostic(self.severity, message, position, hint))
            return []
        name, is_exact = parsed
        self._evidence += 1 if flattened or self.is_qualified(word) else 0.25
        return [
            Request(
                name, position, entry._replace(include_all_overloads=False) if is_exact else entry
            )
        ]

    @property
    def is_mostly_noise(self) -> bool:
        return len(self._faults) > max(_FEW_FAULTS, self._evidence)

    @property
    def is_silent(self) -> bool:
        """Whether it has been given no word at all."""
        return not self._words

    def finish(self) -> None:
        """Reports the words that are no names, and the names in text that was not read."""
        self.report.extend(self._faults)
        left_out: dict[str, Position] = {}
        for position, text in self.unread:
            for word in islice(self.qualified_in(text), limits.LIST_NAMES - len(left_out)):
                if word[0] not in self._distinct and self.is_in_a_known_namespace(word[0]):
                    left_out.setdefault(word[0], position)
        if left_out:
            message = f"these stand beside the list, and are not selected: {listed(left_out)}"
            self.report.add("note", message, next(iter(left_out.values())))
