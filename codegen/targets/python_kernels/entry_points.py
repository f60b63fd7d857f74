"""Generates PythonKernels.h: the C++ functions through which a runtime calls Python kernels."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from codegen.cpp import aten, executorch, stable
from codegen.cpp.identifiers import cpp_namespace, split_namespace
from codegen.cpp.literals import comment
from codegen.cpp.signatures import Signature, kernel_path
from codegen.lang.kernels import PythonKernel
from codegen.model.function import Dispatch
from codegen.model.schema import FunctionSchema, OperatorName
from codegen.targets.python_kernels.bodies import bodies_header
from codegen.targets.python_kernels.calls import cpp_names, struct_of
from codegen.targets.source_file import SourceFile, support_files

_SUPPORT = ("Support", "Tensors", "Loops", "Math", "Vectors", "Rows", "Threads", "Running")


class _EntryRow(NamedTuple):
    operator: OperatorName
    namespace: str
    schema: str
    declaration: str
    new_tensors: str  # Declares the outputs of a functional operator.
    callee: str
    runtime: str  # An expression for the object that checks the arguments.
    arguments: str
    result: str


def aten_headers(kernels: Sequence[PythonKernel]) -> list[SourceFile]:
    rows = []
    for kernel in kernels:
        for function in kernel.functions():
            signature = aten.signature_of(function.func, const_ref_for_mutable=False)
            for row in function.dispatch:
                computes = str(row.dispatch_key == "CPU").lower()
                runtime = f'ATen{{"{kernel.name.qualified}", /*computes=*/{computes}}}'
                rows.append(_entry(kernel, function.func, row, signature, runtime))
    return _headers(kernels, rows, "KernelSupportATen.h", "KernelOverlap.h")


def executorch_headers(kernels: Sequence[PythonKernel]) -> list[SourceFile]:
    rows = []
    for kernel in kernels:
        function = kernel.functions()[-1]
        schema, on_cpu = function.func, function.dispatch[0]
        runtime = f'ExecuTorch{{context, "{kernel.name.qualified}"}}'
        signature = executorch.signature_of(schema)
        rows.append(_entry(kernel, schema, on_cpu, signature, runtime, executorch.CONTEXT))
    return _headers(kernels, rows, "KernelSupportExecuTorch.h")


def stable_headers(
    kernels: Sequence[PythonKernel], signature_of: Callable[[FunctionSchema], Signature]
) -> list[SourceFile]:
    rows = []
    for kernel in kernels:
        runtime = f'Stable{{"{kernel.name.qualified}"}}'
        for function in kernel.functions():
            schema, on_cpu = function.func, function.dispatch[0]
            signature = signature_of(schema)
            rows.append(_entry(kernel, schema, on_cpu, signature, runtime, tensor=stable.TENSOR))
    return _headers(kernels, rows, "KernelSupportStable.h", "KernelOverlap.h")


def _headers(
    kernels: Sequence[PythonKernel], rows: list[_EntryRow], support: str, *more: str
) -> list[SourceFile]:
    """Returns the headers. Their functions are inline, so an unselected kernel adds no code."""
    name, context = "PythonKernels.h", {"support": support, "entries": rows}
    return [
        bodies_header(kernels),
        SourceFile(name, f"kernels/{name}.j2", context, {"entry_points": rows}),
        *support_files("kernels", *(f"Kernel{name}.h" for name in _SUPPORT), support, *more),
    ]


def _entry(
    kernel: PythonKernel,
    schema: FunctionSchema,
    row: Dispatch,
    signature: Signature,
    runtime: str,
    *leading: str,
    tensor: str = "at::Tensor",
) -> _EntryRow:
    names = cpp_names(kernel)
    outs = [names[leaf.name] for leaf in kernel.declaration.outputs]
    optional = {name for name, type_ in kernel.declaration.tensors.items() if type_.is_optional}
    given_function = f"::aten_codegen::py::{runtime.partition('{')[0]}::given"
    arguments = [f"{given_function}({cpp})" if n in optional else cpp for n, cpp in names.items()]
    several = f"{{{', '.join(outs)}}}" if outs else ""
    namespace, function = split_namespace(kernel_path(row.kernel))
    signature = signature._replace(names=tuple(names[a.name] for a in schema.arguments))
    return _EntryRow(
        operator=schema.name,
        namespace=namespace,
        schema=comment(schema.qualified),
        declaration=signature.declaration(function, *leading),
        new_tensors=f"{tensor} {', '.join(outs)}" if outs and not schema.outs else "",
        callee=f"::{cpp_namespace(kernel.name.namespace)}::python_kernels::{struct_of(kernel)}::call",
        runtime=runtime,
        arguments=", ".join(arguments),
        result=outs[0] if len(outs) == 1 else several,
    )
