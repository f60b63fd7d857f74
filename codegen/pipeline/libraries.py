"""ExecuTorch's kernel files, as one set of definitions."""

from __future__ import annotations

from functools import cached_property

from codegen.diagnostics import Position, Report, quoted
from codegen.model.function import NativeFunction
from codegen.model.kernels import KernelEntry
from codegen.model.schema import OperatorName
from codegen.pipeline.plan import Options
from codegen.pipeline.python_kernels import PythonKernels, split_custom_ops
from codegen.readers.catalog import Catalog
from codegen.readers.kernel_library import KernelLibrary
from codegen.readers.tags import read_tags
from codegen.readers.yaml_reader import read_yaml
from codegen.schema_source import find_schemas
from codegen.selection.accounting import Known, suggestion
from codegen.selection.runtime_operators import (
    NO_OPERATORS,
)

Library = KernelLibrary | PythonKernels


class Libraries:
    """The kernel files. The first to name an operator has it."""

    def __init__(self, options: Options, report: Report) -> None:
        self._options = options
        self._report = report
        custom, in_python = split_custom_ops(options.custom_ops)
        self.python = PythonKernels(in_python, frozenset(), report)
        files = list(dict.fromkeys([*custom, *options.kernels]))
        self.files_read = [*self.python.files_read, *files]
        self.searched = ", ".join(filter(None, [self.python.path, *files])) or "no kernel file"
        libraries: list[Library] = [self.python]
        for path in files:
            with report.collecting():
                libraries.append(KernelLibrary(read_yaml(path), report))
        self.naming: dict[OperatorName, list[Library]] = {}
        for library in libraries:
            for name in library.names:
                self.naming.setdefault(name, []).append(library)
        self._overloads: dict[str, list[OperatorName]] = {}
        for name in self.naming:
            self._overloads.setdefault(name.bare, []).append(name)

    def overloads(self, name: OperatorName) -> list[OperatorName]:
        return self._overloads.get(name.bare, [])

    def bare_names(self) -> list[str]:
        return list(self._overloads)

    def entry(self, name: OperatorName, library: Library) -> KernelEntry | None:
        return library.entry(name, self._borrow_schema, self._report)

    def defined(self, name: OperatorName) -> list[NativeFunction]:
        """The overloads that a library or PyTorch defines, with nothing reported."""
        catalog = self._catalog if name.namespace == "aten" else None
        found = {function.name: function for function in (catalog.defined(name) if catalog else ())}
        for other in self.overloads(name):
            if entry := self.naming[other][0].entry(other, lambda n, _: found.get(n), Report()):
                found[other] = entry.function
        return list(found.values())

    def positions(self, name: OperatorName) -> list[Position]:
        return [library.position_of(name) for library in self.naming.get(name, ())]

    @cached_property
    def _catalog(self) -> Catalog | None:
        """Read only when a schema is needed from it."""
        options = self._options
        with self._report.collecting():
            paths = options.source_path, options.aten_yaml_path, options.tags_path
            source = find_schemas(*paths, self._report)
            self.files_read += source
            return Catalog(source.functions, lambda: read_tags(source.tags, self._report))
        return None

    def _borrow_schema(self, name: OperatorName, position: Position) -> NativeFunction | None:
        catalog = self._catalog
        if catalog is None:
            return None
        if name in catalog.overloads(name):
            return next(iter(catalog.select([name], name.__eq__, self._report)), None)
        known = Known(catalog.overloads, catalog.bare_names, NO_OPERATORS, catalog.path)
        self._report.add(
            self._options.severity,
            f"'op' names the unknown operator {quoted(name.qualified)}",
            position,
            suggestion(name, known, catalog.bare_names()),
            f"searched {catalog.path}; an operator of your own needs 'func'",
        )
        return None
