"""Decides which calls of a custom operator get a device check or a device guard."""

from codegen.model.dispatch_keys import BACKEND_OF
from codegen.model.function import NativeFunction
from codegen.model.schema import Argument, FunctionSchema
from codegen.model.types import TENSOR, BaseType, BoxedType
from codegen.targets.pytorch.dispatch_table import dispatch_rows, is_only_composite


def needs_device_guard(function: NativeFunction, key: str) -> bool:
    """Whether the kernel for `key` must run with its tensors' device as the current device."""
    return function.device_guard and BACKEND_OF.get(key, "CPU") not in ("CPU", "Meta")


def needs_device_check(function: NativeFunction, source: NativeFunction | None) -> bool:
    """Whether a call must check that its tensors are on one device.

    For an `autogen` out variant, the settings come from `source`, the entry it is derived from.
    """
    entry, tensors = source or function, tensor_arguments(function.func)
    if entry.device_check == "NoCheck":
        return False
    if is_only_composite([row.dispatch_key for row in dispatch_rows(entry)]):
        return False  # A composite kernel calls other operators, and they check the devices.
    return len(tensors) > 1 or not all(argument.type.is_single_tensor for argument in tensors)


def tensor_arguments(schema: FunctionSchema) -> list[Argument]:
    """Returns the arguments that may hold tensors, at any depth."""
    return [
        argument
        for argument in schema.arguments
        if argument.type.base is BaseType.TENSOR or isinstance(argument.type.base, BoxedType)
    ]


def may_hide_all_tensors(schema: FunctionSchema) -> bool:
    """Whether a call's only tensors may be in nested containers, which the dispatcher ignores."""
    types = [argument.type for argument in tensor_arguments(schema)]
    are_seen = (t.base is BaseType.TENSOR and t.shape in ("", "?", "[]", "?[]") for t in types)
    return TENSOR not in types and not all(are_seen)
