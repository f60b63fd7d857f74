"""Prints the output of `explain` as text, in colour on a terminal."""

import os
from collections.abc import Iterable
from typing import TextIO

from codegen.diagnostics import printable
from codegen.explain import layout
from codegen.explain.facts import OperatorFacts, Summary
from codegen.explain.layer_table import TEXT_COLUMNS, layer_table, peak_notes

_BOLD, _DIM, _GREEN, _YELLOW = 1, 2, 32, 33
_MAX_NAMES, _MAX_ROWS = 4, 12  # So that a summary fits a screen.
_MAX_METHODS, _MAX_LAYERS = 3, 60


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
            self._print("")
            self.table(table[: _MAX_ROWS + 1])
            if more := len(table[_MAX_ROWS + 1 :]):
                self._print(f"and {more} more; --json lists them all")
        self.notes(layout.method_notes(summary))
        if link_map := summary["link_map"]:
            self.heading("The linked program, in bytes")
            self.table(layout.link_table(link_map), left=2)
            self.notes(layout.link_notes(link_map))
        elif len(methods := [each for each in summary["methods"] if each["layers"]]) > _MAX_METHODS:
            self.notes(["--report and --json have the layers of each method."])
        else:
            for each in methods:
                self.heading(layout.method_title(each))
                self.table(layer_table(each, most=_MAX_LAYERS), left=TEXT_COLUMNS)
                self.notes(peak_notes(each))

    def heading(self, text: str) -> None:
        self._print("", self._styled(_BOLD, text))

    def table(self, table: layout.Rows, left: int = 1) -> None:
        head, *rows = layout.aligned([list(map(printable, row)) for row in table], left)
        self._print(self._styled(_DIM, head), *rows)

    def notes(self, lines: Iterable[str]) -> None:
        self._print(*(self._styled(_DIM, line) for line in lines))

    def lines(self, *lines: str) -> None:
        self._print(*map(printable, lines))

    def graphs(self, summary: Summary) -> None:
        for title, text in layout.graphs(summary):
            self._print("", self._styled(_DIM, f"--- {title}"), text.rstrip())
