"""From the selection flags to a Selection."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from codegen.diagnostics import InputError, Position, Report, Severity, fault
from codegen.formats.contents import Detail, NotAModel
from codegen.readers.text import opened, read_rest, read_text
from codegen.selection.delegates import report_delegates
from codegen.selection.flags import SelectionFlags
from codegen.selection.folders import Found, files_in, files_matching, is_pattern
from codegen.selection.lists.list_formats import ListReader, is_blank
from codegen.selection.model_reader import (
    HEAD_BYTES,
    MODEL_SUFFIXES,
    has_a_models_name,
    read_model,
    read_models_in_text,
)
from codegen.selection.requests import EVERYTHING, Selection, SelectionInput
from codegen.selection.spellings import KnownOperators

ALLOWLIST = "--op_registration_allowlist"

# `List` is the name of an overload, as in `_foreach_add.List`.
_PATH_LIKE = re.compile(
    r"[/\\]|\.(?!List$)(?i:ya?ml|json|txt|[ct]sv|md|li?st|pt[ldeh2]?|bpte|ff|zip|bin)$|\*\.\w+$"
)
_C_SUFFIXES = (".h", ".hpp", ".c", ".cc", ".cpp", ".inc")


class SelectionReader:
    """Reads every input that the selection flags name.

    A bad name is reported with `severity`. `known` settles ambiguous spellings.
    `detail` says how much of a model is read.
    `backends` has the delegates that the app links, and the severity of one that it lacks.
    """

    def __init__(
        self,
        report: Report,
        severity: Severity,
        known: KnownOperators | None = None,
        detail: Detail = Detail.OPERATORS,
        backends: tuple[Sequence[str] | None, Severity] = (None, "error"),
    ):
        self._backends = backends
        self._detail = detail
        self.report = report
        self.files_read: list[str] = []
        self.searched: list[str] = []  # Folders that were searched, and the files found there.
        self._paths: set[str] = set()
        self._known = known or KnownOperators()
        self._lists = ListReader(report, severity, self._known)
        self._inputs: list[SelectionInput] = []
        self._blank_files: set[str] = set()

    def read(self, flags: SelectionFlags) -> Selection:
        empty_allowlist = self._read_allowlist(flags)
        for selector_file in filter(None, flags.selector_files):
            self._read_file(selector_file)
        self._read_items(flags.select or (), flags.select_label)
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
        non_roots = {
            r.name: r for r in reversed(selection.requests) if not r.entry.is_root_operator
        }
        bare_roots = [r for r in selection.requests if r.covers_all_overloads]
        sources = {r.name.bare: r.position.file for r in bare_roots if r.entry.is_root_operator}
        for name, request in reversed(non_roots.items()):
            source = sources.get(name.bare)
            if source and source != request.position.file and not selection.wants(name):
                message = f"'{name.qualified}' is no root here, which overrules {source}"
                self.report.warning(message, request.position, "name it to keep it")

    def _read_allowlist(self, flags: SelectionFlags) -> str | None:
        """Returns the name of an empty allowlist, which to PyTorch's generator means everything."""
        empty = ALLOWLIST if flags.allowlists else None
        self._read_items([name for names in flags.allowlists for name in names], ALLOWLIST)
        for path in filter(None, dict.fromkeys(flags.allowlist_files)):
            self._read_file(path)
            if path in self._blank_files:
                self._inputs.pop()
                empty = path
        return empty

    def _read_items(self, items: Sequence[str], flag: str) -> None:
        names = []
        for item in items:
            if item == "-":
                self.report.error("'-' is no operator; to read the standard input, give /dev/stdin")
            elif self._is_a_path(item):
                self._read_path(item)
            else:
                names.append(item)
        if names:
            self._inputs.append(self._lists.names(names, flag))

    def _is_a_path(self, item: str) -> bool:
        if os.path.exists(item) and not os.path.isdir(item):
            return True
        may_be = os.path.isdir(item) or (_PATH_LIKE.search(item) and "::" not in item)
        return bool(may_be) and not self._known.has(item)

    def _read_path(self, item: str) -> None:
        with self.report.collecting():
            if os.path.isdir(item):
                self._read_found(item, files_in(item))
            elif is_pattern(item) and not os.path.exists(item):
                self._read_found(item, files_matching(item))
            else:
                self._read_file(item)

    def _read_found(self, item: str, found: Found) -> None:
        """Reads the models among the files. A pattern such as `*.txt` asks for lists instead."""
        self.searched += found.folders
        wants_lists = not os.path.isdir(item) and re.search(r"\.\w+$", item) is not None
        wants_lists = wants_lists and not has_a_models_name(item)
        files = [path for path in found.files if wants_lists or self._is_a_model(path)]
        if not files:
            what = "folder holds no model" if os.path.isdir(item) else "pattern matches no model"
            hint = "to read lists, name each, or give a pattern such as '*.txt'"
            raise fault(f"this {what}", Position(item), hint)
        self.searched += files
        for path in files:
            self._read_file(path)

    def _is_a_model(self, path: str) -> bool:
        """A file with a model's suffix counts whatever it holds, so that its damage is reported."""
        if path.lower().endswith(MODEL_SUFFIXES) or not os.path.isfile(path):
            return path.lower().endswith(MODEL_SUFFIXES)
        if path.lower().endswith(_C_SUFFIXES):
            return self._holds_a_model(path)
        is_pt = path.lower().endswith(".pt")  # Models and checkpoints share it.
        try:
            with opened(path) as stream:
                found = read_model(stream.read(HEAD_BYTES), stream, path, Detail.OPERATORS)
            return found is not None or is_pt
        except NotAModel as other:
            if is_pt:
                self.report.add("note", f"left out: {other.what_it_is}", Position(path))
            return False
        except InputError:
            return is_pt

    def _holds_a_model(self, source: str) -> bool:
        try:
            return bool(read_models_in_text(read_text(source), source, Detail.OPERATORS))
        except (InputError, NotAModel) as error:
            why = (
                error.diagnostics[0].message if isinstance(error, InputError) else error.what_it_is
            )
            self.report.add("note", f"left out: {why}", Position(source))
            return False

    def _read_file(self, path: str) -> None:
        if path in self._paths:
            return
        self._paths.add(path)
        self.files_read.append(path)
        with self.report.collecting(), opened(path) as stream:
            head, text = stream.read(HEAD_BYTES), ""
            try:
                models = read_model(head, stream, path, self._detail)
                if models is None:
                    text = read_rest(stream, path, head)
                    models = read_models_in_text(text, path, self._detail)
            except NotAModel as other:
                raise fault(other.what_it_is, Position(path), other.hint) from None
            for model in models or ():
                report_delegates(model, *self._backends, self.report)
            self._inputs += models or self._lists.file(text, path)
            if not models and is_blank(text):
                self._blank_files.add(path)
