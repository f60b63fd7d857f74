"""All operators that a run knows, from its sources in order of precedence."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING

from typing_extensions import assert_never

from codegen.diagnostics import Diagnostic, Position, Report
from codegen.model.function import AtenRole, NativeFunction, Operator
from codegen.model.schema import OperatorName
from codegen.operators.aten_schemas import AtenSchemas
from codegen.operators.schema_file import SchemaFile
from codegen.operators.source import Definition, OperatorSource, united
from codegen.options import Options
from codegen.readers.entry_list import EntryList
from codegen.readers.yaml_reader import read_yaml
from codegen.runtimes import Release, release_of
from codegen.selection.spellings import KnownOperators

if TYPE_CHECKING:
    from codegen.lang.kernels import PythonKernel


class OperatorIndex:
    """Opens the sources that the options name, and reports those that cannot be read.

    Of kernel libraries, the first to name an operator has it. Schema files must not share one.
    """

    def __init__(self, options: Options, role: AtenRole, report: Report) -> None:
        self.aten = AtenSchemas(options, report)
        self.has_kernel_libraries = role is AtenRole.LENDS_SCHEMAS
        self.python_kernels: list[PythonKernel] = []
        self.sources: list[OperatorSource] = []
        self._registered: OperatorSource | None = None  # The runtime has its operators already.
        self._files: list[str] = []
        self._overloads: dict[str, tuple[OperatorName, ...]] = {}
        self._report = report
        custom = list(dict.fromkeys(options.custom_ops))
        files = [item for item in custom if isinstance(item, str) and not item.endswith(".py")]
        in_python = [item for item in custom if item not in files]
        match role:
            case AtenRole.LENDS_SCHEMAS:
                for is_file, items in groupby(custom, lambda item: item in files):
                    if is_file:
                        self._add_kernel_files(map(str, items))
                    else:
                        self._add_python(list(items), frozenset())
                self._add_kernel_files(p for p in dict.fromkeys(options.kernels) if p not in files)
            case AtenRole.GENERATED | AtenRole.REGISTERED_ALREADY:
                if native := self.aten.file:
                    self.sources.append(native)
                    self._registered = native if role is AtenRole.REGISTERED_ALREADY else None
                    self._add_schema_files(files, native.known_tags)
                    self._add_python(in_python, native.known_tags)
            case _:
                assert_never(role)

    def _add_schema_files(self, paths: Iterable[str], known_tags: frozenset[str]) -> None:
        for path in paths:
            self._files.append(path)
            with self._report.collecting():
                self.sources.append(SchemaFile(EntryList(path), known_tags, is_custom=True))

    def _add_kernel_files(self, paths: Iterable[str]) -> None:
        from codegen.operators.kernel_file import KernelFile

        for path in paths:
            self._files.append(path)
            with self._report.collecting():
                self.sources.append(KernelFile(read_yaml(path), self.aten, self._report))

    def _add_python(self, items: list[str | PythonKernel], known_tags: frozenset[str]) -> None:
        if not items:  # The language is costly to import.
            return
        from codegen.lang.kernel_loader import kernels_in
        from codegen.operators.python_kernels import PythonKernels, check_names

        found: list[PythonKernel] = []
        for item in items:
            with self._report.collecting():
                kernels, imported = kernels_in(item) if isinstance(item, str) else ([item], [])
                found += (each for kernel in kernels for each in kernel.with_derivatives())
                self._files += [item, *imported] if isinstance(item, str) else []
        kernels = [kernel for kernel in dict.fromkeys(found) if kernel not in self.python_kernels]
        self.python_kernels += kernels
        is_library = self.has_kernel_libraries
        if kernels:
            check_names(self.python_kernels, self._report)
            source = PythonKernels(kernels, known_tags, is_kernel_library=is_library)
            self.sources.append(source)

    @property
    def files_read(self) -> list[str]:
        return [*self.aten.files_read, *self._files]

    @property
    def searched(self) -> str:
        """The sources' paths, for a note."""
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

    def overloads_anywhere(self, name: OperatorName) -> list[OperatorName]:
        """Also returns those of PyTorch's that have no kernel."""
        return [*self.overloads(name), *self.aten.overloads(name)]

    def known(self) -> KnownOperators:
        return KnownOperators(self.namespaces(), self.overloads_anywhere)

    def release(self) -> Release | None:
        """Returns the release of PyTorch's schema file, if that is one of the sources."""
        if self.has_kernel_libraries or self.aten.file is None:
            return None
        return release_of(self.aten.file.has_entry)

    def lacks_named_tensors(self) -> bool:
        """Whether PyTorch's schema file is of a release without `Dimname`."""
        marker = OperatorName("aten", "refine_names")
        return bool(self.release() and self.aten.file and not self.aten.file.has_entry(marker))

    def is_registered_already(self, name: OperatorName) -> bool:
        return self._registered is not None and name in self._registered.names([name])

    def definitions(
        self, near: list[OperatorName] | None, wanted: Callable[[OperatorName], bool]
    ) -> dict[OperatorName, Definition]:
        """Returns the `wanted` overloads of the names in `near`, or all that are wanted."""
        found: dict[OperatorName, Definition] = {}
        for source in (source for source in self.sources if source is not self._registered):
            for name in filter(wanted, source.names(near)):
                if name not in found:
                    found[name] = source.definition(name)
                elif not self.has_kernel_libraries:
                    found[name] = united(found[name], source.definition(name))
        if self._registered:
            for name in found.keys() & self._registered.names(found):
                found[name] = united(self._registered.definition(name), found[name])
        return found

    def custom_names(self) -> dict[OperatorName, Position]:
        """Returns what the custom schema files and the Python kernels define, sound or not."""
        sources = [] if self.has_kernel_libraries else self.sources[1:]
        return {name: source.position_of(name) for source in sources for name in source.names(None)}

    def custom_operators(self) -> list[Operator]:
        """Returns every sound operator of the custom schema files and of the Python kernels."""
        if not (names := list(self.custom_names())):
            return []
        operators = (each.operator for each in self.definitions(names, lambda _: True).values())
        return [operator for operator in operators if operator and operator.is_custom]

    def function(self, name: OperatorName) -> NativeFunction | None:
        """Returns the function that a source, or else PyTorch, has under this name."""
        for source in self._naming(name)[:1]:
            if operator := source.definition(name).operator:
                return operator.function
        return self.aten.function(name)

    def functions_like(self, name: OperatorName) -> list[NativeFunction]:
        """Returns the sound functions that have the same bare name."""
        return list(filter(None, map(self.function, self.overloads(name))))

    def library_entries(self, name: OperatorName) -> tuple[Position, ...]:
        """Returns where each kernel library names an operator, the winner first."""
        if not self.has_kernel_libraries:
            return ()
        return tuple(source.position_of(name) for source in self._naming(name))

    def nameless_faults(self) -> list[Diagnostic]:
        sources = (source for source in self.sources if source is not self._registered)
        return [diagnostic for source in sources for diagnostic in source.nameless_faults()]

    def overruled_faults(self) -> list[Diagnostic]:
        """Returns the diagnostics of the entries that lose to an earlier kernel library."""
        sources = self.sources[1:] if self.has_kernel_libraries else []
        return [
            d for s in sources for name in s.names(None) for d in s.definition(name).diagnostics
        ]

    def _naming(self, name: OperatorName) -> list[OperatorSource]:
        is_defined = name in self.overloads(name)
        return [source for source in self.sources if is_defined and name in source.names([name])]
