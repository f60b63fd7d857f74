"""Decides what the files of the lightweight target hold."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from codegen.cpp.aten import parameter_type, result_type
from codegen.cpp.literals import comment
from codegen.cpp.names import KEYWORDS, split_namespace, struct_name
from codegen.diagnostics import Report, quoted
from codegen.model.function import NativeFunction
from codegen.model.schema import FunctionSchema
from codegen.targets.common import SourceFile, check_cpp_names, shard_of, support_files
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
    return struct_name(function.func.name)


def check(functions: Sequence[NativeFunction], report: Report) -> None:
    """Reports the functions that this target cannot generate."""
    check_cpp_names(functions, wrapper_name, report, _RESERVED)
    arguments = {a for function in functions for a in function.func.arguments}
    returns = {r for function in functions for r in function.func.returns}
    if all(map(parameter_type, arguments)) and all(map(result_type, returns)):
        return
    for function in functions:
        schema = function.func
        faults = [a for a in schema.arguments if not parameter_type(a)]
        faults += [r for r in schema.returns if not result_type(r)]
        for item in faults:
            role = "take" if item in schema.arguments else "return"
            hint = "give the list a size, as in 'bool[3]'" if str(item.type) == "bool[]" else ""
            message = f"{quoted(function.name)} cannot {role} '{item.type}' in PyTorch's C++"
            report.error(message, function.position, hint)


def generate(
    functions: Sequence[NativeFunction], shards: Shards, manual_registration: str | None
) -> list[SourceFile]:
    rows = [(function.func, _wrapper(function)) for function in functions]
    namespace, entry_point = split_namespace(manual_registration or "")
    manual = {"namespace": namespace, "entry_point": entry_point}
    header = {"wrappers": [wrapper for _, wrapper in rows], **manual}
    files = [SourceFile("UnboxingFunctions.h", "lightweight/UnboxingFunctions.h.j2", header)]
    for index, shard in enumerate(_sharded(rows, shards.wrappers)):
        roots = sorted({schema.name.root for schema, _ in shard})
        context = {"wrappers": [w for _, w in shard], "roots": roots, "holds_runtime": index == 0}
        files.append(_shard_file("UnboxingFunctions", index, context))
    for index, shard in enumerate(_sharded(rows, shards.registrations)):
        tables = Tables((schema, printed, name) for schema, (name, printed, _) in shard).rows()
        context = {"tables": tables, "shard": index, "shard_count": shards.registrations, **manual}
        files.append(_shard_file("RegisterCodegenUnboxedKernels", index, context))
    return files + support_files("lightweight", *_SUPPORT)


def _wrapper(function: NativeFunction) -> Wrapper:
    name = wrapper_name(function)
    return name, comment(function.func.qualified), f"at::_ops::{name}::call"


def _sharded(rows: list[_Row], count: int) -> list[list[_Row]]:
    shards: list[list[_Row]] = [[] for _ in range(count)]
    for row in rows:
        shards[shard_of(row[0].name.root, count)].append(row)
    return shards


def _shard_file(stem: str, index: int, context: dict[str, object]) -> SourceFile:
    return SourceFile(f"{stem}_{index}.cpp", f"lightweight/{stem}.cpp.j2", context)
