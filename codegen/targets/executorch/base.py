"""Binds operators to the kernels of kernel libraries."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from typing_extensions import override

from codegen.cpp import executorch
from codegen.cpp.identifiers import KEYWORDS
from codegen.cpp.signatures import unsupported
from codegen.diagnostics import Note, Report, did_you_mean, listed, quoted
from codegen.model.dtypes import KeptDtype, ScalarType
from codegen.model.function import AtenRole, NativeFunction, Operator
from codegen.model.kernel_sources import KernelSources
from codegen.model.kernels import Call, KernelKey, key_text
from codegen.model.origin import Origin
from codegen.model.schema import FunctionSchema, OperatorName
from codegen.options import Options
from codegen.runtimes import Release, Runtime, executorch_release, runtime_operators
from codegen.selection.dtype_requests import (
    FLAG,
    NARROW_FLAG,
    read_dtype_requests,
    read_operator_patterns,
)
from codegen.selection.requests import Request
from codegen.targets.declarations import check_declarations
from codegen.targets.executorch.kernel_libraries.binding import RegisteredOperator
from codegen.targets.executorch.kernel_libraries.call_checks import stack_mismatches
from codegen.targets.executorch.kernel_libraries.dtypes import kept_dtypes
from codegen.targets.executorch.kernel_libraries.kernel_choice import choose_kernels
from codegen.targets.executorch.kernel_libraries.known_kernels import habits_of, why_not_swept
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
        self._narrowed = read_operator_patterns(options.narrow_dtypes, report)
        self._not_narrowed: dict[OperatorName, str] = {}  # Each with the reason.

    @override
    def release(self) -> Release | None:
        return executorch_release([*self.options.kernels, *self.options.kernel_sources])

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
    def with_sources(
        self, binding: RegisteredOperator, sources: KernelSources
    ) -> RegisteredOperator:
        """Gives all dtypes back to a kernel of which nothing shows that the rules hold."""
        name = binding.function.name
        kernels = [k for k in binding.kernels if k.position not in sources.in_python]
        code = sources.of_operator.get(name)
        reason = why_not_swept(name, kernels, code)
        if not reason or self._is_narrowed(name):
            return binding
        binding = binding._replace(is_opaque=code is None or code.calls_unknown_code)
        if binding.keeps_all_dtypes:
            return binding
        self._not_narrowed[name] = reason
        return binding._replace(dtypes=(KeptDtype(None, reason),))

    def _is_narrowed(self, name: OperatorName) -> bool:
        return any(pattern.covers(name) for pattern in self._narrowed)

    def opaque_operators(self, build: Build[RegisteredOperator]) -> list[OperatorName]:
        """Returns those whose code may call any kernel with any dtype."""
        provided = [name for name in build.provided.selected if not self._is_narrowed(name)]
        return [*(each.function.name for each in build.bindings if each.is_opaque), *provided]

    @override
    def check_provided(self, operator: Operator, calls: Sequence[Call] | None) -> None:
        for key in choose_kernels(operator, calls)[1] if operator.kernels else ():
            self._report_unserved(operator, key)

    def _report_unserved(self, operator: Operator, key: KernelKey) -> None:
        name, shown = operator.function.name.qualified, operator.kernels[:_MOST_KEYS_SHOWN]
        dtype_names = {dtype.value: dtype.name for dtype in ScalarType}
        dtypes = ", ".join(dtype_names.get(meta.dtype, str(meta.dtype)) for meta in key)
        self.report.add(
            self.options.model_severity,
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
        for pattern in self._narrowed:
            if pattern.operator and not any(
                map(pattern.covers, [*names, *build.provided.selected])
            ):
                hint = did_you_mean(pattern.text, {name.qualified for name in names})
                message = f"{quoted(pattern.text)} is not in this build"
                self.report.add(options.unsupported_severity, message, NARROW_FLAG, hint)
        if options.kernel_sources:
            self._note_kept_dtypes(build)
        elif options.exclude_sources or options.group_sources:
            self.report.error("--exclude-sources and --group-sources need --kernel-sources")
        check_declarations((k for each in build.bindings for k in each.callees()), self.report)

    def _note_kept_dtypes(self, build: Build[RegisteredOperator]) -> None:
        """Says why the binary is larger than it might be."""
        opaque = [name.qualified for name in self.opaque_operators(build)]
        if opaque and (self._not_narrowed or not all(b.keeps_all_dtypes for b in build.bindings)):
            message = f"all dtypes stay: the code of {listed(opaque)} may call any kernel"
            self.report.add("note", message, None, "if it calls none, name it in --narrow-dtypes")
        elif self._not_narrowed:
            self.report.add(
                "note",
                f"all dtypes stay in {listed(name.qualified for name in self._not_narrowed)}",
                None,
                next(iter(self._not_narrowed.values())),
                "if their kernels switch only on their calls' dtypes, name them in --narrow-dtypes",
            )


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
    for written in operator.signatures:
        arguments = tuple(
            argument._replace(type=argument.type.required, default=None)
            if argument.is_optional_write and "optional" not in words and "Tensor" in words
            else argument
            for argument, words in zip(function.func.arguments, written.parameters, strict=True)
        )
        function = function._replace(func=function.func._replace(arguments=arguments))
    return function
