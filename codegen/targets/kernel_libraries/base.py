"""Binds operators to the kernels of kernel libraries."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from typing_extensions import override

from codegen.cpp import executorch
from codegen.cpp.names import KEYWORDS
from codegen.cpp.signatures import unsupported
from codegen.diagnostics import Note, Report, did_you_mean, quoted
from codegen.model.dtypes import ScalarType
from codegen.model.function import AtenRole, NativeFunction, Operator
from codegen.model.kernels import Call, KernelKey, key_text
from codegen.model.schema import FunctionSchema
from codegen.options import Options
from codegen.runtimes import Runtime, runtime_operators
from codegen.selection.dtype_requests import FLAG, read_dtype_requests
from codegen.selection.requests import Origin, Request
from codegen.targets.declarations import check_declarations
from codegen.targets.kernel_libraries.binding import RegisteredOperator
from codegen.targets.kernel_libraries.call_checks import stack_mismatches
from codegen.targets.kernel_libraries.dtypes import kept_dtypes
from codegen.targets.kernel_libraries.kernel_choice import choose_kernels
from codegen.targets.kernel_libraries.kernel_habits import habits_of
from codegen.targets.protocol import Build, Mismatch, Reason, Refusal, Target

_LONGEST_NAME = 99
_MOST_KEYS_SHOWN = 8
_SELECT_THE_PROGRAM = (
    "its names suit --target lightweight; ExecuTorch calls out variants, so select the .pte"
)


class KernelLibraryTarget(Target[RegisteredOperator]):
    """A target that calls ExecuTorch's kernels. A subclass adds the files that make the calls."""

    runtime = Runtime.EXECUTORCH
    aten_role = AtenRole.LENDS_SCHEMAS
    foreign_inputs = {
        Origin.LITE_MODEL: "it needs --target lightweight",
        Origin.EXPORTED_GRAPH: _SELECT_THE_PROGRAM,
        Origin.TRACE: _SELECT_THE_PROGRAM,
    }

    def __init__(self, options: Options, report: Report) -> None:
        self.options = options
        self.report = report
        self._dtype_requests = read_dtype_requests(options.keep_dtypes, report)

    @override
    def bind(
        self, operator: Operator, calls: Sequence[Call] | None
    ) -> RegisteredOperator | Refusal:
        function = _as_kernels_take_it(operator)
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
        habits = habits_of(function.name, kernels)
        dtypes = kept_dtypes(function.func, calls, habits, self._dtype_requests)
        return RegisteredOperator(function, tuple(kernels), dtypes)

    @override
    def check_provided(self, operator: Operator, calls: Sequence[Call] | None) -> None:
        for key in choose_kernels(operator, calls)[1] if operator.kernels else ():
            self._report_unserved(operator, key)

    def _report_unserved(self, operator: Operator, key: KernelKey) -> None:
        name, shown = operator.function.name.qualified, operator.kernels[:_MOST_KEYS_SHOWN]
        dtype_names = {dtype.value: dtype.name for dtype in ScalarType}
        dtypes = ", ".join(dtype_names.get(meta.dtype, str(meta.dtype)) for meta in key)
        self.report.add(
            self.options.unsupported_severity,
            f"no kernel of {quoted(name)} serves a call with the key {key_text(key)}",
            operator.position,
            f"the call's tensors are {dtypes}; in a key, each has its dim order after it",
            *(Note(f"this serves {key_text(k.key)}", k.position) for k in shown if k.key),
            "a kernel with 'arg_meta: null' serves every call",
        )

    @override
    def mismatches(self, function: NativeFunction, request: Request) -> Iterator[Mismatch]:
        for call in request.calls or ():
            for text in (
                stack_mismatches(function.func, call.stack) if call.stack is not None else ()
            ):
                yield Mismatch(call.method, text)

    @override
    def check(self, build: Build[RegisteredOperator]) -> None:
        options = self.options
        has_library = options.kernels or options.custom_ops
        if build.selection.selector.include_all_operators and not has_library:
            hint = "pass --kernels or --custom-ops"
            self.report.error(f"--target {options.target} needs a kernel file", None, hint)
        names = [binding.function.name for binding in build.bindings]
        for request in self._dtype_requests:
            if request.operator and not any(map(request.covers, names)):
                hint = did_you_mean(request.operator.qualified, {name.qualified for name in names})
                message = f"{quoted(request.operator.qualified)} is not in this build"
                self.report.add(options.unsupported_severity, message, FLAG, hint)
        check_declarations((k for each in build.bindings for k in each.callees()), self.report)


def _why_not(schema: FunctionSchema) -> str:
    """Returns why ExecuTorch cannot call an operator, or nothing if it can."""
    if problems := unsupported(schema, executorch.parameter_type, executorch.result_type):
        return f"an ExecuTorch kernel cannot {' or '.join(problems)}"
    if not schema.outs and not schema.returns:
        return "ExecuTorch calls no operator without a result; add an output, even a small one"
    if not schema.outs and len(schema.returns) != 1:
        return "without out arguments it must return exactly one value, for its one return slot"
    if len(schema.name.qualified) > _LONGEST_NAME:
        return f"the runtime looks up names of at most {_LONGEST_NAME} characters"
    return "its namespace is a C++ keyword" if schema.name.namespace in KEYWORDS else ""


def _as_kernels_take_it(operator: Operator) -> NativeFunction:
    """ExecuTorch's generator declares `Tensor(a!)?` as `Tensor&`, which then cannot be None."""
    function = operator.function
    for written in operator.written:
        arguments = tuple(
            argument._replace(type=argument.type.required, default=None)
            if argument.is_optional_write and "optional" not in words and "Tensor" in words
            else argument
            for argument, words in zip(function.func.arguments, written.parameters, strict=True)
        )
        function = function._replace(func=function.func._replace(arguments=arguments))
    return function
