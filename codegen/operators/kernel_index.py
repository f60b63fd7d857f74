"""The index of ExecuTorch's targets: kernel files, and kernels written in Python."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from codegen.diagnostics import Diagnostic, Position, Report
from codegen.model.schema import OperatorName
from codegen.operators.index import OperatorIndex, is_yaml_file
from codegen.operators.kernel_file import KernelFile
from codegen.operators.source import Definition
from codegen.options import Options
from codegen.readers.yaml_reader import read_yaml
from codegen.selection.requests import Request, Selection


class KernelIndex(OperatorIndex):
    """An index of kernel libraries, in which the first library that names an operator wins.

    --custom-ops comes before `kernel_files`. ATen's schemas are read only for entries with `op:`.
    """

    missing_message, other_file = "no kernel for", "another file for --kernels"

    def __init__(self, options: Options, kernel_files: Sequence[str], report: Report) -> None:
        super().__init__(options, report)
        for is_yaml, items in groupby(dict.fromkeys(options.custom_ops), is_yaml_file):
            if is_yaml:
                self._add_files(map(str, items))
            elif kernels := self._load_python(list(items)):
                from codegen.operators.python_kernels import PythonKernels  # Slow to import.

                self.sources.append(PythonKernels(kernels, frozenset(), is_kernel_library=True))
        self._add_files(p for p in dict.fromkeys(kernel_files) if p not in options.custom_ops)

    def _add_files(self, paths: Iterable[str]) -> None:
        for path in paths:
            self._files.append(path)
            with self._report.collecting():
                self.sources.append(KernelFile(read_yaml(path), self.aten, self._report))

    def _merged(self, first: Definition, later: Definition) -> Definition:
        return first

    def needed_by_models(self, selection: Selection) -> set[OperatorName]:
        return selection.needed_by_models(reads_kernel_keys=True)

    def must_define(self, request: Request) -> bool:
        return request.entry.is_root_operator  # Kernels do not call each other through a registry.

    def library_entries(self, name: OperatorName) -> tuple[Position, ...]:
        return tuple(source.position_of(name) for source in self._sources_of(name))

    def overruled_faults(self) -> list[Diagnostic]:
        later = (s.definition(name) for s in self.sources[1:] for name in s.names(None))
        return [diagnostic for definition in later for diagnostic in definition.diagnostics]
