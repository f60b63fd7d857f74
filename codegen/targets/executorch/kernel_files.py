"""Generates the headers that declare the kernels, and the files that compile their sources."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from codegen.cpp.executorch import CONTEXT, signature_of
from codegen.cpp.literals import comment
from codegen.cpp.signatures import kernel_path, safe_names
from codegen.model.dtypes import KeptDtype
from codegen.model.kernel_sources import CompiledFile
from codegen.model.schema import FunctionSchema, OperatorName
from codegen.targets.executorch.binding import RegisteredOperator
from codegen.targets.executorch.dtype_labels import (
    LabelTable,
    LabelUser,
    dtype_headers,
    label_table,
)
from codegen.targets.executorch.dtypes import kept_dtypes
from codegen.targets.executorch.known_kernels import DtypeRules, dtype_rules_of
from codegen.targets.protocol import Build
from codegen.targets.source_file import SourceFile, by_namespace, rows_in, support_files

_ITEM_OP = FunctionSchema(OperatorName("aten", "_local_scalar_dense"), (), ())


class _DeclarationRow(NamedTuple):
    operator: OperatorName
    schema: str
    plain: str  # The declaration without the context parameter.
    with_context: str


class _ForwarderRow(NamedTuple):
    operator: OperatorName
    schema: str
    declaration: str
    call: str


def kernel_files(
    build: Build[RegisteredOperator],
    opaque: Collection[OperatorName],
    calls_after: Mapping[str, Sequence[str]] = {},
) -> list[SourceFile]:
    """Returns the files that both ExecuTorch targets generate for their kernels.

    `opaque` has the operators that may call any kernel; if there are any, no dtype is left out.
    `calls_after` maps a source's path to functions to call after that source's static initialisers.
    """
    operators = sorted(build.bindings, key=lambda operator: operator.function.name)
    declarations = by_namespace(_declarations(operators))
    forwarders = by_namespace(_forwarders(operators))
    files = [
        SourceFile(
            "NativeFunctions.h",
            "executorch/NativeFunctions.h.j2",
            {"namespaces": declarations, "has_python_kernels": bool(build.python_kernels)},
            {"declarations": rows_in(declarations)},
        ),
        SourceFile(
            "Functions.h",
            "executorch/Functions.h.j2",
            {"namespaces": forwarders},
            {"forwarders": rows_in(forwarders)},
        ),
    ]
    if build.python_kernels:
        from codegen.targets.python_kernels.entry_points import executorch_headers

        files += executorch_headers(build.python_kernels)
    table = kept_by_label(build, opaque)
    return [*files, *dtype_headers(table), *_source_files(build, table, calls_after)]


def kept_by_label(build: Build[RegisteredOperator], opaque: Collection[OperatorName]) -> LabelTable:
    return LabelTable({}, None) if opaque else label_table(list(label_users(build)))


def _source_files(
    build: Build[RegisteredOperator], table: LabelTable, calls_after: Mapping[str, Sequence[str]]
) -> Iterator[SourceFile]:
    """Yields the SelectedKernels_N.cpp files, which include the kernels' sources.

    A file that leaves dtypes out starts with KernelHeaders.h. At configure time, CMake precompiles
    that header for those files, by name. They are numbered last, after the empty spare files, so
    if a later run needs one more, it replaces a spare and those names still start with the header.
    """
    keep_all = {each.function.name for each in build.bindings if each.keeps_all_dtypes}
    keep_all.update(build.kernel_sources.self_registered)

    def prunes(unit: Sequence[CompiledFile]) -> bool:
        keeps_all = any(f.runs_at_startup or not keep_all.isdisjoint(f.operators) for f in unit)
        return table.prunes and bool(unit) and not keeps_all

    for pool in build.kernel_sources.pools:
        for index, unit in enumerate([*pool.reserved, *sorted(pool.others, key=prunes)]):
            context = {
                "includes": [file.include_name for file in unit],
                "prunes": prunes(unit),
                "calls": [call for file in unit for call in calls_after.get(file.path, ())],
            }
            # A precompiled header would not match the flags of a reserved unit.
            precompiles = prunes(unit) and index >= len(pool.reserved)
            name, template = f"{pool.stem}_{index}.cpp", "executorch/SelectedKernels.cpp.j2"
            yield SourceFile(name, template, context, starts_with_kernel_headers=precompiles)
    if build.kernel_sources.pools:
        yield from support_files("executorch", "KernelHeaders.h")


def _declarations(operators: Sequence[RegisteredOperator]) -> Iterator[tuple[str, _DeclarationRow]]:
    for operator in operators:
        schema = operator.function.func
        declare = signature_of(schema).declaration
        for kernel in operator.callees():
            forms = declare(kernel.name), declare(kernel.name, CONTEXT)
            yield kernel.path, _DeclarationRow(schema.name, comment(schema.qualified), *forms)


def _forwarders(operators: Sequence[RegisteredOperator]) -> Iterator[tuple[str, _ForwarderRow]]:
    """Yields the functions of Functions.h, which call a kernel under its operator's name."""
    taken: set[tuple[str, str, tuple[str, ...]]] = set()
    for operator in operators:
        general = [kernel for kernel in operator.kernels if kernel.key is None] or operator.kernels
        if len({kernel.name for kernel in general}) != 1:
            continue  # Only the runtime's lookup can choose among several kernels.
        schema = operator.function.func
        signature, namespace = signature_of(schema), schema.name.namespace
        (name,) = safe_names([schema.name.name + ("_outf" if schema.outs else "")])
        while (namespace, name, signature.types) in taken:  # Two overloads with the same C++ types.
            name += f"_{schema.name.overload}"
        taken.add((namespace, name, signature.types))
        call = f"::{kernel_path(general[0].name)}({', '.join(['context', *signature.names])})"
        declaration = signature.declaration(name, CONTEXT)
        row = _ForwarderRow(schema.name, comment(schema.qualified), declaration, call)
        yield f"torch::executor::{namespace}::{name}", row


def label_users(build: Build[RegisteredOperator]) -> Iterator[LabelUser]:
    for operator in build.bindings:
        name = operator.function.name
        sources = build.kernel_sources.of_operator.get(name)
        literals = sources.literals if sources else frozenset()
        stems = dtype_rules_of(name, operator.kernels).extra_stems
        yield LabelUser(name, operator.dtypes, stems, literals)
    for name in build.kernel_sources.self_registered:
        everything = (KeptDtype(None, "its source registers it"),)
        yield LabelUser(name, everything, (), build.kernel_sources.of_operator[name].literals)
    # The prim op for `Tensor.item()` may also be compiled with selected_op_variants.h, so add it.
    if build.selection.wants(_ITEM_OP.name):
        calls = build.selection.calls_of(_ITEM_OP.name)
        yield LabelUser(_ITEM_OP.name, kept_dtypes(_ITEM_OP, calls, DtypeRules()))
