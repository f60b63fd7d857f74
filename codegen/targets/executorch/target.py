"""The ExecuTorch target: binds operators to the kernels of kernel libraries."""

from __future__ import annotations

from collections.abc import Sequence

from typing_extensions import override

from codegen.cpp import executorch
from codegen.cpp.names import KEYWORDS
from codegen.cpp.signatures import unsupported
from codegen.diagnostics import Note, quoted
from codegen.model.function import AtenRole, Operator
from codegen.model.kernels import Call, KernelKey, key_text
from codegen.model.schema import FunctionSchema, OperatorName
from codegen.runtimes import Runtime, runtime_operators
from codegen.targets.declarations import check_declarations
from codegen.targets.executorch.binding import RegisteredOperator
from codegen.targets.executorch.dtypes import needed_dtypes
from codegen.targets.executorch.kernel_choice import choose_kernels
from codegen.targets.executorch.selective_headers import selective_headers
from codegen.targets.executorch.wrappers import wrapper_files
from codegen.targets.files import SourceFile
from codegen.targets.protocol import Build, Reason, Refusal, Target

_LONGEST_NAME = 99
_MOST_KEYS_SHOWN = 8


class ExecuTorchTarget(Target[RegisteredOperator]):
    runtime = Runtime.EXECUTORCH
    aten_role = AtenRole.LENDS_SCHEMAS

    @override
    def bind(
        self, operator: Operator, calls: Sequence[Call] | None
    ) -> RegisteredOperator | Refusal:
        function = operator.function
        if function.name.qualified in runtime_operators(self.runtime).overloads:
            return Refusal(Reason.REFUSED, "it is a prim op, which the runtime registers itself")
        if not operator.kernels and function.dispatch:
            return Refusal(Reason.NO_KERNEL, "its 'dispatch' has no CPU or composite kernel")
        if not operator.kernels:
            text = "its entry has no 'kernels', as in ATen mode, which is not supported"
            return Refusal(Reason.NO_KERNEL, text)
        if problem := _why_not(function.func):
            return Refusal(Reason.REFUSED, problem)
        kernels, unserved = choose_kernels(operator, calls)
        for key in unserved:
            self._report_unserved(operator, key)
        if not kernels:
            text = "none serves the dtypes and dim orders of its calls"
            return Refusal(Reason.NO_KERNEL, text, is_reported=True)
        return RegisteredOperator(function, tuple(kernels), needed_dtypes(function.func, calls))

    def _report_unserved(self, operator: Operator, key: KernelKey) -> None:
        name, shown = operator.function.name.qualified, operator.kernels[:_MOST_KEYS_SHOWN]
        self.report.add(
            self.options.unsupported_severity,
            f"no kernel of {quoted(name)} serves a call with the key {key_text(key)}",
            operator.position,
            *(Note(f"this serves {key_text(k.key)}", k.position) for k in shown if k.key),
            "a kernel with 'arg_meta: null' serves every call",
        )

    @override
    def check(self, build: Build[RegisteredOperator]) -> None:
        options = self.options
        has_library = options.kernels or options.custom_ops
        if build.selection.selector.include_all_operators and not has_library:
            hint = "pass --kernels or --custom-ops"
            self.report.error("--target executorch needs a kernel file", None, hint)
        if (options.shards or 1) > 1:
            self.report.warning("--shards has no effect: ExecuTorch's build compiles one file")
        check_declarations((k for each in build.bindings for k in each.callees()), self.report)

    @override
    def files(self, build: Build[RegisteredOperator]) -> list[SourceFile]:
        operators = sorted(build.bindings, key=lambda operator: operator.function.name)
        files = wrapper_files(operators, self.options, bool(build.python_kernels))
        if build.python_kernels:
            from codegen.targets.python_kernels.entry_points import executorch_headers

            files += executorch_headers(build.python_kernels)
        built_in = runtime_operators(self.runtime).overloads
        prim_ops = [name for name in built_in if build.selection.wants(OperatorName.split(name))]
        if build.selection.selector.include_all_operators:
            return files + selective_headers(None, prim_ops, None)
        dtypes = {operator.function.name: operator.dtypes for operator in operators}
        slots = sum(len(operator.kernels) for operator in operators) + len(built_in)
        return files + selective_headers(dtypes, prim_ops, slots)


def _why_not(schema: FunctionSchema) -> str:
    """Returns why ExecuTorch cannot call an operator, or nothing if it can."""
    if problems := unsupported(schema, executorch.parameter_type, executorch.result_type):
        return f"an ExecuTorch kernel cannot {' or '.join(problems)}"
    if not schema.outs and len(schema.returns) != 1:
        return "without out arguments it must return exactly one value, for its one return slot"
    if len(schema.name.qualified) > _LONGEST_NAME:
        return f"the runtime looks up names of at most {_LONGEST_NAME} characters"
    return "its namespace is a C++ keyword" if schema.name.namespace in KEYWORDS else ""
