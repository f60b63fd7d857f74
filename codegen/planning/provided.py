"""The operators that `--provided` says other code registers."""

from __future__ import annotations

import os
import re

from codegen.diagnostics import Note, Position, Report, quoted
from codegen.model.function import NativeFunction, Operator
from codegen.model.schema import OperatorName
from codegen.operators.index import OperatorIndex
from codegen.operators.source import OperatorSource
from codegen.options import Options
from codegen.readers.text import decode, opened
from codegen.readers.yaml_reader import read_yaml
from codegen.selection.requests import Selection
from codegen.selection.selection_reader import SelectionReader
from codegen.targets.protocol import Provided

_FLAG = "--provided"
_WHOLE_NAMESPACE = re.compile(r"(?<![^\s,;])(\w+)::\*(?![^\s,;])")
_ENTRY_KEY = re.compile(r"""(^|[{,])[ \t\-\[{"']*(func|op)["']? *: """, re.MULTILINE)
_HEAD_BYTES = 1 << 16


class ProvidedOperators:
    def __init__(self, options: Options, index: OperatorIndex, report: Report) -> None:
        self._index, self._report = index, report
        self._severity = options.model_severity
        self._namespaces: set[str] = set()
        self._files: list[OperatorSource] = []
        self._in_files: dict[OperatorName, list[OperatorSource]] = {}
        others = []
        for item in dict.fromkeys(options.provided):
            with report.collecting():
                if _is_kernel_file(item):
                    self._add_file(item)
                elif os.path.isfile(item):
                    others.append(item)
                else:
                    self._namespaces.update(_WHOLE_NAMESPACE.findall(item))
                    others.append(_WHOLE_NAMESPACE.sub("", item))
        reader = SelectionReader(report, options.unsupported_severity, index.known())
        self._named = reader.read_items(others, _FLAG)
        self.files_read = [*(file.path for file in self._files), *reader.files_read]
        self.is_empty = not options.provided

    def _add_file(self, path: str) -> None:
        from codegen.operators.kernel_file import KernelFile

        file = KernelFile(read_yaml(path), self._index.aten, self._report)
        self._files.append(file)
        for name in file.names(None):
            self._in_files.setdefault(name, []).append(file)

    def position_of(self, name: OperatorName) -> Position | None:
        """Returns where an operator is said to be provided, or None if it is not."""
        if name in self._in_files:
            return self._in_files[name][0].position_of(name)
        if requests := self._named.requests_for(name):
            return requests[0].position
        return Position(_FLAG) if name.namespace in self._namespaces else None

    def has_an_overload(self, name: OperatorName) -> bool:
        is_in_a_file = any(other.bare == name.bare for other in self._in_files)
        return is_in_a_file or name.bare in self._named.requests_by_bare_name

    def function(self, name: OperatorName) -> NativeFunction | None:
        """Returns the schema that a provided kernel file has for an operator."""
        return next((operator.function for operator in self._entries(name)), None)

    def _entries(self, name: OperatorName) -> list[Operator]:
        files = self._in_files.get(name, ())
        return list(filter(None, (file.definition(name).operator for file in files)))

    def operator(self, name: OperatorName) -> Operator | None:
        """Returns an operator with the kernels of all files, and reports schemas that differ."""
        entries = self._entries(name)
        for other in entries[1:]:
            if other.function.func != entries[0].function.func:
                message = f"{quoted(name.qualified)} is provided with two schemas"
                note = Note("the other is here", entries[0].position)
                self._report.add(self._severity, message, other.position, note)
        kernels = tuple(kernel for entry in entries for kernel in entry.kernels)
        return entries[0]._replace(kernels=kernels) if entries else None

    def summary(self, selection: Selection) -> Provided:
        """A name says nothing of what else its library registers, so only kernel files count."""
        if self.is_empty:
            return Provided()
        definitions = [file.definition(name) for file in self._files for name in file.names(None)]
        operators = [each.operator for each in definitions]
        is_counted = all(operators) and not (self._namespaces or self._named.requests)
        return Provided(
            sorted({r.name for r in selection.requests if self.position_of(r.name)}),
            sum(len(each.kernels) or 1 for each in operators if each) if is_counted else None,
            len(self._files),
        )


def _is_kernel_file(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with opened(path) as stream:
        head = decode(stream.read(_HEAD_BYTES))
    return "\0" not in head and _ENTRY_KEY.search(re.sub("#.*", "", head)) is not None
