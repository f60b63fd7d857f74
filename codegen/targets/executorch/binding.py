"""Binds an operator to the kernels that its calls need, chosen as ExecuTorch's registry would."""

from collections.abc import Sequence
from typing import NamedTuple

from codegen.cpp import executorch
from codegen.cpp.signatures import kernel_path
from codegen.model.dtypes import KeptDtype
from codegen.model.function import NativeFunction, Operator
from codegen.model.kernels import Call, KernelKey, LibraryKernel
from codegen.model.schema import FunctionSchema
from codegen.model.types import BaseType
from codegen.targets.declarations import KernelDeclaration
from codegen.targets.stack import StackSlot, argument_slots


class Callee(NamedTuple):
    """The kernel that one call goes to."""

    schema: FunctionSchema
    kernel: LibraryKernel


class RegisteredOperator(NamedTuple):
    function: NativeFunction
    kernels: tuple[LibraryKernel, ...]
    dtypes: tuple[KeptDtype, ...]  # The dtypes that its kernels are compiled for.
    # Whether its kernels run code that we cannot inspect, which may call any other kernel.
    is_opaque: bool = False

    @property
    def keeps_all_dtypes(self) -> bool:
        return any(kept.dtype is None for kept in self.dtypes)

    def callees(self) -> list[KernelDeclaration]:
        signature = executorch.signature_of(self.function.func, namespace="")
        context = ("KernelRuntimeContext& context",)
        return [
            KernelDeclaration(kernel_path(k.name), signature, self.function, k.position, context)
            for k in self.kernels
        ]

    def stack(self) -> list[StackSlot]:
        """Describes the stack that the operator's wrapper expects, for `explain`."""
        schema = self.function.func
        if not schema.outs:
            holds = "anything; the wrapper stores the result here"
        elif not schema.returns:
            holds = "anything; the wrapper points it at the first out argument"
        else:
            holds = "the out argument" if len(schema.outs) == 1 else "list of the out arguments"
        slots = argument_slots(schema, lambda base: executorch.supported_type(base).tag)
        return [*slots, StackSlot("(return)", "", holds)]


def kernel_for(kernels: Sequence[LibraryKernel], key: KernelKey) -> LibraryKernel | None:
    """Returns the kernel with this key, or else the kernel without a key, or else None."""
    by_key = {kernel.key: kernel for kernel in kernels}
    return by_key.get(key) or by_key.get(None)


def choose_kernels(
    operator: Operator, calls: Sequence[Call] | None
) -> tuple[list[LibraryKernel], list[KernelKey]]:
    """Returns the kernels to register, and the keys of the calls that no kernel serves."""
    schema, kernels = operator.function.func, operator.kernels
    has_list = len(schema.outs) > 1 or any(
        a.type.is_list_of(BaseType.TENSOR) for a in schema.arguments
    )
    if calls is None or any(call.has_only_dtypes for call in calls):
        return list(kernels), []
    # A call without a stack comes from a selector. Its key includes the first tensor of a tensor
    # list, unlike the key at run time, so it cannot choose a kernel. Keep all the kernels.
    if has_list and any(call.stack is None for call in calls):
        return list(kernels), []
    keys = dict.fromkeys(key for call in calls for key in _possible_keys(call, kernels))
    chosen = {key: kernel_for(kernels, key) for key in keys}
    needed = set(chosen.values())
    return [k for k in kernels if k in needed], [key for key in keys if chosen[key] is None]


def _possible_keys(call: Call, kernels: Sequence[LibraryKernel]) -> list[KernelKey]:
    """Returns the keys that a call may have at run time."""
    if call.stack is not None:
        return [call.key]
    # A key from an old selector lacks the last item, which describes the returned tensor.
    return [k.key for k in kernels if k.key and call.key in (k.key, k.key[:-1])] or [call.key]
