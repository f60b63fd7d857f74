"""Builds the signatures of custom kernels in the C++ types of the stable ABI."""

from typing import NamedTuple

from codegen.cpp import stable
from codegen.cpp.signatures import Signature
from codegen.model.function import NativeFunction, Operator, ParsedSignature
from codegen.model.schema import Argument, FunctionSchema
from codegen.targets.declarations import KernelDeclaration
from codegen.targets.pytorch.dispatch_table import DispatchTable, dispatch_table
from codegen.targets.stack import StackSlot, argument_slots


class StableOperator(NamedTuple):
    """The stable target's record of a custom operator to register, or an ATen operator to call."""

    function: NativeFunction
    is_custom: bool
    kernels: DispatchTable

    def callees(self) -> list[KernelDeclaration]:
        return [kernel.declaration for kernel in self.kernels.values()]

    def stack(self) -> list[StackSlot]:
        return argument_slots(self.function.func, str)


def stable_operator(operator: Operator) -> StableOperator:
    if not operator.is_custom or operator.function.manual_kernel_registration:
        return StableOperator(operator.function, operator.is_custom, {})
    table = dispatch_table(operator, lambda entry, _, parsed: kernel_signature(entry.func, parsed))
    if operator.is_in_python:
        # The stable ABI has no symbolic sizes, so Python registers a fake implementation instead.
        table.pop("Meta", None)
    return StableOperator(operator.function, True, table)


def kernel_signature(schema: FunctionSchema, parsed: ParsedSignature | None = None) -> Signature:
    """Returns a kernel's signature. Tensors go by value or by reference, as in the user's C++."""
    names = (argument.name for argument in schema.arguments)
    words_of = dict(zip(names, parsed.parameters if parsed else (), strict=False))

    def parameter_type(argument: Argument) -> str | None:
        if not argument.type.is_single_tensor:
            return stable.parameter_type(argument)
        is_mutable = argument.is_write and not argument.type.suffixes
        words = words_of.get(argument.name, ("&",) if is_mutable else ("const", "&"))
        return _passed_like(str(stable.owned_type(argument.type)), words)

    def result_type(result: Argument) -> str | None:
        if parsed and result.is_write and not result.type.suffixes:
            return _passed_like(stable.TENSOR, parsed.result)
        return stable.result_type(result)

    return Signature.of(schema, parameter_type, result_type)


def _passed_like(type_: str, words: tuple[str, ...]) -> str:
    """Returns `type_` as a value, reference or const reference, as in the C++ tokens `words`."""
    if "&" not in words:
        return type_
    return f"const {type_}&" if "const" in words else f"{type_}&"
