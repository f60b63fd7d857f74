"""PyTorch's operators and the user's own, as one set of definitions."""

from __future__ import annotations

from collections.abc import Callable

from codegen.diagnostics import Report
from codegen.model.function import NativeFunction
from codegen.model.schema import OperatorName
from codegen.pipeline.plan import Options
from codegen.pipeline.python_kernels import PythonKernels, split_custom_ops
from codegen.readers.catalog import Catalog, defined_twice
from codegen.readers.entries import KERNEL_KEYS
from codegen.readers.kernel_library import with_fallback_as_cpu
from codegen.readers.tags import read_tags
from codegen.schema_source import find_schemas
from codegen.selection.sources import Selection


class Definitions:
    def __init__(self, options: Options, report: Report) -> None:
        source = find_schemas(
            options.source_path, options.aten_yaml_path, options.tags_path, report
        )
        self._report = report
        self.native = Catalog(source.functions, lambda: read_tags(source.tags, report))
        self.custom: list[Catalog | PythonKernels] = []
        files, in_python = split_custom_ops(options.custom_ops)
        for path in files:
            with report.collecting():
                catalog = Catalog(
                    path, lambda: self.native.known_tags, KERNEL_KEYS, with_fallback_as_cpu
                )
                self.custom.append(catalog)
        self.python = PythonKernels(in_python, self.native.known_tags, report)
        self.custom += [self.python] if self.python else []
        self.files_read = [*source, *files, *self.python.files_read]

    @property
    def catalogs(self) -> list[Catalog | PythonKernels]:
        return [self.native, *self.custom]

    @property
    def searched(self) -> str:
        return ", ".join(catalog.path for catalog in self.catalogs)

    def overloads(self, name: OperatorName) -> list[OperatorName]:
        return [found for catalog in self.catalogs for found in catalog.overloads(name)]

    def defined(self, name: OperatorName) -> list[NativeFunction]:
        return [function for catalog in self.catalogs for function in catalog.defined(name)]

    def bare_names(self) -> set[str]:
        return {name for catalog in self.catalogs for name in catalog.bare_names()}

    def selected(
        self, catalog: Catalog | PythonKernels, selection: Selection
    ) -> list[NativeFunction]:
        if isinstance(catalog, PythonKernels):  # All of them are checked already.
            return [f for f in catalog.functions(self._report) if selection.wants(f.name)]
        if selection.selector.include_all_operators:
            return catalog.functions(self._report)
        return catalog.select((r.name for r in selection.requests), selection.wants, self._report)

    def custom_functions(self, matters: Callable[[OperatorName], bool]) -> list[NativeFunction]:
        """All that are sound. A name that is taken is an error if it `matters`."""
        functions: dict[OperatorName, NativeFunction] = {}
        for catalog in self.custom:
            for function in catalog.functions(Report()):
                name = function.name
                taken = [functions[name]] if name in functions else []
                taken += self.native.select([name], name.__eq__, Report())
                if not taken:
                    functions[name] = function
                elif matters(name):
                    self._report.extend([defined_twice(taken[0], function)])
        return list(functions.values())
