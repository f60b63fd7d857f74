"""Generates CustomOpsNativeFunctions.h, which declares the kernels of custom operators."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from codegen.cpp.literals import comment
from codegen.diagnostics import Report
from codegen.model.function import Operator
from codegen.model.schema import OperatorName
from codegen.targets.declarations import KernelDeclaration, check_declarations
from codegen.targets.protocol import Refusal
from codegen.targets.pytorch.aten_kernels import (
    MUTABLE_OPTIONAL,
    aten_table,
    call_chain,
    registering_source,
)
from codegen.targets.pytorch.dispatch_table import CustomKernel
from codegen.targets.source_file import SourceFile, by_namespace, rows_in, support_files

if TYPE_CHECKING:
    from codegen.lang.kernels import PythonKernel

HEADER = "CustomOpsNativeFunctions.h"


class HeaderRow(NamedTuple):
    """The declaration of a user's kernel, or a generated inline function that calls the kernel."""

    operator: OperatorName
    schema: str
    declaration: str
    is_hidden: bool = False  # Hidden visibility: the kernel must be defined in this library.
    copies: tuple[str, ...] = ()  # Const parameters that are copied, to be passed as non-const.
    result: str = ""  # The expression that an inline function returns.


def declaration_row(kernel: CustomKernel) -> HeaderRow:
    """Returns the row that declares a user's kernel, here or in the stable target's header."""
    may_be_in_another_library = kernel.row.kernel.startswith("::") and not kernel.source
    return _row(kernel.declaration)._replace(is_hidden=not may_be_in_another_library)


def check_custom_kernels(operators: Sequence[Operator], report: Report) -> None:
    check_declarations((each for k in _kernels(operators) for each in call_chain(k)), report)


def custom_headers(
    operators: Sequence[Operator],
    python_kernels: Sequence[PythonKernel],
    includes_sources: bool = False,
) -> list[SourceFile]:
    """Returns the header and its support files. Unselected operators are declared too."""
    declared, generated = [], []
    for kernel in _kernels(operators):
        if not (includes_sources and registering_source(kernel)):
            declared.append((kernel.declaration.path, declaration_row(kernel)))
        for inner, outer in pairwise(call_chain(kernel)):
            generated.append((outer.path, _generated_row(outer, inner)))
    groups = {"declarations": by_namespace(declared), "out_variants": by_namespace(generated)}
    declarations = "".join(row.declaration for _, row in declared)
    context = {
        "user_kernels": groups["declarations"],
        "inline_functions": groups["out_variants"],
        "has_python_kernels": bool(python_kernels),
        "uses_list": "c10::List" in declarations,
        "uses_ivalue": any(word in declarations for word in ("IValue", "at::Generator>")),
    }
    macros = {macro: rows_in(namespaces) for macro, namespaces in groups.items()}
    files = [SourceFile(HEADER, f"custom/{HEADER}.j2", context, macros)]
    files += support_files("custom", "CustomOpsOutVariants.h")
    if python_kernels:
        from codegen.targets.python_kernels.entry_points import aten_headers

        files += aten_headers(python_kernels)
    return files


def _kernels(operators: Sequence[Operator]) -> list[CustomKernel]:
    tables = [t for t in map(aten_table, operators) if not isinstance(t, Refusal)]
    return [kernel for table in tables for kernel in table.values()]


def _row(callee: KernelDeclaration) -> HeaderRow:
    function = callee.function
    return HeaderRow(
        function.name, comment(str(function)), callee.signature.declaration(callee.name)
    )


def _generated_row(outer: KernelDeclaration, inner: KernelDeclaration) -> HeaderRow:
    names, count = outer.signature.names, len(inner.signature.names)
    types = zip(names, inner.signature.types, strict=False)
    copies = tuple(name for name, type_ in types if type_ == MUTABLE_OPTIONAL)
    passed = ", ".join(f"mutable_{name}" if name in copies else name for name in names[:count])
    call = f"::{inner.path}({passed})"
    if outs := names[count:]:
        result = f"::aten_codegen::copy_into({call}, {', '.join(outs)})"
    else:
        result = f"static_cast<{outer.signature.result}>({call})"
    return _row(outer)._replace(copies=copies, result=result)
