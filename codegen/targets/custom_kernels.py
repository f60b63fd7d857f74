"""The kernels of custom operators, as the targets that run inside PyTorch declare them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from codegen.cpp import aten
from codegen.cpp.literals import comment
from codegen.cpp.signatures import Signature, kernel_path, unsupported
from codegen.diagnostics import Report
from codegen.model.function import IMPLICIT_COMPOSITE, Dispatch, NativeFunction, Operator
from codegen.model.schema import Argument, OperatorName
from codegen.model.types import TENSOR, BaseType
from codegen.targets.declarations import KernelDeclaration, check_declarations
from codegen.targets.files import SourceFile, by_namespace, rows_in, support_files
from codegen.targets.protocol import Build, Reason, Refusal

_HEADER = "CustomOpsNativeFunctions.h"

DispatchTable = dict[str, KernelDeclaration]  # By dispatch key.


class _WrittenRow(NamedTuple):
    operator: OperatorName
    schema: str
    declaration: str


class _DerivedRow(NamedTuple):
    operator: OperatorName
    schema: str
    declaration: str
    call: str
    outs: str


def dispatch_table(operator: Operator) -> DispatchTable | Refusal:
    """Returns a custom operator's kernels. Those of a derived out variant are generated."""
    function, source = operator.function, operator.autogen_source
    if problem := _why_not(function):
        return Refusal(Reason.REFUSED, problem)
    if source is None:
        return _declared(function, _rows(function))
    if not _can_copy_from(source, function):
        text = "'autogen' serves only the out variant of a functional operator that returns tensors"
        return Refusal(Reason.REFUSED, text)
    rows = [row._replace(kernel=f"{row.kernel}_then_copy") for row in _rows(source)]
    return _declared(function, rows)


def _why_not(function: NativeFunction) -> str:
    schema = function.func
    if problems := unsupported(schema, aten.parameter_type, aten.result_type):
        return f"a PyTorch kernel cannot {' or '.join(problems)}"
    has_default = [a.default is not None for a in schema.arguments if not a.keyword_only]
    if has_default != sorted(has_default):
        return "an argument without a default follows one with; reorder them or add '*'"
    return ""


def _can_copy_from(source: NativeFunction, derived: NativeFunction) -> bool:
    given, schema = source.func, derived.func
    return (
        not _why_not(source)
        and given.kind == "functional"
        and all(result.type == TENSOR for result in given.returns)
        and schema.arguments == given.arguments + schema.outs
    )


def _rows(function: NativeFunction) -> Sequence[Dispatch]:
    if function.dispatch or function.manual_kernel_registration:
        return function.dispatch
    # PyTorch's rule for an entry that has no table.
    name = function.name.name + ("_out" if function.func.outs else "")
    return [Dispatch(IMPLICIT_COMPOSITE, name, function.position)]


def _declared(function: NativeFunction, rows: Sequence[Dispatch]) -> DispatchTable:
    return {
        row.dispatch_key: KernelDeclaration(
            kernel_path(row.kernel), _signature(function, row.kernel), function, row.position
        )
        for row in rows
    }


def _signature(function: NativeFunction, kernel: str) -> Signature:
    def as_kernel_sees(item: Argument) -> Argument:
        # As in PyTorch, only a kernel whose name says so takes symbolic integers.
        if item.type.base is BaseType.SYM_INT and "_symint" not in kernel:
            return item._replace(type=item.type._replace(base=BaseType.INT))
        return item

    schema = function.func._replace(
        arguments=tuple(map(as_kernel_sees, function.func.arguments)),
        returns=tuple(map(as_kernel_sees, function.func.returns)),
    )
    return aten.signature_of(schema, function.use_const_ref_for_mutable_tensors)


def _tables(build: Build[Any]) -> list[tuple[Operator, DispatchTable]]:
    pairs = [(operator, dispatch_table(operator)) for operator in build.custom_operators]
    return [(operator, table) for operator, table in pairs if not isinstance(table, Refusal)]


def check_custom_kernels(build: Build[Any], report: Report) -> None:
    check_declarations([k for _, table in _tables(build) for k in table.values()], report)


def custom_headers(build: Build[Any]) -> list[SourceFile]:
    """Declares the kernels of all custom operators, so that a new selection changes nothing."""
    written: list[tuple[str, _WrittenRow]] = []
    derived: list[tuple[str, _DerivedRow]] = []
    for operator, table in _tables(build):
        name, schema = operator.function.name, comment(str(operator.function))
        for key, kernel in table.items():
            declaration = kernel.signature.declaration(kernel.name)
            if (source := operator.autogen_source) is None:
                written.append((kernel.path, _WrittenRow(name, schema, declaration)))
                continue
            names, count = kernel.signature.names, len(source.func.arguments)
            call = f"::{_declared(source, _rows(source))[key].path}({', '.join(names[:count])})"
            row = _DerivedRow(name, schema, declaration, call, ", ".join(names[count:]))
            derived.append((kernel.path, row))
    groups = {"declarations": by_namespace(written), "out_variants": by_namespace(derived)}
    context = {
        "written": groups["declarations"],
        "derived": groups["out_variants"],
        "has_python_kernels": bool(build.python_kernels),
        "uses_list": any("c10::List" in row.declaration for _, row in written),
    }
    macros = {macro: rows_in(namespaces) for macro, namespaces in groups.items()}
    files = [SourceFile(_HEADER, f"custom/{_HEADER}.j2", context, macros)]
    files += support_files("custom", "CustomOpsOutVariants.h")
    if build.python_kernels:
        from codegen.targets.python_kernels.entry_points import aten_headers

        files += aten_headers(build.python_kernels)
    return files
