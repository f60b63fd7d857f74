"""Kernels written in Python, as an operator source."""

from collections.abc import Sequence

from codegen.cpp.identifiers import cpp_namespace, struct_name
from codegen.diagnostics import Note, Position, Report, quoted
from codegen.lang.kernels import PythonKernel
from codegen.model.function import NativeFunction, Operator
from codegen.model.kernels import LibraryKernel
from codegen.model.schema import OperatorName
from codegen.operators.source import Definition, ListedSource, defined_twice


class PythonKernels(ListedSource):
    """The operators of Python kernels. ExecuTorch gets only a kernel's out variant."""

    def __init__(
        self,
        kernels: Sequence[PythonKernel],
        known_tags: frozenset[str],
        *,
        is_kernel_library: bool,
    ) -> None:
        self.path = ", ".join(dict.fromkeys(kernel.position.file for kernel in kernels))
        self._operators: dict[OperatorName, Operator] = {}
        self._names = self._operators.keys()
        used = slice(-1 if is_kernel_library else 0, None)  # The out variant is the last.
        for function in (f for kernel in kernels for f in kernel.functions(known_tags)[used]):
            fallback = LibraryKernel(function.dispatch[0].kernel, None, function.position)
            operator = Operator(
                function, function.position, is_custom=True, kernels=(fallback,), is_in_python=True
            )
            self._operators.setdefault(function.name, operator)

    def definition(self, name: OperatorName) -> Definition:
        return Definition(self._operators[name])

    def position_of(self, name: OperatorName) -> Position:
        return self._operators[name].position


def check_names(kernels: Sequence[PythonKernel], report: Report) -> None:
    """Reports kernels with the same C++ name, selected or not, since one header holds them all."""
    owners: dict[tuple[str, str], NativeFunction] = {}
    for kernel in kernels:
        for function in kernel.functions():
            key = cpp_namespace(function.namespace), struct_name(function.name)
            other = owners.setdefault(key, function)
            if other is function:
                continue
            if other.name == function.name:
                report.extend([defined_twice(other, function)])
            else:
                both = f"{quoted(function.name.qualified)} and {quoted(other.name.qualified)}"
                message = f"{both} have the same C++ name, {quoted(key[1])}; rename one"
                report.error(message, function.position, Note("the other is here", other.position))
            break
