"""Decides what the wrapper file and the headers of kernels hold."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from codegen.cpp.executorch import CONTEXT, signature_of, value_type
from codegen.cpp.literals import comment
from codegen.cpp.names import is_function_name, struct_name
from codegen.cpp.signatures import kernel_path, safe_names
from codegen.model.kernels import key_text
from codegen.model.schema import OperatorName
from codegen.options import Options
from codegen.targets.executorch.binding import RegisteredOperator
from codegen.targets.files import EntryPoint, SourceFile, by_namespace, rows_in, support_files

_WRAPPER_FILE = "RegisterCodegenUnboxedKernelsEverything.cpp"


class _WrapperRow(NamedTuple):
    operator: OperatorName
    schema: str
    name: str
    function_type: str
    outs: int
    kernel: str


class _RegistrationRow(NamedTuple):
    operator: OperatorName
    key: str | None
    wrapper: str


class _DeclarationRow(NamedTuple):
    operator: OperatorName
    schema: str
    plain: str
    with_context: str


class _ForwarderRow(NamedTuple):
    operator: OperatorName
    schema: str
    declaration: str
    call: str


def wrapper_files(
    operators: Sequence[RegisteredOperator], options: Options, has_python_kernels: bool
) -> list[SourceFile]:
    entry_point = EntryPoint.parse(options.manual_registration)
    wrappers, table = _wrappers(operators)
    arguments = [operator.function.func.arguments for operator in operators]
    types = {value_type(argument.type.required) for row in arguments for argument in row}
    context = {
        "wrappers": wrappers,
        "table": table,
        "most_arguments": max([1, *map(len, arguments)]),
        "argument_types": sorted({"Tensor", *filter(None, types)}),
        "has_exception_boundary": options.add_exception_boundary,
        "entry_point": entry_point,
    }
    declarations = by_namespace(_declarations(operators))
    forwarders = by_namespace(_forwarders(operators))
    files = [
        SourceFile(
            _WRAPPER_FILE, f"executorch/{_WRAPPER_FILE}.j2", context, {"definitions": wrappers}
        ),
        SourceFile(
            "NativeFunctions.h",
            "executorch/NativeFunctions.h.j2",
            {"namespaces": declarations, "has_python_kernels": has_python_kernels},
            {"declarations": rows_in(declarations)},
        ),
        SourceFile(
            "Functions.h",
            "executorch/Functions.h.j2",
            {"namespaces": forwarders},
            {"forwarders": rows_in(forwarders)},
        ),
    ]
    if entry_point:
        template = "executorch/RegisterKernels.h.j2"
        files.append(SourceFile("RegisterKernels.h", template, {"entry_point": entry_point}))
    return files + support_files("executorch", "KernelAdapters.h")


def _wrappers(
    operators: Sequence[RegisteredOperator],
) -> tuple[list[_WrapperRow], list[_RegistrationRow]]:
    """Returns a wrapper for each kernel function, and a registration for each key."""
    wrappers, table = [], []
    taken: set[str] = set()
    for operator in operators:
        schema, names = operator.function.func, {}
        for kernel in operator.kernels:
            if kernel.name not in names:
                name = stem = f"{schema.name.namespace}_{struct_name(schema.name)}"
                while name in taken or not is_function_name(name):
                    name = f"{stem}_{len(taken)}" if name == stem else name + "_"
                taken.add(name)
                names[kernel.name] = name
                wrappers.append(
                    _WrapperRow(
                        schema.name,
                        comment(schema.qualified),
                        name,
                        signature_of(schema, namespace="").function_type,
                        len(schema.outs),
                        kernel_path(kernel.name),
                    )
                )
            key = key_text(kernel.key) if kernel.key else None
            table.append(_RegistrationRow(schema.name, key, names[kernel.name]))
    return wrappers, table


def _declarations(operators: Sequence[RegisteredOperator]) -> Iterator[tuple[str, _DeclarationRow]]:
    for operator in operators:
        schema = operator.function.func
        declare = signature_of(schema).declaration
        for kernel in operator.callees():
            forms = declare(kernel.name), declare(kernel.name, CONTEXT)
            yield kernel.path, _DeclarationRow(schema.name, comment(schema.qualified), *forms)


def _forwarders(operators: Sequence[RegisteredOperator]) -> Iterator[tuple[str, _ForwarderRow]]:
    taken: set[tuple[str, str, tuple[str, ...]]] = set()
    for operator in operators:
        general = [kernel for kernel in operator.kernels if kernel.key is None] or operator.kernels
        if len({kernel.name for kernel in general}) != 1:
            continue  # Only the runtime's lookup can choose among them.
        schema = operator.function.func
        signature, namespace = signature_of(schema), schema.name.namespace
        (name,) = safe_names([schema.name.name + ("_outf" if schema.outs else "")])
        while (namespace, name, signature.types) in taken:  # Overloads that C++ cannot tell apart.
            name += f"_{schema.name.overload}"
        taken.add((namespace, name, signature.types))
        call = f"::{kernel_path(general[0].name)}({', '.join(['context', *signature.names])})"
        declaration = signature.declaration(name, CONTEXT)
        row = _ForwarderRow(schema.name, comment(schema.qualified), declaration, call)
        yield f"torch::executor::{namespace}::{name}", row
