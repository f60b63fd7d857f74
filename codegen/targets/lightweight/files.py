"""Decides what the files of the lightweight target hold."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from codegen.cpp.aten import parameter_type, result_type, signature_of
from codegen.cpp.literals import comment
from codegen.cpp.names import KEYWORDS, split_namespace, struct_name
from codegen.cpp.signatures import unsupported
from codegen.diagnostics import Report, quoted
from codegen.model.function import CPU_BACKENDS, NativeFunction
from codegen.model.schema import FunctionSchema
from codegen.targets.common import (
    Context,
    Declared,
    SourceFile,
    check_cpp_names,
    shard_of,
    support_files,
)
from codegen.targets.custom_kernels import CustomOperator, address_of
from codegen.targets.lightweight.tables import Tables

_SHARDING_THRESHOLD = 100
_SUPPORT = ("UnboxingAdapters.h", "UnboxingRuntime.h", "UnboxingTables.h", "UnboxingRegistry.h")
_RESERVED = KEYWORDS | {"Stack"}


class Shards(NamedTuple):
    wrappers: int
    registrations: int

    @staticmethod
    def default(listed_names: int | None) -> Shards:
        """PyTorch's counts, for a selection of so many names, or None for all operators."""
        is_small = listed_names is not None and listed_names < _SHARDING_THRESHOLD
        return Shards(1, 1) if is_small else Shards(5, 10)


Wrapper = tuple[str, str, str]  # Its name, its schema as a comment, and what it calls.
_Row = tuple[FunctionSchema, Wrapper]


def wrapper_name(function: NativeFunction) -> str:
    name = function.func.name
    return (
        struct_name(name) if name.namespace == "aten" else f"{name.namespace}_{struct_name(name)}"
    )


def cpu_kernel(operator: CustomOperator) -> Declared | None:
    return next((operator.kernels[key] for key in CPU_BACKENDS if key in operator.kernels), None)


def aten_call(function: NativeFunction) -> Declared:
    """The declaration that PyTorch's headers have."""
    signature = signature_of(function.func, function.use_const_ref_for_mutable_tensors)
    if function.structured or function.structured_delegate:
        lists = {"at::TensorList": "const at::ITensorListRef&"}
        signature = signature._replace(types=tuple(lists.get(t, t) for t in signature.types))
    path = f"at::_ops::{wrapper_name(function)}::call"
    return Declared(path, signature, function, function.position)


def check(
    native: Sequence[NativeFunction], custom: Sequence[CustomOperator], report: Report
) -> None:
    """Reports what would not compile."""
    check_cpp_names([*native, *(op.function for op in custom)], wrapper_name, report, _RESERVED)
    for function in native:
        if function.func.name.namespace != "aten":
            message = f"{quoted(function.name)} is not an ATen operator, so it has no at::_ops call"
            report.error(message, function.position, "move it to a file for --custom-ops")
    arguments = {a for function in native for a in function.func.arguments}
    returns = {r for function in native for r in function.func.returns}
    if all(map(parameter_type, arguments)) and all(map(result_type, returns)):
        return
    for function in native:
        for problem in unsupported(function.func, parameter_type, result_type):
            hint = "give the list a size, as in 'bool[3]'" if "'bool[]'" in problem else ""
            message = f"{quoted(function.name)} cannot {problem} in PyTorch's C++"
            report.error(message, function.position, hint)


def generate(
    native: Sequence[NativeFunction],
    custom: Sequence[CustomOperator],
    shards: Shards,
    manual_registration: str | None,
) -> list[SourceFile]:
    rows = [_row(function, None) for function in native]
    rows += [_row(operator.function, cpu_kernel(operator)) for operator in custom]
    own = {operator.function.name for operator in custom}
    namespace, entry_point = split_namespace(manual_registration or "")
    manual = {"namespace": namespace, "entry_point": entry_point}
    header = {"wrappers": [wrapper for _, wrapper in rows], **manual}
    files = [SourceFile("UnboxingFunctions.h", "lightweight/UnboxingFunctions.h.j2", header)]
    for index, shard in enumerate(_sharded(rows, shards.wrappers)):
        names = {schema.name for schema, _ in shard}
        context = {
            "wrappers": [wrapper for _, wrapper in shard],
            "roots": sorted({name.root for name in names - own}),
            "has_custom": not names.isdisjoint(own),
            "holds_runtime": index == 0,
        }
        files.append(_shard_file("UnboxingFunctions", index, context, shard))
    for index, shard in enumerate(_sharded(rows, shards.registrations)):
        later = partial(
            _with_tables, shard, shard=index, shard_count=shards.registrations, **manual
        )
        files.append(_shard_file("RegisterCodegenUnboxedKernels", index, later, shard))
    return files + support_files("lightweight", *_SUPPORT)


def _with_tables(rows: list[_Row], **context: object) -> dict[str, object]:
    tables = Tables((schema, printed, name) for schema, (name, printed, _) in rows)
    return {"tables": tables.rows(), **context}


def _row(function: NativeFunction, kernel: Declared | None) -> _Row:
    name = wrapper_name(function)
    callee = address_of(kernel) if kernel else f"&at::_ops::{name}::call"
    return function.func, (name, comment(function.func.qualified), callee)


def _sharded(rows: list[_Row], count: int) -> list[list[_Row]]:
    shards: list[list[_Row]] = [[] for _ in range(count)]
    for row in rows:
        shards[shard_of(row[0].name.root, count)].append(row)
    return shards


def _shard_file(stem: str, index: int, context: Context, rows: list[_Row]) -> SourceFile:
    return SourceFile(
        f"{stem}_{index}.cpp",
        f"lightweight/{stem}.cpp.j2",
        context,
        [schema.name for schema, _ in rows],
    )
