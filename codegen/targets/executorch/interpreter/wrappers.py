"""Describes the file that holds the unboxing wrappers and registers them."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple
from zlib import crc32

from codegen.cpp.executorch import signature_of, value_type
from codegen.cpp.identifiers import is_function_name, struct_name
from codegen.cpp.literals import comment
from codegen.cpp.signatures import kernel_path
from codegen.model.kernels import key_text
from codegen.model.schema import OperatorName
from codegen.options import Options
from codegen.runtimes import PRIM_OPS_SINCE_1_4
from codegen.targets.executorch.binding import RegisteredOperator
from codegen.targets.executorch.interpreter.spec import ADD_EXCEPTION_BOUNDARY
from codegen.targets.protocol import Build
from codegen.targets.shared_flags import MANUAL_REGISTRATION
from codegen.targets.source_file import SourceFile, support_files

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

    @property
    def symbol(self) -> str:
        return _symbol(self.operator, self.key)


def _symbol(name: OperatorName, key: str | None) -> str:
    """Returns a symbol for an operator and key, so two libraries that register it cannot link."""
    checksum = crc32(f"{name.qualified} {key}".encode())
    return re.sub(r"_+", "_", f"{name.namespace}_{struct_name(name)}_{checksum:08x}")


def deferred_registrar(name: OperatorName) -> str:
    """Returns the name of the C++ function that registers an operator if it is still missing."""
    return f"register_{_symbol(name, None)}"


def wrapper_files(
    build: Build[RegisteredOperator], options: Options, deferred: Collection[OperatorName]
) -> list[SourceFile]:
    """Returns the wrapper file and its headers.

    The kernels' own sources may register the operators in `deferred`, so the generated code
    registers these after the sources' initialisers, and only if they are still missing.
    """
    operators = sorted(build.bindings, key=lambda operator: operator.function.name)
    entry_point = options.get(MANUAL_REGISTRATION)
    wrappers, table = _wrappers(operators)
    arguments = [operator.function.func.arguments for operator in operators]
    types = {value_type(argument.type.required) for row in arguments for argument in row}
    deferred_rows = [row for row in table if row.operator in deferred and row.key is None]
    checks = []
    if programs := [(each.label, each.program) for each in build.selection.inputs if each.program]:
        from codegen.targets.executorch.cortex_m import core_checks  # Few runs need it.

        checks = core_checks(programs)
    needed = {name.qualified for name in build.selection.needed_by_models(reads_kernel_keys=True)}
    context = {
        "wrappers": wrappers,
        "table": [row for row in table if row not in deferred_rows],
        "deferred": {deferred_registrar(row.operator): row for row in deferred_rows},
        "core_checks": checks,
        "prim_ops_added_in_1_4": sorted(needed & PRIM_OPS_SINCE_1_4),
        "is_strict": options.model_severity == "error",
        "most_arguments": max([1, *map(len, arguments)]),
        "argument_types": sorted({"Tensor", *filter(None, types)}),
        "has_exception_boundary": options.get(ADD_EXCEPTION_BOUNDARY),
        "entry_point": entry_point,
    }
    template = f"executorch/{_WRAPPER_FILE}.j2"
    files = [SourceFile(_WRAPPER_FILE, template, context, {"definitions": wrappers})]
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
        title, outs = comment(schema.qualified), len(schema.outs)
        function_type = signature_of(schema, namespace="").function_type
        for kernel in operator.kernels:
            if kernel.name not in names:
                name = stem = f"{schema.name.namespace}_{struct_name(schema.name)}"
                while name in taken or not is_function_name(name):
                    name = f"{stem}_{len(taken)}" if name == stem else name + "_"
                taken.add(name)
                names[kernel.name] = name
                path = kernel_path(kernel.name)
                wrappers.append(_WrapperRow(schema.name, title, name, function_type, outs, path))
            key = key_text(kernel.key) if kernel.key else None
            table.append(_RegistrationRow(schema.name, key, names[kernel.name]))
    return wrappers, table
