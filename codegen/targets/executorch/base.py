"""The base class of the targets that call ExecuTorch's kernels."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from codegen.cpp import executorch
from codegen.cpp.identifiers import KEYWORDS
from codegen.cpp.signatures import unsupported
from codegen.diagnostics import Note, Report, quoted
from codegen.model.capabilities import Capabilities
from codegen.model.dtypes import ScalarType
from codegen.model.function import NativeFunction, Operator
from codegen.model.kernel_sources import KernelSources, SourceSettings, UnitPool
from codegen.model.kernels import Call, LibraryKernel, key_text
from codegen.model.origin import Origin
from codegen.model.schema import FunctionSchema, OperatorName
from codegen.operators.kernel_index import KernelIndex
from codegen.options import Options
from codegen.runtimes import RuntimeOperators, executorch_operators, executorch_release
from codegen.selection.requests import Request
from codegen.targets.declarations import check_declarations
from codegen.targets.executorch import family_flags as flags
from codegen.targets.executorch.binding import RegisteredOperator, choose_kernels
from codegen.targets.executorch.call_checks import stack_mismatches
from codegen.targets.executorch.capabilities import kernel_limits
from codegen.targets.executorch.dtype_choice import DtypeChoice
from codegen.targets.executorch.kernel_files import kept_by_label
from codegen.targets.protocol import Build, CMakeSettings, Mismatch, Reason, Refusal, Target
from codegen.targets.shared_flags import SHARDS
from codegen.targets.source_file import SourceFile
from codegen.targets.user_kernels import UserKernels

_LONGEST_NAME = 99  # ExecuTorch builds an operator's name in a buffer of 100 bytes.
_MOST_KEYS_SHOWN = 8
_SPARE_SHARDS, _SPARES_PER_TARGET = 8, 4
_SELECT_THE_PROGRAM = (
    "its operators are for --target lightweight; for ExecuTorch, select the exported .pte instead"
)


class KernelLibraryTarget(Target[RegisteredOperator]):
    """A target that calls ExecuTorch's kernels. A subclass adds the files that make the calls."""

    cmake_script: Path  # The subclass's own CMake code, which runs after cmake/library.cmake.
    wrong_runtime_hints = {
        Origin.LITE_MODEL: "it needs --target lightweight",
        Origin.EXPORTED_GRAPH: _SELECT_THE_PROGRAM,
        Origin.TRACE: _SELECT_THE_PROGRAM,
    }

    def __init__(self, options: Options, report: Report) -> None:
        self._kernel_files = [
            *options.get(flags.KERNELS),
            *filter(None, options.get(flags.FUNCTIONS_YAML_PATH)),
        ]
        super().__init__(options, report, KernelIndex(options, self._kernel_files, report))
        self._settings = SourceSettings(
            listed=options.sources,
            folders=options.get(flags.KERNEL_SOURCES),
            excluded=options.get(flags.EXCLUDE_SOURCES),
            group_size=options.get(flags.GROUP_SOURCES),
            unit_count=options.get(SHARDS),
            severity=options.model_severity,
            has_prebuilt_kernels=options.get(flags.KERNELS_MAY_BE_LINKED),
        )
        if description := options.get(flags.KERNEL_TARGETS):
            from codegen.kernel_sources.cmake_targets import with_targets

            counts = options.get(flags.TARGET_SHARDS)
            self._settings = with_targets(self._settings, description, counts)
        self._pools: Sequence[UnitPool] = ()
        self._user_kernels = UserKernels(self, self._settings)
        self.dtypes = DtypeChoice(options, report)
        if (backends := options.get(flags.BACKENDS)) is not None:
            self.linked_backends = re.findall(r"[^\s,;]+", " ".join(backends))

    def built_ins(self) -> RuntimeOperators:
        release = executorch_release([*self._kernel_files, *self._settings.folders])
        return executorch_operators(release)

    def bind(
        self, operator: Operator, calls: Sequence[Call] | None
    ) -> RegisteredOperator | Refusal:
        operator = self._user_kernels.checked(operator)
        function = _function_as_declared(operator)
        if function.name.qualified in executorch_operators().overloads:
            return Refusal(Reason.REFUSED, "it is a prim op, which the runtime registers itself")
        if not operator.kernels and function.dispatch:
            return Refusal(Reason.NO_KERNEL, "its 'dispatch' has no CPU or composite kernel")
        if not operator.kernels:
            text = "its entry names no kernel, as in ATen mode (not supported); add 'kernels'"
            return Refusal(Reason.NO_KERNEL, text)
        if problem := _why_not_callable(function.func):
            return Refusal(Reason.REFUSED, problem)
        kernels = self._kernels_for(operator, calls)
        if not kernels:
            text = "none of its kernels serves the dtypes and dim orders of its calls"
            return Refusal(Reason.NO_KERNEL, text, is_reported=True)
        dtypes = self.dtypes.for_calls(function, kernels, calls)
        return RegisteredOperator(function, tuple(kernels), dtypes)

    def complete(self, build: Build[RegisteredOperator]) -> None:
        sources = self._find_sources(build)
        bindings = [self.dtypes.checked_against(binding, sources) for binding in build.bindings]
        build.bindings, build.kernel_sources = bindings, sources
        build.provided.add(sources.self_registered)
        self._pools = sources.pools

    def _find_sources(self, build: Build[RegisteredOperator]) -> KernelSources:
        in_python = frozenset(kernel.position for kernel in build.python_kernels)
        if (index := self._user_kernels.source_index) is None:
            return KernelSources(in_python=in_python)
        from codegen.kernel_sources.needed import WantedKernel  # The scanner is slow to import.
        from codegen.kernel_sources.selecting import select_sources

        wanted = [
            WantedKernel(k.function.name, k.path, (*k.leading, *k.signature.types), k.position)
            for binding in build.bindings
            for k in binding.callees()
            if k.position not in in_python
        ]
        sources = select_sources(wanted, partial(self._lacks_a_kernel, build), index, self.report)
        return sources._replace(in_python=in_python)

    def _lacks_a_kernel(
        self, build: Build[RegisteredOperator], name: OperatorName, is_in_a_target: bool
    ) -> bool:
        """Whether the build needs the operator from a source that registers it itself."""
        selection = build.selection
        # Selecting every operator means those of the kernel files and of the kernel targets.
        is_wanted = selection.wants(name) and bool(is_in_a_target or selection.requests_for(name))
        return self.has_registry and is_wanted and self._is_unknown(build, name)

    def _is_unknown(self, build: Build[RegisteredOperator], name: OperatorName) -> bool:
        """Whether no kernel file has the operator, and neither the runtime nor --provided does."""
        return not (
            name in self.index.overloads(name)
            or name.qualified in executorch_operators().overloads
            or build.provided.position_of(name)
        )

    def _kernels_for(self, operator: Operator, calls: Sequence[Call] | None) -> list[LibraryKernel]:
        """Returns the kernels that the calls need, and reports each call that no kernel serves."""
        kernels, unserved = choose_kernels(operator, calls)
        name = operator.function.name.qualified
        for key in unserved:
            shown = operator.kernels[:_MOST_KEYS_SHOWN]
            keys = [(key_text(kernel.key), kernel.position) for kernel in shown if kernel.key]
            dtype_names = {dtype.value: dtype.name for dtype in ScalarType}
            dtypes = ", ".join(dtype_names.get(meta.dtype, str(meta.dtype)) for meta in key)
            self.report.add(
                self.options.model_severity,
                f"no kernel of {quoted(name)} serves a call with the key {key_text(key)}",
                operator.position,
                f"the call's tensors are {dtypes}; a key lists their dtypes and dim orders",
                *(Note(f"this kernel's key is {text}", position) for text, position in keys),
                "a kernel with 'arg_meta: null' serves every call",
            )
        return kernels

    def mismatches(self, function: NativeFunction, request: Request) -> Iterator[Mismatch]:
        return program_mismatches(function, request)

    def check(self, build: Build[RegisteredOperator]) -> None:
        options, settings = self.options, self._settings
        has_kernels = self._kernel_files or options.custom_ops or settings.targets
        if build.selection.selector.include_all_operators and not has_kernels:
            hint = "pass --kernels or --custom-ops"
            self.report.error(f"--target {options.target} needs a kernel file", None, hint)
        self.dtypes.check_flags(build)
        if settings.is_searching:
            self.dtypes.explain_unpruned(build)
        elif settings.excluded or settings.group_size:
            self.report.error("--exclude-sources and --group-sources need --kernel-sources")
        if (settings.unit_count or 1) > 1 and not settings.folders:
            self.report.warning("--shards has no effect without --kernel-sources")
        check_declarations((k for each in build.bindings for k in each.callees()), self.report)
        for name in build.provided.requested_in(build.selection):
            if (operator := build.provided.operator(name)) and operator.kernels:
                self._kernels_for(operator, build.selection.calls_of(name))

    def capabilities(self, build: Build[RegisteredOperator]) -> Capabilities:
        table = kept_by_label(build, self.dtypes.opaque_operators(build))
        delegates = (
            build.selection.backends if self.linked_backends is None else self.linked_backends
        )
        return (
            super()
            .capabilities(build)
            ._replace(limits=kernel_limits(build, table), delegates=set(delegates))
        )

    def files_read(self) -> list[str]:
        description = filter(None, [self.options.get(flags.KERNEL_TARGETS)])
        return [*super().files_read(), *self._user_kernels.files_read, *description]

    def cmake_settings(
        self, files: Sequence[SourceFile], selected_later: Sequence[str] | None
    ) -> CMakeSettings:
        # Ask for spare, empty shards, so that CMake need not rerun if more sources are needed.
        settings = self._settings
        pinning_flags: list[str | int] = []
        counts = [len(pool.units) for pool in self._pools]
        if settings.folders:
            count = counts.pop(0)
            pinning_flags += [] if settings.unit_count else [SHARDS.name, count + _SPARE_SHARDS]
        if selected_later is not None or not settings.knows_all_sources:
            counts = [len(target.sources) for target in settings.targets]
        if counts:
            pinning_flags += [flags.TARGET_SHARDS.name, *(n + _SPARES_PER_TARGET for n in counts)]
        scripts = [Path(__file__).parent / "cmake" / "library.cmake", self.cmake_script]
        return CMakeSettings(
            wheel="executorch", scripts=scripts, pinning_flags=list(map(str, pinning_flags))
        )


