"""An operator that is bound to the kernels of a kernel library."""

from __future__ import annotations

from typing import NamedTuple

from codegen.cpp import executorch
from codegen.cpp.signatures import kernel_path
from codegen.model.dtypes import KeptDtype
from codegen.model.function import NativeFunction
from codegen.model.kernels import LibraryKernel
from codegen.targets.declarations import KernelDeclaration
from codegen.targets.stack import StackSlot, argument_slots


class RegisteredOperator(NamedTuple):
    """An operator with the kernels that its calls need."""

    function: NativeFunction
    kernels: tuple[LibraryKernel, ...]
    dtypes: tuple[KeptDtype, ...]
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

    def kept_dtypes(self) -> tuple[KeptDtype, ...]:
        return self.dtypes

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
