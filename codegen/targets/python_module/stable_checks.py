"""What the Python module does for a library that uses the stable ABI."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from codegen.model.function import IMPLICIT_COMPOSITE, NativeFunction
from codegen.model.schema import FunctionSchema
from codegen.runtimes import Release
from codegen.targets.python_module.names import operator_expression

SPARE_SLOTS = 8  # Of each call, for appended arguments. StableBoxing.h says why.
_CALLED_BY_SUPPORT_CODE = (
    "aten::resize_(Tensor(a!) self, int[] size, *, MemoryFormat? memory_format) -> Tensor(a!)",
    "aten::as_strided_(Tensor(a!) self, int[] size, int[] stride, int? storage_offset) "
    "-> Tensor(a!)",
    "aten::copy_(Tensor(a!) self, Tensor src, bool non_blocking) -> Tensor(a!)",
)


class StableFacts(NamedTuple):
    oldest: Release
    calls: Sequence[FunctionSchema]


class StableChecks(NamedTuple):
    oldest: Release
    schemas: list[str]  # As Python literals.
    spare_slots: int = SPARE_SLOTS


def stable_checks(facts: StableFacts) -> StableChecks:
    """Defaults are left out, because a call passes every argument."""
    texts = (
        schema._replace(arguments=tuple(a._replace(default=None) for a in schema.arguments))
        for schema in facts.calls
    )
    schemas = [*_CALLED_BY_SUPPORT_CODE, *(schema.qualified for schema in texts)]
    return StableChecks(facts.oldest, list(map(repr, schemas)))


def unmarked_writers(functions: Sequence[NativeFunction]) -> list[tuple[str, bool]]:
    """Returns the operators that write with no kernel to tell autograd, and if each has its key."""
    return [
        (operator_expression(function.name), "Autograd" in keys)
        for function in functions
        for keys in [{row.dispatch_key for row in function.dispatch}]
        if any(argument.is_write for argument in function.func.arguments)
        and (keys or function.manual_kernel_registration or function.derived_from)
        and not keys & {IMPLICIT_COMPOSITE, "ADInplaceOrView"}
    ]
