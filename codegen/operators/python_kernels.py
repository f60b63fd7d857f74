"""Kernels written in Python, as an operator source."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from typing_extensions import override

from codegen.diagnostics import Position, Report
from codegen.lang.kernels import PythonKernel
from codegen.lang.operators import functions_of
from codegen.model.function import Operator
from codegen.model.kernels import LibraryKernel
from codegen.model.schema import OperatorName
from codegen.operators.source import Definition, OperatorSource, defined_twice, overloads_among


class PythonKernels(OperatorSource):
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
        for function in (f for kernel in kernels for f in functions_of(kernel, known_tags)):
            if is_kernel_library and not function.func.outs:
                continue
            fallback = LibraryKernel(function.dispatch[0].kernel, None, function.position)
            operator = Operator(function, function.position, is_custom=True, kernels=(fallback,))
            if (first := self._operators.setdefault(function.name, operator)) is not operator:
                # The bodies of all kernels share a header, so this counts even if not selected.
                report.extend([defined_twice(first.function, function)])

    @override
    def namespaces(self) -> set[str]:
        return {name.namespace for name in self._operators}

    @override
    def bare_names(self) -> set[str]:
        return {name.bare for name in self._operators}

    @override
    def names(self, near: Iterable[OperatorName] | None) -> list[OperatorName]:
        return overloads_among(self._operators, near)

    @override
    def definition(self, name: OperatorName) -> Definition:
        return Definition(self._operators[name])

    @override
    def position_of(self, name: OperatorName) -> Position:
        return self._operators[name].position
