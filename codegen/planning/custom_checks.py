"""Finds what would keep a custom operator's code from compiling, or from being called."""

from __future__ import annotations

from codegen.diagnostics import Report, closest, quoted
from codegen.model.dispatch_keys import DISPATCH_KEYS
from codegen.model.function import CPU_DISPATCH_KEYS, NativeFunction, Operator
from codegen.model.types import BaseType
from codegen.operators.index import OperatorIndex


def check_custom_operator(
    operator: Operator, index: OperatorIndex, registers_every_key: bool, report: Report
) -> None:
    function = operator.function
    has_cpu_kernel = any(row.dispatch_key in CPU_DISPATCH_KEYS for row in function.dispatch)
    for row in function.dispatch:
        if row.dispatch_key == "Named" and registers_every_key and index.lacks_named_tensors():
            report.error("this release of PyTorch has no dispatch key 'Named'", row.position)
        if row.dispatch_key in DISPATCH_KEYS:
            continue
        message = f"unknown dispatch key {quoted(row.dispatch_key)}"
        # One that resembles none may be of a later PyTorch.
        if similar := closest(row.dispatch_key, DISPATCH_KEYS, cutoff=0.75):
            is_harmless = has_cpu_kernel and not registers_every_key
            hint = f"did you mean {quoted(similar[0])}?"
            report.add("warning" if is_harmless else "error", message, row.position, hint)
        elif registers_every_key:
            report.warning(message, row.position, "an out-of-tree device uses 'PrivateUse1'")
    items = (*function.func.arguments, *function.func.returns)
    if any(item.type.base is BaseType.DIMNAME for item in items) and index.lacks_named_tensors():
        message = "this release of PyTorch has no named tensors, and so no 'Dimname'"
        report.error(message, function.position, "take a 'str'")


def refuse_named_files(function: NativeFunction, report: Report) -> None:
    """For a run without sources, which cannot see whether the linker will find that function."""
    for row in function.dispatch:
        if row.file:
            hint = f'pass it with --sources, or write only "{row.kernel}"'
            report.error(f"no source is named {quoted(row.file)}", row.position, hint)
