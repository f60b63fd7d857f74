"""Generates the files that declare and register custom operators through the stable ABI."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from codegen.cpp import stable
from codegen.cpp.literals import comment, string_literal
from codegen.cpp.signatures import Signature
from codegen.model.dispatch_keys import BACKEND_OF
from codegen.model.function import IMPLICIT_COMPOSITE, NativeFunction
from codegen.model.schema import OperatorName
from codegen.model.types import BaseType
from codegen.targets.pytorch.devices import needs_device_check, needs_device_guard
from codegen.targets.pytorch.dispatch_table import CustomKernel, DispatchTable
from codegen.targets.pytorch.kernel_header import HEADER, declaration_row
from codegen.targets.pytorch.libtorch_schemas import for_libtorch
from codegen.targets.pytorch.stable.kernels import StableOperator
from codegen.targets.shared_flags import EntryPoint
from codegen.targets.source_file import OperatorRow, SourceFile, by_namespace, rows_in, source_stub

_REGISTRATION_FILE = "RegisterCustomOps.cpp"


class _DefinitionRow(NamedTuple):
    operator: OperatorName
    schema: str
    literal: str
    tags: list[str]


class _KernelRow(NamedTuple):
    operator: OperatorName
    schema: str
    key: str
    types: str  # The schema as a C++ function type, with no references or views.
    has_device_guard: bool
    checks_devices: bool
    kernel: str  # A C++ expression for the function to call.


def registration_files(
    operators: Sequence[StableOperator],
    in_python: set[OperatorName],
    sources: Sequence[str],
    entry_point: EntryPoint | None,
) -> list[SourceFile]:
    """Returns the files that register the operators, and a stub that #includes each source."""
    definitions = []
    # Keyed by the user's file that registers the kernels, or None for RegisterCustomOps.cpp.
    kernels: dict[str | None, list[_KernelRow]] = {None: []}
    declared: list[tuple[str, OperatorRow]] = []
    for function, _, table in operators:
        schema, literal = comment(str(function)), string_literal(for_libtorch(function.func))
        definitions.append(_DefinitionRow(function.name, schema, literal, sorted(function.tags)))
        for key, kernel in _with_default_backend(function, table):
            source = kernel.source if sources else None
            kernels.setdefault(source, []).append(_kernel_row(key, kernel, bool(source)))
            if not (source or function.name in in_python):
                declared.append((kernel.declaration.path, declaration_row(kernel)))
    namespaces = by_namespace(declared)
    header = {"namespaces": namespaces}
    context = {
        "definitions": definitions,
        "kernels": kernels[None],
        "has_python_kernels": bool(in_python),
        "entry_point": entry_point,
    }
    macros: dict[str, Sequence[OperatorRow]] = {"define": definitions, "implement": kernels[None]}
    # To save a translation unit, the first C++ source's stub includes the registrations. But if
    # they hold Python kernels, which compile slowly, they get their own unit to build in parallel.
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
        SourceFile(HEADER, f"stable/{HEADER}.j2", header, {"declarations": rows_in(namespaces)}),
        SourceFile(name, f"stable/{_REGISTRATION_FILE}.j2", context, macros),
        *stubs,
    ]


def _with_default_backend(
    function: NativeFunction, table: DispatchTable
) -> Iterator[tuple[str, CustomKernel]]:
    """Yields (dispatch key, kernel) pairs. A call without tensors reaches only a composite kernel,
    so an operator that takes none also gets a backend's kernel, preferably CPU's, as its composite.
    """
    yield from table.items()
    devices = [key for key in table if key != "Meta"]
    has_tensors = any(a.type.base is BaseType.TENSOR for a in function.func.arguments)
    if not has_tensors and devices and all(key in BACKEND_OF for key in devices):
        yield "CompositeExplicitAutograd", table["CPU" if "CPU" in devices else devices[0]]


def _types(function: NativeFunction) -> str:
    return Signature.of(function.func, stable.result_type, stable.result_type).function_type


def _kernel_row(key: str, kernel: CustomKernel, is_in_its_source: bool) -> _KernelRow:
    function, callee = kernel.function, kernel.declaration
    expression = callee.address
    if is_in_its_source:  # No header declares the kernel, so `fitting` checks its C++ types.
        expression = f"aten_codegen::boxing::fitting<{_types(callee.function)}>(&::{callee.path})"
    if kernel.copies_into_outs:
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
