"""Kernels written in Python, with the manners of a schema file and of a kernel library."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from codegen.diagnostics import Diagnostic, Position, Report
from codegen.model import kernels as library
from codegen.model.function import NativeFunction
from codegen.model.schema import OperatorName
from codegen.readers.catalog import defined_twice
from codegen.targets.common import SourceFile

if TYPE_CHECKING:
    from codegen.lang.kernels import Kernel


class PythonKernels:
    """The language is imported only if there is such a kernel."""

    def __init__(self, items: Iterable[str | Kernel], tags: frozenset[str], report: Report) -> None:
        self.files_read: list[str] = []
        self.kernels: list[Kernel] = []
        self._functions: dict[OperatorName, NativeFunction] = {}
        for item in items:
            with report.collecting():
                for kernel in self._read(item):
                    self._add(kernel, tags, report)
        self.path = ", ".join(dict.fromkeys(kernel.position.file for kernel in self.kernels))

    def _read(self, item: str | Kernel) -> list[Kernel]:
        if not isinstance(item, str):
            return [item]
        from codegen.lang.files import kernels_in

        kernels, imported = kernels_in(item)
        self.files_read += [item, *imported]
        return kernels

    def _add(self, kernel: Kernel, tags: frozenset[str], report: Report) -> None:
        from codegen.targets.python_kernels import functions_of

        if kernel not in self.kernels:
            self.kernels.append(kernel)
            for function in functions_of(kernel, tags):
                if (first := self._functions.setdefault(function.name, function)) is not function:
                    report.extend([defined_twice(first, function)])

    def __bool__(self) -> bool:
        return bool(self.kernels)

    def files(self, for_executorch: bool) -> list[SourceFile]:
        if not self.kernels:
            return []
        from codegen.targets.python_kernels import generate

        return generate(self.kernels, for_executorch)

    # As a Catalog.

    @property
    def namespaces(self) -> set[str]:
        return {name.namespace for name in self._functions}

    def functions(self, report: Report) -> list[NativeFunction]:
        return list(self._functions.values())

    def overloads(self, name: OperatorName) -> list[OperatorName]:
        return [other for other in self._functions if other.bare == name.bare]

    def defined(self, name: OperatorName) -> list[NativeFunction]:
        return [self._functions[other] for other in self.overloads(name)]

    def bare_names(self) -> set[str]:
        return {name.bare for name in self._functions}

    def nameless_faults(self) -> list[Diagnostic]:
        return []

    # As a KernelLibrary, which has only the out variants.

    @property
    def names(self) -> list[OperatorName]:
        return [kernel.out_schema.name for kernel in self.kernels]

    def position_of(self, name: OperatorName) -> Position:
        return self._functions[name].position

    def entry(
        self, name: OperatorName, lookup: Callable[..., object], report: Report
    ) -> library.KernelEntry:
        function = self._functions[name]
        kernel = library.Kernel(function.dispatch[0].kernel, None, function.position)
        return library.KernelEntry(function, (kernel,), function.position)


def split_custom_ops(items: Iterable[str | Kernel]) -> tuple[list[str], list[str | Kernel]]:
    """The YAML files, and what is written in Python."""
    distinct = list(dict.fromkeys(items))
    files = [item for item in distinct if isinstance(item, str) and not item.endswith(".py")]
    return files, [item for item in distinct if item not in files]
