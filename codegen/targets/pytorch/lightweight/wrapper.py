"""The lightweight target's record of how it generates one operator."""

from typing import NamedTuple

from codegen.cpp.aten import signature_of
from codegen.model.function import NativeFunction
from codegen.model.schema import OperatorName
from codegen.targets.declarations import KernelDeclaration
from codegen.targets.stack import StackSlot, ivalue_slots


class UnboxingWrapper(NamedTuple):
    """A function in `at::unboxing` that calls one operator. The templates read its fields."""

    operator: OperatorName
    function: NativeFunction
    name: str
    root: str  # The operator's root name, which picks its header and its shard.
    schema: str  # Escaped for a C++ comment.
    callee: str  # The address of the function that it calls, in C++.
    kernel: KernelDeclaration | None  # Only for a custom operator.

    def callees(self) -> list[KernelDeclaration]:
        if self.kernel:
            return [self.kernel]
        function = self.function
        signature = signature_of(function.func, function.use_const_ref_for_mutable_tensors)
        if function.structured or function.structured_delegate:
            # torchgen declares a structured operator's `Tensor[]` with another C++ type.
            lists = {"at::TensorList": "const at::ITensorListRef&"}
            signature = signature._replace(types=tuple(lists.get(t, t) for t in signature.types))
        path = f"at::_ops::{self.name}::call"
        return [KernelDeclaration(path, signature, function, function.position)]

    def stack(self) -> list[StackSlot]:
        return ivalue_slots(self.function.func)
