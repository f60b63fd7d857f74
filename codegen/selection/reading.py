"""From the selection flags to a Selection."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Sequence
from typing import TypeVar

from codegen.diagnostics import Position, Report, Severity
from codegen.readers.text import opened, read_rest
from codegen.selection.delegates import report_delegates
from codegen.selection.flags import SelectionFlags
from codegen.selection.lists import ListReader, is_blank
from codegen.selection.models.reading import HEAD_BYTES, read_model
from codegen.selection.requests import EVERYTHING, Selection, SelectionInput

ALLOWLIST = "--op_registration_allowlist"
ALLOWLIST_FILE = "--TEST_ONLY_op_registration_allowlist_yaml_path"
SELECTOR_FILE = "--op_selection_yaml_path"

_PATH_LIKE = re.compile(r"[/\\]|\.(ya?ml|json|txt|csv|li?st|ptl?|pte|pt2|pth|ff|zip|bin)$", re.I)
_T = TypeVar("_T")


class SelectionReader:
    """Reads every input that the selection flags name.

    A bad name is reported with `severity`. `namespaces` are those of the user's operators.
    `with_calls` also reads the dtypes of each call from ExecuTorch programs.
    `backends` are the delegates that the app links.
    """

    def __init__(
        self,
        report: Report,
        severity: Severity,
        namespaces: Collection[str] = (),
        with_calls: bool = False,
        backends: Collection[str] | None = None,
    ):
        self._severity, self._backends = severity, backends
        self._with_calls = with_calls
        self.report = report
        self.files_read: list[str] = []
        self._lists = ListReader(report, severity, namespaces)
        self._inputs: list[SelectionInput] = []
        self._blank_files: set[str] = set()

    def read(self, flags: SelectionFlags) -> Selection:
        empty_allowlist = self._read_allowlist(flags)
        if selector_file := self._last(flags.selector_files, SELECTOR_FILE):
            self._read_file(selector_file)
        self._read_items(flags.select or (), "--select")
        if self._inputs or flags.select is not None or self.report.failed:
            selection = Selection.unite(self._inputs)
            self._warn_of_overruled_roots(selection)
            return selection
        if "" in (*flags.allowlist_files, *flags.selector_files):
            self.report.warning("a selection flag has an empty path, which selects every operator")
        elif empty_allowlist:
            hint = "with --select, an empty list selects nothing"
            message = "an empty allowlist selects every operator"
            self.report.warning(message, Position(empty_allowlist), hint)
        return EVERYTHING

    def read_items(self, items: Sequence[str], flag: str) -> Selection:
        """Reads the items of another flag that takes what `--select` takes."""
        self._read_items(items, flag)
        return Selection.unite(self._inputs)

    def _warn_of_overruled_roots(self, selection: Selection) -> None:
        for request in selection.requests:
            name = request.name.qualified
            if not request.entry.is_root_operator and not selection.wants(request.name):
                for source in selection.inputs:
                    if source.selector.is_root_operator(name):
                        message = f"'{name}' is no root here, which overrules {source.label}"
                        self.report.warning(message, request.position, "name it to keep it")

    def _read_allowlist(self, flags: SelectionFlags) -> str | None:
        """Keeps the meaning of PyTorch's generator. Returns the name of an empty allowlist."""
        names = self._last(flags.allowlists, ALLOWLIST)
        path = self._last(flags.allowlist_files, ALLOWLIST_FILE)
        if names:
            if path:
                message = f"this file is ignored, because {ALLOWLIST} is given too"
                self.report.warning(message, Position(path), "--select unites names and files")
            self._read_items(names, ALLOWLIST)
        elif path:
            self._read_file(path)
            if path in self._blank_files:
                self._inputs.pop()
                return path
        return ALLOWLIST if flags.allowlists else None

    def _last(self, values: Sequence[_T], flag: str) -> _T | None:
        if any(value != values[-1] for value in values):
            message = f"{flag} is given {len(values)} times, and only the last counts"
            self.report.warning(message, None, "--select unites all its items")
        return values[-1] if values else None

    def _read_items(self, items: Sequence[str], flag: str) -> None:
        names = []
        for item in items:
            is_file = os.path.exists(item) and not os.path.isdir(item)
            if item == "-":
                self.report.error("'-' is no operator; to read the standard input, give /dev/stdin")
            elif is_file or (_PATH_LIKE.search(item) and "::" not in item):
                self._read_file(item)
            else:
                names.append(item)
        if names:
            self._inputs.append(self._lists.names(names, flag))

    def _read_file(self, path: str) -> None:
        if path in self.files_read:
            return
        self.files_read.append(path)
        with self.report.collecting(), opened(path) as stream:
            head = stream.read(HEAD_BYTES)
            if model := read_model(head, stream, path, self._with_calls):
                report_delegates(model, self._backends, self._severity, self.report)
                self._inputs.append(model)
                return
            text = read_rest(stream, path, head)
            self._inputs.append(self._lists.file(text, path))
            if is_blank(text):
                self._blank_files.add(path)
