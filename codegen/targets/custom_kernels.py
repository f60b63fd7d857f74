"""The kernels of custom operators, as the targets that run inside PyTorch declare them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from codegen.cpp import aten
from codegen.cpp.names import split_namespace
from codegen.cpp.signatures import Signature, kernel_path, unsupported
from codegen.model.function import IMPLICIT_COMPOSITE, Dispatch, NativeFunction
from codegen.model.schema import Argument, OperatorName
from codegen.model.types import TENSOR, Type
from codegen.targets.common import Declared, SourceFile, by_namespace, support_files

HEADER = "CustomOpsNativeFunctions.h"


class CustomOperator(NamedTuple):
    function: NativeFunction
    kernels: dict[str, Declared]  # By back end.
    problem: str = ""  # Why it cannot be generated.
    source: CustomOperator | None = None  # What a derived out variant calls.


def resolve(functions: Sequence[NativeFunction]) -> dict[OperatorName, CustomOperator]:
    """Takes all custom functions, written ones first."""
    operators: dict[OperatorName, CustomOperator] = {}
    for function in functions:
        source = operators.get(function.derived_from) if function.derived_from else None
        if problem := _why_not(function, source):
            operators[function.name] = CustomOperator(function, {}, problem)
            continue
        rows = _derived_rows(source) if source else _written_rows(function)
        kernels = {
            row.backend: Declared(
                kernel_path(row.kernel), _signature(function, row.kernel), function, row.position
            )
            for row in rows
        }
        operators[function.name] = CustomOperator(function, kernels, "", source)
    return operators


def _why_not(function: NativeFunction, source: CustomOperator | None) -> str:
    schema = function.func
    if problems := unsupported(schema, aten.parameter_type, aten.result_type):
        return f"a PyTorch kernel cannot {' or '.join(problems)}"
    has_default = [a.default is not None for a in schema.arguments if not a.keyword_only]
    if has_default != sorted(has_default):
        return "an argument without a default follows one with; reorder them or add '*'"
    if function.derived_from and not (source and _can_copy_from(source, function)):
        return "'autogen' serves only the out variant of a functional operator that returns tensors"
    return ""


def _can_copy_from(source: CustomOperator, derived: NativeFunction) -> bool:
    given, schema = source.function.func, derived.func
    return (
        not source.problem
        and given.kind == "functional"
        and all(result.type == TENSOR for result in given.returns)
        and schema.arguments == given.arguments + schema.outs
    )


def _written_rows(function: NativeFunction) -> Sequence[Dispatch]:
    if function.dispatch or function.manual_kernel_registration:
        return function.dispatch
    # PyTorch's rule for an entry that has no table.
    name = function.name.name + ("_out" if function.func.outs else "")
    return [Dispatch(IMPLICIT_COMPOSITE, name, function.position)]


def _derived_rows(source: CustomOperator) -> list[Dispatch]:
    return [
        row._replace(kernel=f"{row.kernel}_then_copy") for row in _written_rows(source.function)
    ]


def _signature(function: NativeFunction, kernel: str) -> Signature:
    def as_kernel_sees(item: Argument) -> Argument:
        # As in PyTorch, only a kernel whose name says so takes symbolic integers.
        if item.type.base == "SymInt" and "_symint" not in kernel:
            return item._replace(type=Type("int", item.type.suffixes))
        return item

    _, arguments, returns = function.func
    schema = function.func._replace(
        arguments=tuple(map(as_kernel_sees, arguments)), returns=tuple(map(as_kernel_sees, returns))
    )
    return aten.signature_of(schema, function.use_const_ref_for_mutable_tensors)


def address_of(kernel: Declared) -> str:
    """With its type, because the name may be overloaded."""
    signature = kernel.signature
    return f"static_cast<{signature.result} (*)({', '.join(signature.types)})>(&::{kernel.path})"


def headers(operators: Iterable[CustomOperator], has_python_kernels: bool) -> list[SourceFile]:
    """Declares the kernels of all operators, so that it does not change with the selection."""
    written, derived = [], []
    for operator in operators:
        for backend, (path, signature, function, _) in operator.kernels.items():
            declaration = signature.declaration(split_namespace(path)[1])
            if operator.source is None:
                written.append((path, str(function), [declaration]))
            else:
                count = len(operator.source.function.func.arguments)
                inputs, outs = signature.names[:count], signature.names[count:]
                call = f"::{operator.source.kernels[backend].path}({', '.join(inputs)})"
                derived.append((path, str(function), [declaration, call, ", ".join(outs)]))
    context = {
        "written": by_namespace(written),
        "derived": by_namespace(derived),
        "has_python_kernels": has_python_kernels,
        "uses_list": any("c10::List" in pieces[0] for _, _, pieces in written),
    }
    support = support_files("custom", "CustomOpsOutVariants.h")
    return [SourceFile(HEADER, f"custom/{HEADER}.j2", context), *support]
