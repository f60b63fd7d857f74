"""The operators that other code registers, which the user lists with `--provided`."""

import os
import re
from collections.abc import Iterable, Mapping

from codegen.diagnostics import Note, Position, Report, quoted
from codegen.model.function import NativeFunction, Operator
from codegen.model.schema import OperatorName
from codegen.operators.index import OperatorIndex
from codegen.operators.source import OperatorSource
from codegen.options import Options
from codegen.readers.file_kinds import entry_file_kind
from codegen.readers.yaml_reader import read_yaml
from codegen.selection.requests import Selection
from codegen.selection.selection_reader import SelectionReader

_FLAG = "--provided"
_WHOLE_NAMESPACE = r"(?<![^\s,;])(\w+)::\*(?![^\s,;])"


class ProvidedOperators:
    """Reads the items of `--provided`: kernel files, lists, names and whole namespaces."""

    def __init__(self, options: Options, index: OperatorIndex, report: Report) -> None:
        self._index, self._report = index, report
        self._severity = options.model_severity
        self._namespaces: set[str] = set()
        self.kernel_files: list[OperatorSource] = []
        self._in_files: dict[OperatorName, list[OperatorSource]] = {}
        self._added: dict[OperatorName, Position] = {}
        others = []
        for item in dict.fromkeys(options.provided):
            with report.collecting():
                if entry_file_kind(item):
                    self._add_file(item)
                elif os.path.isfile(item):
                    others.append(item)
                else:
                    self._namespaces.update(re.findall(_WHOLE_NAMESPACE, item))
                    others.append(re.sub(_WHOLE_NAMESPACE, "", item))
        reader = SelectionReader(report, options.unsupported_severity, index.known())
        self._named = reader.read_items(others, _FLAG)
        self.files_read = [*(file.path for file in self.kernel_files), *reader.files_read]
        self.has_plain_names = bool(self._namespaces or self._named.requests)

    def _add_file(self, path: str) -> None:
        from codegen.operators.kernel_file import KernelFile

        file = KernelFile(read_yaml(path), self._index.aten, self._report)
        self.kernel_files.append(file)
        for name in file.names(None):
            self._in_files.setdefault(name, []).append(file)

    def add(self, operators: Mapping[OperatorName, Position]) -> None:
        """Adds operators that `--provided` does not list, each with the code that registers it."""
        self._added |= operators

    def position_of(self, name: OperatorName) -> Position | None:
        """Returns where an operator is listed or registered, or None if it is not provided."""
        if name in self._added:
            return self._added[name]
        if name in self._in_files:
            return self._in_files[name][0].position_of(name)
        if requests := self._named.requests_for(name):
            return requests[0].position
        return Position(_FLAG) if name.namespace in self._namespaces else None

    def has_an_overload(self, name: OperatorName) -> bool:
        is_in_a_file = any(other.bare == name.bare for other in (*self._in_files, *self._added))
        return is_in_a_file or name.bare in self._named.requests_by_bare_name

    def function(self, name: OperatorName) -> NativeFunction | None:
        """Returns the function from the first provided kernel file that defines it, or None."""
        return next((operator.function for operator in self._entries(name)), None)

    def _entries(self, name: OperatorName) -> list[Operator]:
        files = self._in_files.get(name, ())
        return list(filter(None, (file.definition(name).operator for file in files)))

    def operator(self, name: OperatorName) -> Operator | None:
        """Returns an operator with its kernels from all provided kernel files."""
        entries = self._entries(name)
        kernels = tuple(kernel for entry in entries for kernel in entry.kernels)
        return entries[0]._replace(kernels=kernels) if entries else None

    def check_schemas(self, names: Iterable[OperatorName]) -> None:
        """Reports each operator to which two kernel files give different schemas."""
        for name in names:
            entries = self._entries(name)
            for other in entries[1:]:
                if other.function.func != entries[0].function.func:
                    message = f"{quoted(name.qualified)} is provided with two schemas"
                    note = Note("the other is here", entries[0].position)
                    self._report.add(self._severity, message, other.position, note)

    def requested_in(self, selection: Selection) -> list[OperatorName]:
        """Returns the provided operators that the selection asks for."""
        return sorted(
            {*self._added, *(r.name for r in selection.requests if self.position_of(r.name))}
        )
