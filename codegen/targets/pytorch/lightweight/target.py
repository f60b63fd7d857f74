"""The lightweight target: binds operators to wrappers for the lite interpreter."""

from collections.abc import Iterator, Sequence
from itertools import chain

from codegen.cpp.aten import parameter_type, result_type
from codegen.cpp.identifiers import KEYWORDS, struct_name
from codegen.cpp.literals import comment
from codegen.cpp.signatures import unsupported
from codegen.diagnostics import Note, quoted
from codegen.model.function import CPU_DISPATCH_KEYS, NativeFunction, Operator
from codegen.model.kernels import Call
from codegen.model.origin import Origin
from codegen.model.schema import FunctionSchema
from codegen.runtimes import RuntimeOperators, pytorch_operators
from codegen.selection.requests import Request
from codegen.targets.protocol import Build, CMakeSettings, Mismatch, Reason, Refusal
from codegen.targets.pytorch.aten_kernels import aten_table, call_chain
from codegen.targets.pytorch.base import FOR_EXECUTORCH, PyTorchTarget
from codegen.targets.pytorch.kernel_header import check_custom_kernels, custom_headers
from codegen.targets.pytorch.lightweight.call_checks import lite_mismatches
from codegen.targets.pytorch.lightweight.shards import shard_counts, sharded_files
from codegen.targets.pytorch.lightweight.wrapper import UnboxingWrapper
from codegen.targets.shared_flags import SHARDS
from codegen.targets.source_file import SourceFile

_RESERVED = KEYWORDS | {"Stack"}


class LightweightTarget(PyTorchTarget[UnboxingWrapper]):
    wrong_runtime_hints = {Origin.PROGRAM: FOR_EXECUTORCH}

    def built_ins(self) -> RuntimeOperators:
        return pytorch_operators(self.index.release(), is_mobile=True)

    def bind(self, operator: Operator, calls: Sequence[Call] | None) -> UnboxingWrapper | Refusal:
        operator = self.user_kernels.checked(operator) if operator.is_custom else operator
        function, kernel = operator.function, None
        if operator.is_custom:
            table = aten_table(operator)
            if isinstance(table, Refusal):
                return table
            if problems := _unsupported_by_wrappers(function.func):
                text = f"a wrapper cannot {' or '.join(problems)}; --target dispatcher can"
                return Refusal(Reason.REFUSED, text)
            key = next((key for key in CPU_DISPATCH_KEYS if key in table), None)
            if key is None:
                return Refusal(Reason.NO_KERNEL, "it has no CPU or composite kernel")
            kernel = call_chain(table[key])[-1]
        name, schema = function.func.name, comment(function.func.qualified)
        cpp_name = struct_name(name)
        if name.namespace != "aten":
            cpp_name = f"{name.namespace}_{cpp_name}"
        callee = kernel.address if kernel else f"&at::_ops::{cpp_name}::call"
        return UnboxingWrapper(name, function, cpp_name, name.root, schema, callee, kernel)

    def mismatches(self, function: NativeFunction, request: Request) -> Iterator[Mismatch]:
        return lite_mismatches(function, request)

    def check(self, build: Build[UnboxingWrapper]) -> None:
        check_custom_kernels(self.custom_operators, self.report)
        self._check_names(build.bindings)
        native = [wrapper.function for wrapper in build.bindings if not wrapper.kernel]
        for function in native:
            if function.func.name.namespace != "aten":
                problem = "is not an ATen operator, so it cannot be called through at::_ops"
                hint = "move it to a file that you pass to --custom-ops"
                self.report.error(f"{quoted(function.name)} {problem}", function.position, hint)
        # Schemas repeat their arguments, so check each distinct argument only once.
        arguments = set(chain.from_iterable(function.func.arguments for function in native))
        returns = set(chain.from_iterable(function.func.returns for function in native))
        if all(map(parameter_type, arguments)) and all(map(result_type, returns)):
            return
        for function in native:
            for problem in unsupported(function.func, parameter_type, result_type):
                hint = "give the list a size, as in 'bool[3]'" if "'bool[]'" in problem else ""
                message = f"{quoted(function.name)} cannot {problem} in PyTorch's C++"
                self.report.error(message, function.position, hint)

    def _check_names(self, wrappers: Sequence[UnboxingWrapper]) -> None:
        owners: dict[str, UnboxingWrapper] = {}
        for wrapper in wrappers:
            owner = owners.setdefault(wrapper.name, wrapper)
            if owner is not wrapper:
                both = f"{quoted(wrapper.operator)} and {quoted(owner.operator)}"
                message = f"{both} have the same C++ name, {quoted(wrapper.name)}"
                other = Note(f"{quoted(owner.operator)} is defined here", owner.function.position)
                self.report.error(message, wrapper.function.position, other)
            elif wrapper.name in _RESERVED:
                message = f"the C++ name of {quoted(wrapper.operator)} is reserved"
                self.report.error(f"{message}; add an overload name", wrapper.function.position)

    def files(self, build: Build[UnboxingWrapper]) -> list[SourceFile]:
        counts = shard_counts(self.options.get(SHARDS), build.selection.selector)
        files = sharded_files(build.bindings, counts, self.entry_point)
        if self.options.custom_ops:
            files += custom_headers(self.custom_operators, build.python_kernels)
        return files

    def cmake_settings(
        self, files: Sequence[SourceFile], selected_later: Sequence[str] | None
    ) -> CMakeSettings:
        settings = super().cmake_settings(files, selected_later)
        if self.options.get(SHARDS):
            return settings._replace(has_fixed_outputs=True)
        # CMake needs the file names at configure time. If the selection comes later, use one shard.
        pinning_flags = [] if selected_later is None else [SHARDS.name, "1"]
        return settings._replace(pinning_flags=pinning_flags)


def _unsupported_by_wrappers(schema: FunctionSchema) -> list[str]:
    values = [argument.default.value for argument in schema.arguments if argument.default]
    atoms = (atom for value in values for atom in (value if isinstance(value, tuple) else [value]))
    has_complex = any(isinstance(atom, complex) for atom in atoms)
    problems = unsupported(schema, parameter_type, result_type)
    return [*problems, "have a complex default"] if has_complex else problems
