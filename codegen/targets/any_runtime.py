"""A target that generates nothing. `aten-codegen ops` checks operator names and calls with it."""

from collections.abc import Iterator, Sequence
from typing import Any

from codegen.diagnostics import Report
from codegen.model.function import NativeFunction, Operator
from codegen.model.kernels import Call
from codegen.operators.schema_index import SchemaIndex
from codegen.options import Options
from codegen.runtimes import RuntimeOperators, executorch_operators, pytorch_operators
from codegen.selection.requests import Request
from codegen.targets.executorch.base import program_mismatches
from codegen.targets.protocol import Build, Mismatch, Target
from codegen.targets.pytorch.lightweight.call_checks import lite_mismatches
from codegen.targets.source_file import SourceFile


class AnyRuntime(Target[Any]):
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

    def bind(self, operator: Operator, calls: Sequence[Call] | None) -> Operator:
        return operator  # Without files or `explain`, only its `function` is read.

    def mismatches(self, function: NativeFunction, request: Request) -> Iterator[Mismatch]:
        yield from lite_mismatches(function, request)
        yield from program_mismatches(function, request)

    def files(self, build: Build[Any]) -> list[SourceFile]:
        return []
