"""Decides the files that declare and register custom operators through the stable ABI."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from codegen.cpp import stable
from codegen.cpp.literals import comment, string_literal
from codegen.cpp.signatures import Signature
from codegen.model.dispatch_keys import BACKEND_OF
from codegen.model.function import IMPLICIT_COMPOSITE, NativeFunction
from codegen.model.schema import OperatorName
from codegen.model.types import BaseType
from codegen.targets.pytorch.custom_kernels import needs_device_check, needs_device_guard
from codegen.targets.pytorch.libtorch_schemas import for_libtorch
from codegen.targets.pytorch.stable.kernels import StableKernel, StableOperator
from codegen.targets.source_file import (
    EntryPoint,
    OperatorRow,
    SourceFile,
    by_namespace,
    rows_in,
    source_stub,
)

_HEADER, _REGISTRATION_FILE = "CustomOpsNativeFunctions.h", "RegisterCustomOps.cpp"


class _DeclarationRow(NamedTuple):
    operator: OperatorName
    schema: str
    declaration: str
    is_hidden: bool


class _DefinitionRow(NamedTuple):
    operator: OperatorName
    schema: str
    literal: str
    tags: list[str]


class _KernelRow(NamedTuple):
    operator: OperatorName
    schema: str
    key: str
    types: str  # A function type, of values that the stack can hold.
    has_device_guard: bool
    checks_devices: bool
    kernel: str  # An expression that can be called.


def registration_files(
    operators: Sequence[StableOperator],
    in_python: set[OperatorName],
    sources: Sequence[str],
    entry_point: EntryPoint | None,
) -> list[SourceFile]:
    """Returns the files that register the operators. They include each of `sources`."""
    definitions = [_definition(operator.function) for operator in operators]
    kernels: dict[str | None, list[_KernelRow]] = {None: []}
    declared: list[tuple[str, OperatorRow]] = []
    for function, table in operators:
        for key, kernel in _with_default_backend(function, table):
            source = kernel.source if sources else None
            kernels.setdefault(source, []).append(_kernel(function, key, kernel, bool(source)))
            if not (source or function.name in in_python):
                declared.append((kernel.callee.path, _declaration(kernel)))
    namespaces = by_namespace(declared)
    header = {"namespaces": namespaces}
    context = {
        "definitions": definitions,
        "kernels": kernels[None],
        "has_python_kernels": bool(in_python),
        "entry_point": entry_point,
    }
    macros: dict[str, Sequence[OperatorRow]] = {"define": definitions, "implement": kernels[None]}
    # Python kernels take long enough to deserve a compiler of their own.
    host = next((path for path in sources if not path.endswith(".cu") and not in_python), None)
    name = _REGISTRATION_FILE.replace(".cpp", ".h") if host else _REGISTRATION_FILE
    stubs = (
        source_stub(
            index,
            path,
            "stable/kernel_source.cpp.j2",
            kernels=kernels.get(path, []),
            registration_file=name if path == host else None,
        )
        for index, path in enumerate(sources)
    )
    return [
        SourceFile(_HEADER, f"stable/{_HEADER}.j2", header, {"declarations": rows_in(namespaces)}),
        SourceFile(name, f"stable/{_REGISTRATION_FILE}.j2", context, macros),
        *stubs,
    ]


def _with_default_backend(
    function: NativeFunction, table: dict[str, StableKernel]
) -> Iterator[tuple[str, StableKernel]]:
    """A call without tensors has no backend's key, and only a composite kernel serves it."""
    yield from table.items()
    devices = [key for key in table if key != "Meta"]
    has_tensors = any(a.type.base is BaseType.TENSOR for a in function.func.arguments)
    if not has_tensors and devices and all(key in BACKEND_OF for key in devices):
        yield "CompositeExplicitAutograd", table["CPU" if "CPU" in devices else devices[0]]


def _declaration(kernel: StableKernel) -> _DeclarationRow:
    callee = kernel.callee
    declaration = callee.signature.declaration(callee.name)
    is_hidden = not kernel.is_absolute or bool(kernel.source)
    return _DeclarationRow(
        callee.function.name, comment(str(callee.function)), declaration, is_hidden
    )


def _definition(function: NativeFunction) -> _DefinitionRow:
    literal = string_literal(for_libtorch(function.func))
    return _DefinitionRow(function.name, comment(str(function)), literal, sorted(function.tags))


def _types(function: NativeFunction) -> str:
    return Signature.of(function.func, stable.result_type, stable.result_type).function_type


def _kernel(function: NativeFunction, key: str, kernel: StableKernel, is_free: bool) -> _KernelRow:
    callee = kernel.callee
    expression = callee.address
    if is_free:
        expression = f"aten_codegen::boxing::fitting<{_types(callee.function)}>(&::{callee.path})"
    if function.derived_from:
        count = len(callee.signature.types)
        expression = f"aten_codegen::boxing::then_copy<{count}>({expression})"
    return _KernelRow(
        operator=function.name,
        schema=comment(str(function)),
        key=key,
        types=_types(function),
        has_device_guard=needs_device_guard(function, key),
        checks_devices=key != IMPLICIT_COMPOSITE and needs_device_check(function, callee.function),
        kernel=expression,
    )
