"""Picks the kernels that an operator's calls need."""

from __future__ import annotations

from collections.abc import Sequence

from codegen.model.function import Operator
from codegen.model.kernels import Call, KernelKey, LibraryKernel
from codegen.model.types import BaseType


def choose_kernels(
    operator: Operator, calls: Sequence[Call] | None
) -> tuple[list[LibraryKernel], list[KernelKey]]:
    """Returns the kernels to register, and the keys that no kernel serves."""
    schema = operator.function.func
    has_list = len(schema.outs) > 1 or any(
        a.type.is_list_of(BaseType.TENSOR) for a in schema.arguments
    )
    if calls is None or any(call.has_only_dtypes for call in calls):
        return list(operator.kernels), []
    # ExecuTorch's scripts put the first tensor of a list into a key, and its runtime does not.
    if has_list and any(call.stack is None for call in calls):
        return list(operator.kernels), []
    chosen: set[LibraryKernel] = set()
    unserved: dict[KernelKey, None] = {}
    for call in calls:
        serving = [kernel for kernel in operator.kernels if _serves(kernel.key, call)]
        serving = serving or [kernel for kernel in operator.kernels if kernel.key is None]
        chosen.update(serving)
        if not serving:
            unserved[call.key] = None
    return [kernel for kernel in operator.kernels if kernel in chosen], list(unserved)


def _serves(key: KernelKey | None, call: Call) -> bool:
    # Older selectors leave out the return slot.
    return key is not None and (key == call.key or (call.stack is None and key[:-1] == call.key))
