"""The parts of a custom operator's dispatch table that `python_module/` reads."""

from codegen.targets.pytorch.devices import (
    may_hide_all_tensors,
    needs_device_check,
    tensor_arguments,
)
from codegen.targets.pytorch.dispatch_table import dispatch_rows, is_only_composite

__all__ = [
    "dispatch_rows",
    "is_only_composite",
    "may_hide_all_tensors",
    "needs_device_check",
    "tensor_arguments",
]
