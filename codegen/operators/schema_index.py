"""The index of PyTorch's targets: native_functions.yaml, followed by the custom operators."""

from collections.abc import Callable

from codegen.diagnostics import Diagnostic, Position, Report
from codegen.model.function import Operator
from codegen.model.schema import OperatorName
from codegen.operators.index import OperatorIndex, is_yaml_file
from codegen.operators.schema_file import SchemaFile
from codegen.operators.source import Definition, OperatorSource, united
from codegen.options import Options
from codegen.readers.entry_list import EntryList
from codegen.runtimes import Release, release_of
from codegen.selection.requests import Selection


class SchemaIndex(OperatorIndex):
    """An index of schema files and Python kernels. No two of them may define one operator.

    With `only_custom`, the runtime registers PyTorch's own operators, so they get no code.
    """

    missing_message, other_file = "unknown operator", "a file for --custom-ops"

    def __init__(self, options: Options, report: Report, only_custom: bool = False) -> None:
        super().__init__(options, report)
        native = self.aten.file
        self._registered = native if only_custom else None
        if native is None:
            return
        self.sources.append(native)
        items = list(dict.fromkeys(options.custom_ops))
        for path in map(str, filter(is_yaml_file, items)):
            self._files.append(path)
            with report.collecting():
                self.sources.append(SchemaFile(EntryList(path), native.known_tags, is_custom=True))
        if in_python := [item for item in items if not is_yaml_file(item)]:
            from codegen.operators.python_kernels import PythonKernels  # Slow to import.

            if kernels := self._load_python(in_python):
                source = PythonKernels(kernels, native.known_tags, is_kernel_library=False)
                self.sources.append(source)

    @property
    def _generated(self) -> list[OperatorSource]:
        return [source for source in self.sources if source is not self._registered]

    def definitions(
        self, near: list[OperatorName] | None, wanted: Callable[[OperatorName], bool]
    ) -> dict[OperatorName, Definition]:
        found: dict[OperatorName, Definition] = {}
        for source in self._generated:
            for name in filter(wanted, source.names(near)):
                definition = source.definition(name)
                found[name] = united(found[name], definition) if name in found else definition
        if self._registered:
            for name in found.keys() & self._registered.names(found):
                found[name] = united(self._registered.definition(name), found[name])
        return found

    def needed_by_models(self, selection: Selection) -> set[OperatorName]:
        return selection.needed_by_models(reads_kernel_keys=False)

    def is_registered_already(self, name: OperatorName) -> bool:
        return self._registered is not None and name in self._registered.names([name])

    def release(self) -> Release | None:
        return release_of(self.aten.file.has_entry) if self.aten.file else None

    def custom_names(self) -> dict[OperatorName, Position]:
        return {name: s.position_of(name) for s in self.sources[1:] for name in s.names(None)}

    def nameless_faults(self) -> list[Diagnostic]:
        return [diagnostic for source in self._generated for diagnostic in source.nameless_faults()]

    def custom_operators(self) -> list[Operator]:
        """Returns every usable operator of the custom schema files and the Python kernels."""
        if not (names := list(self.custom_names())):
            return []
        operators = (each.operator for each in self.definitions(names, lambda _: True).values())
        return [operator for operator in operators if operator and operator.is_custom]
