"""Prepares the schema checks and dispatch kernels in the Python module of a stable-ABI library."""

from collections.abc import Sequence
from typing import NamedTuple

from codegen.model.function import NativeFunction
from codegen.model.schema import FunctionSchema
from codegen.runtimes import Release
from codegen.targets.pytorch.devices import (
    may_hide_all_tensors,
    needs_device_check,
    tensor_arguments,
)
from codegen.targets.pytorch.dispatch_table import dispatch_rows, is_only_composite
from codegen.targets.pytorch.python_module.python_names import operator_expression

SPARE_SLOTS = 8  # Extra stack slots for arguments that a later torch adds. See StableBoxing.h.
_CALLED_BY_SUPPORT_CODE = (
    "aten::resize_(Tensor(a!) self, int[] size, *, MemoryFormat? memory_format) -> Tensor(a!)",
    "aten::as_strided_(Tensor(a!) self, int[] size, int[] stride, int? storage_offset) "
    "-> Tensor(a!)",
    "aten::copy_(Tensor(a!) self, Tensor src, bool non_blocking) -> Tensor(a!)",
)


class StableChecks(NamedTuple):
    """What the module checks on import: torch's release, and the called operators' schemas."""

    oldest: Release
    calls: Sequence[FunctionSchema]
    spare_slots: int = SPARE_SLOTS

    @property
    def schemas(self) -> list[str]:
        """The schemas as Python literals. Defaults are omitted: calls pass every argument."""
        texts = list(_CALLED_BY_SUPPORT_CODE)
        for schema in self.calls:
            arguments = tuple(argument._replace(default=None) for argument in schema.arguments)
            texts.append(schema._replace(arguments=arguments).qualified)
        return list(map(repr, texts))


def dispatch_calls(functions: Sequence[NativeFunction]) -> list[str]:
    """Returns the arguments of each call of `_add_kernels`, defined in stable_dispatch.py.j2."""
    by_name, calls = {function.name: function for function in functions}, []
    for function in functions:
        source = by_name[function.derived_from] if function.derived_from else function
        keys = [row.dispatch_key for row in dispatch_rows(source)]
        if is_only_composite(keys) or not tensor_arguments(function.func):
            continue
        options = {
            "checks_devices": needs_device_check(function, source),
            "has_meta_kernel": "Meta" in keys,
            "may_hide_tensors": may_hide_all_tensors(function.func),
        }
        chosen = (f"{name}=True" for name, is_set in options.items() if is_set)
        calls.append(", ".join([operator_expression(function.name), *chosen]))
    return calls
