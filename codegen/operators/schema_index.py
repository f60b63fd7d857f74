"""The index of PyTorch's targets: native_functions.yaml, followed by the custom operators."""

from codegen.diagnostics import Position, Report
from codegen.model.function import Operator
from codegen.model.schema import OperatorName
from codegen.operators.index import OperatorIndex, is_yaml_file
from codegen.operators.schema_file import SchemaFile
from codegen.options import Options
from codegen.readers.entry_list import EntryList
from codegen.runtimes import Release, release_of


class SchemaIndex(OperatorIndex):
    """An index of schema files and Python kernels. No two of them may define one operator.

    With `only_custom`, PyTorch's own operators get no code, because libtorch registers them.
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

    def release(self) -> Release | None:
        return release_of(self.aten.file.has_entry) if self.aten.file else None

    def custom_names(self) -> dict[OperatorName, Position]:
        return {name: s.position_of(name) for s in self.sources[1:] for name in s.names(None)}

    def custom_operators(self) -> list[Operator]:
        """Returns every valid operator of the custom schema files and the Python kernels."""
        if not (names := list(self.custom_names())):
            return []
        operators = (each.operator for each in self.definitions(names, lambda _: True).values())
        return [operator for operator in operators if operator and operator.is_custom]
