"""A target that generates nothing. `aten-codegen ops` checks operator names and calls with it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from codegen.diagnostics import Report
from codegen.model.function import NativeFunction, Operator
from codegen.model.kernels import Call
from codegen.operators.schema_index import SchemaIndex
from codegen.options import Options
from codegen.runtimes import RuntimeOperators, executorch_operators, pytorch_operators
from codegen.selection.requests import Request
from codegen.targets.declarations import KernelDeclaration
from codegen.targets.executorch.base import program_mismatches
from codegen.targets.protocol import Build, Mismatch, Target
from codegen.targets.pytorch.lightweight.call_checks import lite_mismatches
from codegen.targets.source_file import SourceFile
from codegen.targets.stack import StackSlot


class _KnownOperator(NamedTuple):
    function: NativeFunction

    def callees(self) -> list[KernelDeclaration]:
        return []

    def stack(self) -> list[StackSlot]:
        return []


class AnyRuntime(Target[_KnownOperator]):
    """Accepts every operator that has a schema, or that libtorch or ExecuTorch registers."""

    def __init__(self, options: Options, report: Report) -> None:
        super().__init__(options, report, SchemaIndex(options, report))

    def built_ins(self) -> RuntimeOperators:
        libtorch = pytorch_operators(self.index.release())
        executorch = executorch_operators()
        return libtorch._replace(
            overloads=libtorch.overloads | executorch.overloads,
            bare_names=libtorch.bare_names | executorch.bare_names,
        )

    def bind(self, operator: Operator, calls: Sequence[Call] | None) -> _KnownOperator:
        return _KnownOperator(operator.function)

    def mismatches(self, function: NativeFunction, request: Request) -> Iterator[Mismatch]:
        yield from lite_mismatches(function, request)
        yield from program_mismatches(function, request)

    def files(self, build: Build[_KnownOperator]) -> list[SourceFile]:
        return []
