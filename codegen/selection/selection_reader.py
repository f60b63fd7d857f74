"""Reads the names, lists and models that the selection flags give, into one Selection."""

import os
import re
from collections.abc import Sequence

from codegen.diagnostics import (
    InputError,
    Position,
    Report,
    Severity,
    fault,
    listed,
    opened,
    quoted,
)
from codegen.formats.contents import Detail, NotAModel
from codegen.model.origin import Origin
from codegen.readers.text import decode, decode_valid, read_bytes, read_text
from codegen.selection.flags import SelectionFlags
from codegen.selection.lists.list_formats import ListReader, is_blank
from codegen.selection.model_reader import (
    HEAD_BYTES,
    MODEL_SUFFIXES,
    has_model_suffix,
    read_model,
    read_models_in_text,
)
from codegen.selection.requests import EVERYTHING, Selection, SelectionInput
from codegen.selection.spellings import KnownOperators

ALLOWLIST = "--op_registration_allowlist"

# `.List` is not a file suffix here: it is an overload, as in `_foreach_add.List`.
_PATH_LIKE = (
    r"[/\\]|\.(?!List$)(?i:ya?ml|json|txt|[ct]sv|md|li?st|pt[ldeh2]?|bpte|ff|zip|bin)$|\*\.\w+$"
)
_C_SUFFIXES = (".h", ".hpp", ".c", ".cc", ".cpp", ".inc")


