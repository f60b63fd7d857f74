"""Compiler-style messages, and the exception for invalid input."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import BinaryIO, Literal, NamedTuple

Severity = Literal["error", "warning", "note"]
MOST_LISTED = 12  # A message lists at most this many items, and counts the rest.
_LONGEST_QUOTE = 120
_MAX_MESSAGES_PER_FILE = 20
_SHOWN_IF_TOO_MANY = 5


class Position(NamedTuple):
    """A place in an input. Line and column count from 1, and are 0 if unknown."""

    file: str
    line: int = 0
    column: int = 0

    def __str__(self) -> str:
        return ":".join([self.file, *(str(n) for n in (self.line, self.column) if n)])


class Note(NamedTuple):
    message: str
    position: Position | None = None


class Diagnostic(NamedTuple):
    severity: Severity
    message: str
    position: Position | None = None
    notes: tuple[Note, ...] = ()

    def __str__(self) -> str:
        lines = [f"{self.position or 'aten-codegen'}: {self.severity}: {self.message}"]
        for note in self.notes:
            prefix = f"{note.position}: " if note.position else "  "
            lines.append(f"{prefix}note: {note.message}")
        return "\n".join(printable(line) for line in lines)


class InputError(ValueError):
    """Invalid input. `diagnostics` holds every error that was found."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = tuple(diagnostics)
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


def diagnostic(
    severity: Severity, message: str, position: Position | None = None, *notes: Note | str
) -> Diagnostic:
    kept = tuple(Note(note) if isinstance(note, str) else note for note in notes if note)
    return Diagnostic(severity, message, position, kept)


def fault(message: str, position: Position | None = None, *notes: Note | str) -> InputError:
    """Returns an InputError with a single error. Empty notes are dropped."""
    return InputError([diagnostic("error", message, position, *notes)])


@contextmanager
def opened(path: str) -> Iterator[BinaryIO]:
    """Opens a file in binary mode, and turns any OSError in the block into an InputError."""
    try:
        with open(path, "rb") as stream:
            yield stream
    except OSError as error:
        raise fault(f"cannot read this file: {error.strerror or error}", Position(path)) from None


class Report:
    """Collects a run's messages, without duplicates, so that all errors are shown together."""

    def __init__(self) -> None:
        self._seen: dict[Diagnostic, None] = {}

    def __iter__(self) -> Iterator[Diagnostic]:
        return iter(self._seen)

    def extend(self, diagnostics: Iterable[Diagnostic]) -> None:
        self._seen.update(dict.fromkeys(diagnostics))

    def add(
        self, severity: Severity, message: str, position: Position | None = None, *notes: Note | str
    ) -> None:
        self._seen[diagnostic(severity, message, position, *notes)] = None

    def error(self, message: str, position: Position | None = None, *notes: Note | str) -> None:
        self.add("error", message, position, *notes)

    def warning(self, message: str, position: Position | None = None, *notes: Note | str) -> None:
        self.add("warning", message, position, *notes)

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Records an InputError that the block raises, and continues after the block."""
        try:
            yield
        except InputError as error:
            self.extend(error.diagnostics)

    @property
    def failed(self) -> bool:
        return any(item.severity == "error" for item in self)

    def abridged(self) -> list[Diagnostic]:
        """Returns the messages to print. A file with too many gets the first few and a count."""
        groups: dict[tuple[str, Severity], list[Diagnostic]] = {}
        for each in self:
            file = each.position.file if each.position else ""
            groups.setdefault((file, each.severity), []).append(each)
        replaced: dict[Diagnostic, Diagnostic | None] = {}
        for (file, severity), group in groups.items():
            if len(group) > _MAX_MESSAGES_PER_FILE:
                first, *others = group[_SHOWN_IF_TOO_MANY:]
                message = f"and {counted(len(others) + 1, f'more {severity}')}"
                replaced |= dict.fromkeys(others)
                replaced[first] = Diagnostic(severity, message, Position(file) if file else None)
        return list(filter(None, (replaced.get(each, each) for each in self)))

    def raise_if_failed(self) -> None:
        if self.failed:
            raise InputError(self)


def printable(text: str) -> str:
    """Escapes control characters, so that input cannot control a terminal or fake a message."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def quoted(text: object) -> str:
    """Returns the text in quotes, cut short if it is long."""
    shown = str(text)
    return f"'{shown[:_LONGEST_QUOTE]}...'" if len(shown) > _LONGEST_QUOTE else f"'{shown}'"


def counted(number: int, noun: str) -> str:
    """Returns a phrase such as "1 file" or "1,200 files"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(items: Iterable[str], most: int = MOST_LISTED) -> str:
    """Joins up to `most` items with commas, followed by "and N more" for the rest."""
    items = list(items)
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more


def closest(word: str, choices: Iterable[str], cutoff: float = 0.7) -> list[str]:
    """Returns up to three choices of which `word` may be a misspelling, ignoring case."""
    from difflib import get_close_matches

    by_lower_case = {choice.lower(): choice for choice in sorted(choices)}
    matches = get_close_matches(word[:_LONGEST_QUOTE].lower(), by_lower_case, 3, cutoff)
    return [by_lower_case[match] for match in matches]


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Returns a hint that suggests the closest choice, or "" if no choice is close."""
    matches = closest(word, choices)
    return f"did you mean {quoted(matches[0])}?" if matches else ""
