"""Reads the kernels of an entry in ExecuTorch's dialect."""

from __future__ import annotations

from collections.abc import Iterator

from codegen.diagnostics import Report, fault
from codegen.model.function import CPU_DISPATCH_KEYS, Dispatch, NativeFunction
from codegen.model.kernels import LibraryKernel
from codegen.readers.document import Document, Node
from codegen.readers.entries import read_kernel_name
from codegen.readers.kernel_keys import KeyReader

_KEYS_OF_A_KERNEL = ("arg_meta", "kernel_name")


def read_kernels(
    document: Document, node: Node, function: NativeFunction, report: Report
) -> Iterator[LibraryKernel]:
    """Yields a kernel for each key under `kernels:`, or else the CPU kernel of `dispatch:`."""
    keys = document.mapping(node, "an entry")
    if "kernels" not in keys:
        rows = {row.dispatch_key: row for row in function.dispatch}
        if row := next((rows[key] for key in CPU_DISPATCH_KEYS if key in rows), None):
            yield LibraryKernel(row.kernel, None, row.position)
        return
    key_reader = KeyReader(document, keys, function.func)
    for item in document.sequence(keys["kernels"], "'kernels'"):
        fields = document.mapping(item, "a kernel")
        for key in fields.keys() - _KEYS_OF_A_KERNEL:
            raise document.unknown_key(key, fields[key], _KEYS_OF_A_KERNEL, "a kernel")
        if "kernel_name" not in fields:
            raise fault("this kernel has no 'kernel_name'", document.at(item))
        name = read_kernel_name(document, fields["kernel_name"])
        meta = fields.get("arg_meta")
        kernel_keys = key_reader.keys(meta, report) if meta and meta.value else [None]
        for kernel_key in kernel_keys:
            yield LibraryKernel(name, kernel_key, document.at(fields["kernel_name"]))


def with_fallback_as_cpu(
    document: Document, node: Node, function: NativeFunction
) -> NativeFunction:
    """Adapts an entry to PyTorch: the kernel without `arg_meta` becomes its CPU kernel.

    If `kernels:` or `dispatch:` gives no such kernel, the entry declares only a schema.
    """
    keys = document.mapping(node, "an entry")
    if function.dispatch or not {"kernels", "dispatch"} & keys.keys():
        return function
    kernels = [
        kernel for kernel in read_kernels(document, node, function, Report()) if not kernel.key
    ]
    rows = tuple(Dispatch("CPU", kernel.name, kernel.position) for kernel in kernels[:1])
    return function._replace(dispatch=rows, manual_kernel_registration=not rows)