class SelectionReader:
    """Reads every input that the selection flags name.

    An invalid name is reported with `severity`. `known` has the defined operators, to resolve
    ambiguous names. `detail` says how much of a model is read. `backends` is a pair: the delegates
    that the app links (None if unknown), and the severity for a model that needs any other.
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
        """Reads names, lists and models as `--select` does, but for the flag named `flag`."""
        self._read_items(items, flag)
        return Selection.unite(self._inputs)

    def _warn_of_overruled_roots(self, selection: Selection) -> None:
        """Warns if one file's non-root entry overrides another's selection of all overloads."""
        requests = selection.requests
        non_roots = {r.name: r for r in reversed(requests) if not r.entry.is_root_operator}
        bare_roots = [r for r in requests if r.covers_all_overloads]
        sources = {r.name.bare: r.position.file for r in bare_roots if r.entry.is_root_operator}
        for name, request in reversed(non_roots.items()):
            source = sources.get(name.bare)
            if source and source != request.position.file and not selection.wants(name):
                message = (
                    f"'{name.qualified}' gets no wrapper: this file marks it as not a root, "
                    f"which overrides the selection of all its overloads in {source}"
                )
                hint = "to generate its wrapper, select this overload by its full name"
                self.report.warning(message, request.position, hint)

    def _read_allowlist(self, flags: SelectionFlags) -> str | None:
        """Reads PyTorch's allowlist flags. Returns the flag or path to blame if they are empty."""
        empty = ALLOWLIST if flags.allowlists else None
        self._read_items([name for names in flags.allowlists for name in names], ALLOWLIST)
        for path in filter(None, dict.fromkeys(flags.allowlist_files)):
            text = self._read_file(path)
            if text is not None and is_blank(text):
                self._inputs.pop()
                empty = path
        return empty

    def _read_items(self, items: Sequence[str], flag: str) -> None:
        names = []
        for item in items:
            is_pattern = "*" in item or "?" in item or ("[" in item and "/" in item)
            if item == "-":
                self.report.error("'-' is not an operator; to read standard input, give /dev/stdin")
            elif not self._is_a_path(item):
                names.append(item)
            elif os.path.isdir(item) or (is_pattern and not os.path.exists(item)):
                with self.report.collecting():
                    self._read_matches(item)
            else:
                self._read_file(item)
        if names:
            self._inputs.append(self._lists.names(names, flag))

    def _is_a_path(self, item: str) -> bool:
        if os.path.exists(item) and not os.path.isdir(item):
            return True
        if os.path.isdir(item) or ("::" not in item and re.search(_PATH_LIKE, item)):
            return not self._known.has(item)
        return False

    def _read_matches(self, item: str) -> None:
        """Reads the models in a folder or glob. A glob such as `*.txt` reads lists instead."""
        from codegen.readers.folders import find_files

        found, folders = find_files(item)
        self.searched += folders
        wants_lists = not os.path.isdir(item) and re.search(r"\.\w+$", item) is not None
        wants_lists = wants_lists and not has_model_suffix(item)
        files = [path for path in found if wants_lists or self._is_a_model(path)]
        if not files:
            if wants_lists:
                raise fault("this pattern matches no file", Position(item))
            what = "folder holds no model" if os.path.isdir(item) else "pattern matches no model"
            hint = "to read lists, name each file, or give a pattern such as '*.txt'"
            raise fault(f"this {what}", Position(item), hint)
        self.searched += files
        for path in files:
            self._read_file(path)

    def _is_a_model(self, path: str) -> bool:
        """Returns whether a file is a model, or is named like one and may be a damaged model."""
        if path.lower().endswith(MODEL_SUFFIXES) or not os.path.isfile(path):
            return path.lower().endswith(MODEL_SUFFIXES)
        if path.lower().endswith(_C_SUFFIXES):
            return self._holds_a_model(path)
        is_pt = path.lower().endswith(".pt")  # Models and checkpoints both use this suffix.
        try:
            with opened(path) as stream:
                found = read_model(stream.read(HEAD_BYTES), stream, path, Detail.OPERATORS)
            return found is not None or is_pt
        except NotAModel as other:
            if is_pt:
                self.report.add("note", f"skipped: {other.what_it_is}", Position(path))
            return False
        except InputError:
            return is_pt

    def _holds_a_model(self, source: str) -> bool:
        try:
            return bool(read_models_in_text(read_text(source), source, Detail.OPERATORS))
        except NotAModel as other:
            why = other.what_it_is
        except InputError as error:
            why = error.diagnostics[0].message
        self.report.add("note", f"skipped: {why}", Position(source))
        return False

    def _read_file(self, path: str) -> str | None:
        """Reads a model or a list, unless it has been read before. Returns the text of a list."""
        if path in self._paths:
            return None
        self._paths.add(path)
        self.files_read.append(path)
        with self.report.collecting(), opened(path) as stream:
            head = stream.read(HEAD_BYTES)
            try:
                models = read_model(head, stream, path, self._detail)
                if models is None:
                    data = read_bytes(stream, path, head)
                    text = decode(data)
                    models = read_models_in_text(text, path, self._detail)
                if models is None:
                    if "\0" not in text:  # The list reader has a better message for binary files.
                        text = decode_valid(data, path)
                    self._inputs += self._lists.file(text, path)
                    return text
            except NotAModel as other:
                raise fault(other.what_it_is, Position(path), other.hint) from None
            for model in models:
                self._report_delegates(model)
            self._inputs += models
        return None

    def _report_delegates(self, model: SelectionInput) -> None:
        """Reports the delegates that a model needs, and a model that selects no operators."""
        linked, severity = self._backends
        position, report = Position(model.label), self.report
        if linked is not None and model.origin is Origin.PROGRAM and model.delegates:
            hint = f"link the delegate, and add it to --backends (now: {listed(linked) or 'none'})"
            for name in (name for name in model.delegates if name not in linked):
                text = f"this model needs the delegate {quoted(name)}, which the app does not link"
                report.add(severity, text, position, hint)
        elif model.delegates:
            backends = " and ".join(model.delegates)
            if model.requests:
                message = f"parts of this model need no operators: {backends} runs them"
            else:
                message = f"this model selects no operators: {backends} runs all of it"
            report.add("note", f"{message}, as a delegate", position)
        elif not model.requests:
            report.add("note", "this model calls no operators", position)
