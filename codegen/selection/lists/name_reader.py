"""Turns the words of one input into requests, and reports words that are not operator names."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice

from codegen import limits
from codegen.diagnostics import InputError, Position, Report, Severity, fault, listed, quoted
from codegen.readers.text import first_words
from codegen.runtimes import runtime_namespaces
from codegen.selection.operator_selector import ALL_OVERLOADS, SelectedOperator
from codegen.selection.requests import Request
from codegen.selection.spellings import KnownOperators, is_qualified, parse_name, parse_node_name

WORD = re.compile(r"""[^\s,;"'\[\]\u2018\u2019\u201c\u201d\u200b\ufeff]+""")
_COMPOUND_WORD = r"(?<![\w.:])[^\W_]+(?:[._]|::)\w+(?:(?:\.|::)\w+){0,12}"
_TOLERATED_INVALID_WORDS = 3
_HINT = "a name looks like 'aten::add.Tensor'"


class LimitExceeded(Exception):
    """Aborts reading a list. Not an InputError, since readers catch those and keep going."""

    def __init__(self, limit: int, noun: str, position: Position) -> None:
        self.error = fault(f"this list is past the limit of {limit:,} {noun}", position)


def not_a_list(path: str, text: str) -> InputError:
    message = f"this file is not a list of operators; it starts with {first_words(text)}"
    return fault(message, Position(path), _HINT)


class NameReader:
    """Parses the operator names of one input, for the readers of all list formats."""

    def __init__(self, report: Report, severity: Severity, known: KnownOperators) -> None:
        self.report, self.known, self.severity = report, known, severity
        self._distinct: set[str] = set()
        self.unread: list[tuple[Position, str]] = []  # Skipped text, for `finish` to search.
        self.word_count = 0
        self._invalid: list[tuple[str, Position]] = []
        # Evidence that the input is a list: 1 per name with a namespace, 0.25 per other valid name.
        self._name_score = 0.0

    def is_qualified(self, word: str) -> bool:
        return is_qualified(word, self.known.namespaces)

    def is_name(self, word: str) -> bool:
        return parse_name(word, self.known.namespaces) is not None

    def is_in_a_known_namespace(self, word: str) -> bool:
        """Returns False for a C++ name that cannot be an operator, such as `c10::Error`."""
        namespace, colons, _ = word.partition("::")
        return not colons or namespace in self.known.namespaces or namespace in runtime_namespaces()

    def has_only_names(self, cell: str) -> bool:
        parts = [part.split() for part in re.split("[,;]", cell, maxsplit=20)[:20] if part.strip()]
        return bool(parts) and all(
            self.is_name(words[0]) if len(words) == 1 else all(map(self.is_qualified, words))
            for words in parts
        )

    def qualified_in(self, text: str) -> Iterator[re.Match[str]]:
        return (word for word in re.finditer(_COMPOUND_WORD, text) if self.is_qualified(word[0]))

    def words(self, text: str, start: Position) -> Iterator[Request]:
        """Yields a request for each word, positioned at `start`.

        If `start` has a line but no column, each request gets its word's column in `text`.
        """
        for word in WORD.finditer(text):
            has_column = start.column or not start.line
            position = start if has_column else start._replace(column=word.start() + 1)
            if word[0] != "-":
                yield from self.request(word[0], position)

    def request(
        self, word: str, position: Position, entry: SelectedOperator = ALL_OVERLOADS
    ) -> list[Request]:
        """Returns a list with the word's request, or an empty list if it is not a valid name."""
        self._distinct.add(word)
        self.word_count += 1
        if self.word_count > limits.LIST_WORDS:
            raise LimitExceeded(limits.LIST_WORDS, "words", position)
        if len(self._distinct) > limits.LIST_NAMES:
            raise LimitExceeded(limits.LIST_NAMES, "names", position)
        try:
            node_name = parse_node_name(word, self.known)
        except ValueError as ambiguity:
            self.report.error(str(ambiguity), position, "write it as in 'aten::add.Tensor'")
            return []
        parsed = (node_name, True) if node_name else parse_name(word, self.known.namespaces)
        if parsed is None:
            self._invalid.append((word, position))
            return []
        name, is_exact = parsed
        self._name_score += 1 if node_name or self.is_qualified(word) else 0.25
        if is_exact:
            entry = entry._replace(include_all_overloads=False)
        return [Request(name, position, entry)]

    def report_ignored_flags(self, fields: Mapping[str, str], position: Position) -> None:
        """Notes that a column or key such as `supported: no` does not deselect its operator."""
        for title, value in fields.items():
            if value.lower() in ("no", "false", "off"):
                why = "a listed operator is selected even if it is marked no or false"
                self.report.add("note", f"{quoted(title)} is ignored: {why}", position)

    @property
    def is_mostly_invalid(self) -> bool:
        return len(self._invalid) > max(_TOLERATED_INVALID_WORDS, self._name_score)

    def finish(self) -> None:
        """Reports the invalid words, and any operator names in the text that was skipped."""
        for text, position in self._invalid:
            message = f"{quoted(text)} is not an operator name"
            self.report.add(self.severity, message, position, _HINT)
        left_out: dict[str, Position] = {}
        for position, text in self.unread:
            for word in islice(self.qualified_in(text), limits.LIST_NAMES - len(left_out)):
                if word[0] not in self._distinct and self.is_in_a_known_namespace(word[0]):
                    left_out.setdefault(word[0], position)
        if left_out:
            message = f"these names are in skipped text, and are not selected: {listed(left_out)}"
            self.report.add("note", message, next(iter(left_out.values())))
