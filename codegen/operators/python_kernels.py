"""Kernels written in Python, as an operator source."""

from __future__ import annotations

from collections.abc import Sequence

from typing_extensions import override

from codegen.diagnostics import Position, Report
from codegen.lang.kernels import PythonKernel
from codegen.lang.operators import functions_of
from codegen.model.function import Operator
from codegen.model.kernels import LibraryKernel
from codegen.model.schema import OperatorName
from codegen.operators.source import Definition, ListedSource, defined_twice


class PythonKernels(ListedSource):
    """As a kernel library, it has only the out variants."""

    def __init__(
        self,
        kernels: Sequence[PythonKernel],
        known_tags: frozenset[str],
        report: Report,
        *,
        is_kernel_library: bool,
    ) -> None:
        self.path = ", ".join(dict.fromkeys(kernel.position.file for kernel in kernels))
        self._operators: dict[OperatorName, Operator] = {}
        self._names = self._operators.keys()
        for function in (f for kernel in kernels for f in functions_of(kernel, known_tags)):
            if is_kernel_library and not function.func.outs:
                continue
            fallback = LibraryKernel(function.dispatch[0].kernel, None, function.position)
            operator = Operator(function, function.position, is_custom=True, kernels=(fallback,))
            if (first := self._operators.setdefault(function.name, operator)) is not operator:
                # The bodies of all kernels share a header, so this counts even if not selected.
                report.extend([defined_twice(first.function, function)])

    @override
    def definition(self, name: OperatorName) -> Definition:
        return Definition(self._operators[name])

    @override
    def position_of(self, name: OperatorName) -> Position:
        return self._operators[name].position
