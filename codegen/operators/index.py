"""Looks up operators in a run's operator sources: schema files, kernel files, Python kernels."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from codegen.diagnostics import Diagnostic, Position, Report
from codegen.model.function import NativeFunction
from codegen.model.schema import OperatorName
from codegen.operators.aten_schemas import AtenSchemas
from codegen.operators.source import Definition, OperatorSource, united
from codegen.options import Options
from codegen.runtimes import Release
from codegen.selection.requests import Request, Selection
from codegen.selection.spellings import KnownOperators

if TYPE_CHECKING:
    from codegen.lang.kernels import PythonKernel


class OperatorIndex:
    """The base of `SchemaIndex` and `KernelIndex`, which fill `sources` in order of precedence."""

    missing_message: str  # Starts the message about an operator that no source has.
    other_file: str  # Completes that message's hint, "it may be in ...".
    reports_missing = True  # False if the target has its own message for missing operators.
    takes_aten_kernels = False

    def __init__(self, options: Options, report: Report) -> None:
        self.aten = AtenSchemas(options, report)
        self.python_kernels: list[PythonKernel] = []
        self.sources: list[OperatorSource] = []
        # In a build of only custom operators: PyTorch's schemas, which libtorch registers itself.
        self._registered: OperatorSource | None = None
        self._files: list[str] = []
        self._overloads: dict[str, tuple[OperatorName, ...]] = {}
        self._report = report

    @property
    def _generated(self) -> list[OperatorSource]:
        return [source for source in self.sources if source is not self._registered]

    def definitions(
        self, near: list[OperatorName] | None, wanted: Callable[[OperatorName], bool]
    ) -> dict[OperatorName, Definition]:
        """Returns the `wanted` overloads of the names in `near`, or of all names if it is None."""
        found: dict[OperatorName, Definition] = {}
        for source in self._generated:
            for name in filter(wanted, source.names(near)):
                new = source.definition(name)
                found[name] = self._merged(found[name], new) if name in found else new
        if self._registered:
            for name in found.keys() & self._registered.names(found):
                found[name] = united(self._registered.definition(name), found[name])
        return found

    def _merged(self, first: Definition, later: Definition) -> Definition:
        return united(first, later)

    def needed_by_models(self, selection: Selection) -> set[OperatorName]:
        return selection.needed_by_models(reads_kernel_keys=False)

    def must_define(self, request: Request) -> bool:
        """Whether a requested operator has to exist, even if it gets no wrapper."""
        return True

    def is_registered_already(self, name: OperatorName) -> bool:
        """Whether the operator has a schema but gets no code, because libtorch registers it."""
        return self._registered is not None and name in self._registered.names([name])

    def release(self) -> Release | None:
        """Returns the torch release that native_functions.yaml is from, or None if not known."""
        return None

    def custom_names(self) -> dict[OperatorName, Position]:
        """Returns where each custom operator is defined, even if its entry has errors."""
        return {}

    def library_entries(self, name: OperatorName) -> tuple[Position, ...]:
        """Returns the operator's entry in each kernel library. The first entry is used."""
        return ()

    def overruled_faults(self) -> list[Diagnostic]:
        """Returns the diagnostics of all kernel libraries but the first, even in unused entries."""
        return []

    def nameless_faults(self) -> list[Diagnostic]:
        """Returns the errors of entries whose name cannot be read."""
        return [diagnostic for source in self._generated for diagnostic in source.nameless_faults()]

    @property
    def files_read(self) -> list[str]:
        return [*self.aten.files_read, *self._files]

    @property
    def searched(self) -> str:
        """The sources' paths, for the note "searched ..." about a missing operator."""
        return ", ".join(source.path for source in self.sources) or "no kernel file"

    @cached_property
    def bare_names(self) -> set[str]:
        return {name for source in self.sources for name in source.bare_names()}

    def namespaces(self) -> set[str]:
        return {namespace for source in self.sources for namespace in source.namespaces()}

    def overloads(self, name: OperatorName) -> list[OperatorName]:
        """Returns the defined operators that have the same bare name."""
        if name.bare not in self._overloads:
            found = (other for source in self.sources for other in source.names([name]))
            self._overloads[name.bare] = tuple(dict.fromkeys(found))
        return list(self._overloads[name.bare])

    def known(self) -> KnownOperators:
        """Returns the names that a list may use: the sources' operators and all of PyTorch's."""
        return KnownOperators(
            self.namespaces(), lambda name: [*self.overloads(name), *self.aten.overloads(name)]
        )

    def function(self, name: OperatorName) -> NativeFunction | None:
        """Looks up a function in the first source that defines it, or else in PyTorch's schemas."""
        for source in self._sources_of(name)[:1]:
            if operator := source.definition(name).operator:
                return operator.function
        return self.aten.function(name)

    def _sources_of(self, name: OperatorName) -> list[OperatorSource]:
        is_defined = name in self.overloads(name)
        return [source for source in self.sources if is_defined and name in source.names([name])]

    def _load_python(self, items: list[str | PythonKernel]) -> list[PythonKernel]:
        """Adds the kernels in `items`, running any Python files. Returns the newly added ones."""
        from codegen.lang.kernel_loader import kernels_in
        from codegen.operators.python_kernels import check_names

        found: list[PythonKernel] = []
        for item in items:
            with self._report.collecting():
                kernels, imported = kernels_in(item) if isinstance(item, str) else ([item], [])
                found += (each for kernel in kernels for each in kernel.with_derivatives())
                self._files += [item, *imported] if isinstance(item, str) else []
        kernels = [kernel for kernel in dict.fromkeys(found) if kernel not in self.python_kernels]
        if not self.takes_aten_kernels:
            for kernel in [each for each in kernels if each.name.namespace == "aten"]:
                message = "only --target c lets a Python kernel replace an aten:: operator"
                self._report.error(message, kernel.position, "give it a namespace of your own")
                kernels.remove(kernel)
        self.python_kernels += kernels
        check_names(self.python_kernels, self._report)
        return kernels


def is_yaml_file(item: str | PythonKernel) -> bool:
    """Whether an item of `--custom-ops` is a YAML file, and not a Python file or kernel."""
    return isinstance(item, str) and not item.endswith(".py")
