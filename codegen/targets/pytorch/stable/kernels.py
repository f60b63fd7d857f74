"""The kernels of custom operators, in the types of the stable ABI."""

from __future__ import annotations

from typing import NamedTuple

from codegen.cpp import stable
from codegen.cpp.signatures import Signature, kernel_path
from codegen.model.function import Dispatch, NativeFunction, Operator, ParsedSignature
from codegen.model.schema import Argument, FunctionSchema
from codegen.targets.declarations import KernelDeclaration
from codegen.targets.pytorch.custom_kernels import dispatch_rows
from codegen.targets.stack import StackSlot, argument_slots


class StableKernel(NamedTuple):
    """What a dispatch key calls. For a derived out variant, that is the functional kernel."""

    callee: KernelDeclaration
    written: ParsedSignature | None
    is_absolute: bool

    @property
    def source(self) -> str | None:
        """The file that can register it, whether it owns or borrows each argument."""
        return self.written.source if self.written and self.is_absolute else None


class StableOperator(NamedTuple):
    function: NativeFunction
    kernels: dict[str, StableKernel]  # By dispatch key.

    def callees(self) -> list[KernelDeclaration]:
        return [kernel.callee for kernel in self.kernels.values()]

    def stack(self) -> list[StackSlot]:
        return argument_slots(self.function.func, str)


def stable_operator(operator: Operator) -> StableOperator:
    """A kernel written in Python gets its shapes there, where they can stay symbolic."""
    function = operator.autogen_source or operator.function
    rows = [] if operator.function.manual_kernel_registration else dispatch_rows(function)
    kernels = {
        row.dispatch_key: _kernel(function, row, operator)
        for row in rows
        if not (operator.is_in_python and row.dispatch_key == "Meta")
    }
    return StableOperator(operator.function, kernels)


def kernel_signature(schema: FunctionSchema, written: ParsedSignature | None = None) -> Signature:
    """A tensor is a handle, so it goes by value or by either reference, as `written` has it."""
    names = (argument.name for argument in schema.arguments)
    spelled = dict(zip(names, written.parameters if written else (), strict=False))

    def parameter_type(argument: Argument) -> str | None:
        if not argument.type.is_single_tensor:
            return stable.parameter_type(argument)
        is_mutable = argument.is_write and not argument.type.suffixes
        words = spelled.get(argument.name, ("&",) if is_mutable else ("const", "&"))
        return _as_spelled(str(stable.owned_type(argument.type)), words)

    def result_type(result: Argument) -> str | None:
        if written and result.is_write and not result.type.suffixes:
            return _as_spelled(stable.TENSOR, written.result)
        return stable.result_type(result)

    return Signature.of(schema, parameter_type, result_type)


def _as_spelled(type_: str, words: tuple[str, ...]) -> str:
    return f"{'const ' * ('const' in words)}{type_}&" if "&" in words else type_


def _kernel(function: NativeFunction, row: Dispatch, operator: Operator) -> StableKernel:
    written = operator.signature_of(row.kernel, row.file)
    signature = kernel_signature(function.func, written)
    callee = KernelDeclaration(kernel_path(row.kernel), signature, function, row.position)
    return StableKernel(callee, written, row.kernel.startswith("::"))
