"""The operators of the C target: its built-in ones, and the user's Python kernels."""

from functools import cache

from codegen.diagnostics import Position, Report
from codegen.model.function import NativeFunction, Operator
from codegen.model.schema import FunctionSchema, OperatorName
from codegen.operators.index import OperatorIndex, is_yaml_file
from codegen.operators.python_kernels import PythonKernels
from codegen.operators.source import Definition, ListedSource
from codegen.options import Options
from codegen.runtimes import data_rows
from codegen.selection.requests import Request, Selection
from codegen.selection.spellings import KnownOperators

_PATH = "the built-in kernels"


class BuiltInOperators(ListedSource):
    """Their schemas come with aten-codegen, so that the target needs no torch."""

    def __init__(self) -> None:
        self.path = _PATH
        texts = map(" ".join, data_rows("c_operators"))
        self._texts = {OperatorName.split(text.partition("(")[0]): text for text in texts}
        self._names = self._texts.keys()
        self._parsed = cache(FunctionSchema.parse)  # Each call in a model asks for its schema.

    def schema(self, name: OperatorName) -> FunctionSchema | None:
        return self._parsed(self._texts[name]) if name in self._texts else None

    def definition(self, name: OperatorName) -> Definition:
        function = NativeFunction(self._parsed(self._texts[name]), Position(_PATH))
        return Definition(Operator(function, function.position))

    def position_of(self, name: OperatorName) -> Position:
        return Position(_PATH)


class CIndex(OperatorIndex):
    reports_missing = False
    takes_aten_kernels = True

    def __init__(self, options: Options, report: Report) -> None:
        super().__init__(options, report)
        for path in map(str, filter(is_yaml_file, options.custom_ops)):
            hint = "write the kernels in Python, or use --target direct"
            report.error("--target c cannot call C++ kernels", Position(path), hint)
        kernels = self._load_python([item for item in options.custom_ops if not is_yaml_file(item)])
        self.user_kernels = {kernel.schemas[-1].name: kernel for kernel in kernels}
        self._built_in = BuiltInOperators()
        if kernels:
            self.sources.append(PythonKernels(kernels, frozenset(), is_kernel_library=True))
        self.sources.append(self._built_in)

    def schema(self, name: OperatorName) -> FunctionSchema | None:
        """Returns the schema by which a program calls an operator, if it is known."""
        if name.namespace != "aten" and name in self.user_kernels:
            return self.user_kernels[name].schemas[-1]
        return self._built_in.schema(name)

    def _merged(self, first: Definition, later: Definition) -> Definition:
        return first

    def needed_by_models(self, selection: Selection) -> set[OperatorName]:
        return selection.needed_by_models(reads_kernel_keys=True)

    def must_define(self, request: Request) -> bool:
        return request.entry.is_root_operator

    def known(self) -> KnownOperators:
        return KnownOperators(self.namespaces(), self.overloads)

    def function(self, name: OperatorName) -> NativeFunction | None:
        return super().function(name) if name in self.overloads(name) else None
