"""The ExecuTorch target: registers kernels with the interpreter."""

from __future__ import annotations

from typing_extensions import override

from codegen.model.schema import OperatorName
from codegen.runtimes import runtime_operators
from codegen.targets.executorch.runtime_headers import RegistrySize, runtime_headers
from codegen.targets.executorch.wrappers import wrapper_files
from codegen.targets.files import SourceFile
from codegen.targets.kernel_libraries.base import KernelLibraryTarget
from codegen.targets.kernel_libraries.binding import RegisteredOperator
from codegen.targets.kernel_libraries.files import kernel_files
from codegen.targets.protocol import Build


class ExecuTorchTarget(KernelLibraryTarget):
    @override
    def check(self, build: Build[RegisteredOperator]) -> None:
        super().check(build)
        if (self.options.shards or 1) > 1 and not self.options.kernel_sources:
            self.report.warning("--shards has no effect: ExecuTorch's build compiles one file")

    @override
    def files(self, build: Build[RegisteredOperator]) -> list[SourceFile]:
        operators = sorted(build.bindings, key=lambda operator: operator.function.name)
        selection = build.selection
        built_in = list(map(OperatorName.split, runtime_operators(self.runtime).overloads))
        prim_ops = list(filter(selection.wants, built_in))
        size = RegistrySize(
            sum(len(each.kernels) for each in operators) + build.provided_kernels,
            len(prim_ops),
            len(built_in),
        )
        return [
            *wrapper_files(operators, self.options),
            *kernel_files(build),
            *runtime_headers(prim_ops, None if selection.selector.include_all_operators else size),
        ]