def program_mismatches(function: NativeFunction, request: Request) -> Iterator[Mismatch]:
    """Yields each way in which an ExecuTorch program's calls do not fit the function's schema."""
    for call in request.calls or ():
        if call.stack is not None:
            for text in stack_mismatches(function.func, call.stack):
                yield Mismatch(call.method, text)


def _why_not_callable(schema: FunctionSchema) -> str:
    if problems := unsupported(schema, executorch.parameter_type, executorch.result_type):
        return f"an ExecuTorch kernel cannot {' or '.join(problems)}"
    if not schema.outs and not schema.returns:
        return "ExecuTorch needs a return value or an out argument; add an output, even if unused"
    if not schema.outs and len(schema.returns) != 1:
        return "ExecuTorch supports only one return value; use out arguments for several results"
    if len(schema.name.qualified) > _LONGEST_NAME:
        return f"its name is longer than ExecuTorch's limit of {_LONGEST_NAME} characters"
    return "its namespace is a C++ keyword" if schema.name.namespace in KEYWORDS else ""


def _function_as_declared(operator: Operator) -> NativeFunction:
    """Drops the `?` of each `Tensor(a!)?` that the C++ kernel declares as a plain `Tensor&`."""
    function = operator.function
    for signature in operator.signatures:
        arguments = tuple(
            argument._replace(type=argument.type.required, default=None)
            if argument.is_optional_write and "optional" not in words and "Tensor" in words
            else argument
            for argument, words in zip(function.func.arguments, signature.parameters, strict=True)
        )
        function = function._replace(func=function.func._replace(arguments=arguments))
    return function
