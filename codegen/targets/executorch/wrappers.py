"""Decides what the wrapper file holds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from codegen.cpp.executorch import signature_of, value_type
from codegen.cpp.literals import comment
from codegen.cpp.names import is_function_name, struct_name
from codegen.cpp.signatures import kernel_path
from codegen.model.kernels import key_text
from codegen.model.schema import OperatorName
from codegen.options import Options
from codegen.targets.files import EntryPoint, SourceFile, support_files
from codegen.targets.kernel_libraries.binding import RegisteredOperator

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


def wrapper_files(operators: Sequence[RegisteredOperator], options: Options) -> list[SourceFile]:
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
    files = [
        SourceFile(
            _WRAPPER_FILE, f"executorch/{_WRAPPER_FILE}.j2", context, {"definitions": wrappers}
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
