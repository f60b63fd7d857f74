"""Picks the kernels that an operator's calls need."""

from __future__ import annotations

from collections.abc import Sequence

from codegen.model.kernels import Call, Kernel, KernelEntry, Key


def choose_kernels(
    entry: KernelEntry, calls: Sequence[Call] | None
) -> tuple[list[Kernel], list[Key]]:
    """The kernels to register, and the keys that no kernel serves."""
    schema = entry.function.func
    has_list = len(schema.outs) > 1 or any(
        a.type.base == "Tensor" and a.type.required.is_list for a in schema.arguments
    )
    # ExecuTorch's scripts put the first tensor of a list into a key, and its runtime does not.
    if calls is None or (has_list and not all(call.is_from_program for call in calls)):
        return list(entry.kernels), []
    chosen: set[Kernel] = set()
    unserved: dict[Key, None] = {}
    for call in calls:
        serving = [kernel for kernel in entry.kernels if _serves(kernel.key, call)]
        serving = serving or [kernel for kernel in entry.kernels if kernel.key is None]
        chosen.update(serving)
        if not serving:
            unserved[call.key] = None
    return [kernel for kernel in entry.kernels if kernel in chosen], list(unserved)


def _serves(key: Key | None, call: Call) -> bool:
    # Older selectors leave out the return slot.
    return key is not None and (
        key == call.key or (not call.is_from_program and key[:-1] == call.key)
    )
