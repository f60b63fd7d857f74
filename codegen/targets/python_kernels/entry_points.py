"""Decides what PythonKernels.h holds: the functions by which one runtime calls the bodies."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from codegen.cpp import aten, executorch
from codegen.cpp.literals import comment
from codegen.cpp.names import split_namespace
from codegen.cpp.signatures import Signature, kernel_path
from codegen.lang.kernels import PythonKernel
from codegen.lang.operators import functions_of
from codegen.model.function import Dispatch
from codegen.model.schema import FunctionSchema, OperatorName
from codegen.targets.files import SourceFile, support_files
from codegen.targets.python_kernels.bodies import bodies_header, cpp_names, struct_of


class _EntryRow(NamedTuple):
    operator: OperatorName
    namespace: str
    schema: str
    declaration: str
    new_tensors: list[str]
    callee: str
    runtime: str  # An expression for the object that checks the arguments.
    arguments: str
    result: str


def aten_headers(kernels: Sequence[PythonKernel]) -> list[SourceFile]:
    rows = []
    for kernel in kernels:
        for function in functions_of(kernel):
            signature = aten.signature_of(function.func, const_ref_for_mutable=False)
            for row in function.dispatch:
                computes = str(row.dispatch_key == "CPU").lower()
                runtime = f'ATen{{"{kernel.name.qualified}", /*computes=*/{computes}}}'
                rows.append(_entry(kernel, function.func, row, signature, runtime))
    return _headers(kernels, rows, "KernelSupportATen.h")


def executorch_headers(kernels: Sequence[PythonKernel]) -> list[SourceFile]:
    rows = []
    for kernel in kernels:
        _, out_variant = functions_of(kernel)
        schema, on_cpu = out_variant.func, out_variant.dispatch[0]
        runtime = f'ExecuTorch{{context, "{kernel.name.qualified}"}}'
        signature = executorch.signature_of(schema)
        rows.append(_entry(kernel, schema, on_cpu, signature, runtime, executorch.CONTEXT))
    return _headers(kernels, rows, "KernelSupportExecuTorch.h")


def _headers(
    kernels: Sequence[PythonKernel], rows: list[_EntryRow], support: str
) -> list[SourceFile]:
    """Returns the files. All is inline, so a kernel that is not selected costs nothing."""
    name, context = "PythonKernels.h", {"support": support, "entries": rows}
    return [
        bodies_header(kernels),
        SourceFile(name, f"kernels/{name}.j2", context, {"entry_points": rows}),
        *support_files("kernels", "KernelSupport.h", support),
    ]


def _entry(
    kernel: PythonKernel,
    schema: FunctionSchema,
    row: Dispatch,
    signature: Signature,
    runtime: str,
    *leading: str,
) -> _EntryRow:
    names = cpp_names(kernel)
    outs = [names[leaf.name] for leaf in kernel.outputs]
    namespace, function = split_namespace(kernel_path(row.kernel))
    signature = signature._replace(names=tuple(names[a.name] for a in schema.arguments))
    return _EntryRow(
        operator=schema.name,
        namespace=namespace,
        schema=comment(schema.qualified),
        declaration=signature.declaration(function, *leading),
        new_tensors=[] if schema.outs else outs,
        callee=f"::{kernel.name.namespace}::python_kernels::{struct_of(kernel)}::call",
        runtime=runtime,
        arguments=", ".join(names.values()),
        result=outs[0] if len(outs) == 1 else f"{{{', '.join(outs)}}}",
    )
