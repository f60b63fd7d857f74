"""Prints the output of `explain` as text, in colour on a terminal."""

import os
from typing import TextIO

from codegen.diagnostics import printable
from codegen.explain import layout
from codegen.explain.facts import OperatorFacts, Summary

_BOLD, _DIM, _GREEN, _YELLOW = 1, 2, 32, 33
_MAX_NAMES, _MAX_ROWS = 4, 12  # So that a summary fits a screen.


class Terminal:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        is_wanted = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        self._has_colour = is_wanted and stream.isatty()

    def _styled(self, style: int, text: str) -> str:
        return f"\x1b[{style}m{printable(text)}\x1b[0m" if self._has_colour else printable(text)

    def _print(self, *lines: str) -> None:
        encoding = self._stream.encoding or "utf-8"
        for line in lines:
            print(line.encode(encoding, "backslashreplace").decode(encoding), file=self._stream)

    def operator(self, facts: OperatorFacts) -> None:
        verdict = self._styled(_GREEN if facts["selected"] else _YELLOW, layout.verdict(facts))
        self._print(f"{self._styled(_BOLD, facts['name'])}: {verdict}")
        for label, line in layout.fields(facts):
            self._print(f"  {self._styled(_DIM, label.ljust(13))}{printable(line)}")
        for snippet in facts["code"]:
            self._print("", self._styled(_DIM, f"--- {snippet['file']}"), snippet["text"].rstrip())
        self._print("")

    def summary(self, summary: Summary) -> None:
        self._print(self._styled(_BOLD, layout.headline(summary)))
        for label, names in layout.name_lists(summary):
            shown = ", ".join(names[:_MAX_NAMES]) + (", ..." if names[_MAX_NAMES:] else "")
            self._print(f"{self._styled(_YELLOW if 'missing' in label else _DIM, label)}: {shown}")
        for table in layout.tables(summary):
            head, *rows = layout.aligned([list(map(printable, row)) for row in table])
            self._print("", self._styled(_DIM, head), *rows[:_MAX_ROWS])
            if rows[_MAX_ROWS:]:
                self._print(f"and {len(rows) - _MAX_ROWS} more; --json lists them all")
        self._print(*(self._styled(_DIM, note) for note in layout.method_notes(summary)))

    def graphs(self, summary: Summary) -> None:
        for title, text in layout.graphs(summary):
            self._print("", self._styled(_DIM, f"--- {title}"), text.rstrip())
